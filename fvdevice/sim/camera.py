"""A camera that delivers the simulated frames in real time, through the real decoding."""

import math
import time
from collections import deque
from collections.abc import Callable

from fvdevice.config import CameraConfig
from fvdevice.hardware.camera import Frame
from fvdevice.hardware.decoding import Buffer, Decoder
from fvdevice.hardware.faults import HardwareFault
from fvdevice.hardware.v4l2 import STALL_S
from fvdevice.hardware.video_stream import BUFFERS
from fvdevice.sim.filming import Schedule


class SimulatedCamera:
    """As with V4L2, a slow reader gets old frames from a short queue, and loses the rest."""

    def __init__(
        self,
        config: CameraConfig,
        schedule: Callable[[float], Schedule],
        film: Callable[[Schedule], Buffer | None],
        controls: Callable[[], dict[str, int]],
    ) -> None:
        self.stalled = self.lost = False
        self.controls = controls
        self._config, self._decoder = config, Decoder(config)
        self._period_s, self._schedule, self._film = 1 / config.fps, schedule, film
        self._next = schedule(time.monotonic())
        self._on_their_way: deque[tuple[float, Buffer]] = deque()

    def read(self) -> Frame:
        give_up_at = time.monotonic() + STALL_S
        while not self.lost:
            if (buffer := self._receive()) and (frame := self._decoder.decode(buffer)):
                return frame
            if time.monotonic() > give_up_at:
                raise HardwareFault("camera_stalled", "The camera sends no frames. Replug it.")
        raise missing()

    def exchange(self) -> None:
        """For another of a different depth, without a break. Only `film` may call this."""
        self._decoder = Decoder(self._config)
        self._on_their_way.clear()

    def close(self) -> None:
        self.lost = True

    def _receive(self) -> Buffer | None:
        """Waits for what happens next: a frame is delivered, or the exposure of one ends."""
        if self._on_their_way and self._on_their_way[0][0] < max(
            self._next.closed, time.monotonic()
        ):
            delivered, buffer = self._on_their_way.popleft()
            time.sleep(max(delivered - time.monotonic(), 0))
            return buffer
        frame = self._next
        time.sleep(max(frame.closed - time.monotonic(), 0))
        if not self.stalled and (filmed := self._film(frame)):
            self._on_their_way.append((frame.delivered, filmed))
        behind = math.floor((time.monotonic() - frame.closed) / self._period_s)
        self._next = self._schedule(frame.opens + max(behind - BUFFERS, 1) * self._period_s)
        return None


def missing() -> HardwareFault:
    return HardwareFault("camera_missing", "The camera has gone. Check its USB cable.")
