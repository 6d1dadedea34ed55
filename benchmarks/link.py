"""Times the serial link: a lighting command's round trip, and a sensor's way to the host.

The board is simulated behind a pseudo-terminal. A real one adds its USB adapter's delay, and about
0.8 ms on the wire.

    python -m benchmarks.link
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from fvdevice.hardware.serial_board import SerialBoard
from fvdevice.sim.board import SimulatedBoard

TRIALS = 300


def main() -> None:
    times_s: dict[str, list[float]] = {"light acknowledged": [], "sensors seen": []}
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(SimulatedBoard(Path(folder, "port"))) as device,
        closing(SerialBoard(str(device.link))) as board,
    ):
        for trial in range(TRIALS):
            started = time.monotonic()
            times_s["light acknowledged"].append(board.light([trial % 200] * 6) - started)
            started, closed = time.monotonic(), trial % 2 == 0
            device.set_sensors(closed, closed)
            while board.sensors().tip != closed:
                time.sleep(0.0002)
            times_s["sensors seen"].append(time.monotonic() - started)
    for name, taken_s in times_s.items():
        median, slow = np.percentile(taken_s, [50, 99]) * 1000
        print(f"{name}: median {median:.2f} ms, 99th percentile {slow:.2f} ms")


if __name__ == "__main__":
    main()
