"""A finger reaches a door's decision through the compiled firmware."""

import json
import subprocess
import sys
from pathlib import Path

from fvdevice.hardware.board import DARK
from harness.unit import Unit, wait_for
from tests.firmware.simavr import CompiledBoard

DAEMON = """
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from fvdevice.config import load_config
from fvdevice.daemon.run import run_daemon
from fvdevice.sim.actions import act
from fvdevice.sim.world import World
from tests.firmware.simavr import CompiledBoard

config = load_config(Path(sys.argv[1]))
with closing(World(config, chip=CompiledBoard("AVR-1"))) as world:
    run_daemon(config, world.open_camera, world.open_board, partial(act, world))
"""


def present(unit, seed):
    """On a loaded machine the simulated chip can fall behind the camera, which means `retry`."""
    return wait_for(lambda: (seen := unit.present(seed))["outcome"] != "retry" and seen, 120)


def test_a_known_finger_unlocks_and_a_stranger_does_not(tmp_path):
    CompiledBoard("AVR-1")  # skips the test if it cannot be built
    with Unit(tmp_path) as unit:
        command = [sys.executable, "-c", DAEMON, unit.config_path]
        daemon = subprocess.Popen(command, cwd=Path(__file__).parents[2])
        try:
            assert unit.cli("status", "--wait", 180).lines[0]["board_serial"] == "AVR-1"
            unit.enrol("alice", seed=1)
            door = unit.spawn("door", "--json", stdout=subprocess.PIPE)
            events = map(json.loads, door.stdout)
            assert next(events)["event"] == "ready"

            assert present(unit, seed=2)["outcome"] == "no_match"
            assert present(unit, seed=1)["user"] == "alice"
            assert next(event for event in events if event.get("unlock"))["user"] == "alice"
            assert tuple(unit.control.status()["levels"]) == DARK
        finally:
            daemon.terminate()
            daemon.wait(30)
