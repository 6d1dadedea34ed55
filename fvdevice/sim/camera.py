"""A camera that films the simulated scene in real time."""

import math
import time
from collections.abc import Callable

from fvdevice.hardware.camera import Frame
from fvdevice.hardware.faults import HardwareFault
from fvdevice.vein.pictures import Pixels

_BUFFERS = 4


class SimulatedCamera:
    """Each frame arrives one period after its exposure began, by when the next has begun.

    As with V4L2, a slow reader gets old frames from a short queue, and loses the rest.
    """

    def __init__(self, fps: int, film: Callable[[float], Pixels]) -> None:
        self.stalled = self.lost = False
        self._period_s, self._film = 1 / fps, film
        self._next_at = time.monotonic()

    def read(self) -> Frame:
        give_up_at = time.monotonic() + 1
        while self.stalled and not self.lost:
            if time.monotonic() > give_up_at:
                raise HardwareFault("camera_stalled", "The camera sends no frames. Replug it.")
            time.sleep(self._period_s)
        behind = math.floor((time.monotonic() - self._next_at) / self._period_s)
        exposed_at = self._next_at + max(behind - _BUFFERS, 0) * self._period_s
        self._next_at = exposed_at + self._period_s
        time.sleep(max(self._next_at - time.monotonic(), 0))
        if self.lost:
            raise missing()
        return Frame(self._film(exposed_at), exposed_at)

    def close(self) -> None:
        self.lost = True


def missing() -> HardwareFault:
    return HardwareFault("camera_missing", "The camera has gone. Check its USB cable.")
