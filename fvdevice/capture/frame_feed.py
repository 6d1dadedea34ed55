"""Reads the camera all the time, since its queue would otherwise fill with old frames."""

import threading
import time
from collections import deque
from typing import Protocol

from fvdevice.hardware.camera import Camera, Frame

KEPT_S = 1.5


class Feed(Protocol):
    """A camera's latest frames, and the clock by which they come."""

    def now(self) -> float: ...

    def frames(self) -> list[Frame]:
        """Oldest first. Raises whatever stopped the camera."""

    def wait(self, seconds: float, last: Frame | None) -> None:
        """Ends early once a later frame than `last` has come."""


class FrameFeed:
    """A Feed with a thread of its own."""

    def __init__(self, camera: Camera, fps: int) -> None:
        self._camera = camera
        self._frames: deque[Frame] = deque(maxlen=max(round(KEPT_S * fps), 24))
        self._arrived = threading.Condition()
        self._failure: Exception | None = None
        self._closing = False
        self._reader = threading.Thread(target=self._read, name="camera", daemon=True)
        self._reader.start()

    def close(self) -> None:
        """Stops reading. The camera stays its opener's to close."""
        self._closing = True
        self._reader.join()

    def now(self) -> float:
        return time.monotonic()

    def frames(self) -> list[Frame]:
        if self._failure:
            raise self._failure
        with self._arrived:
            return list(self._frames)

    def wait(self, seconds: float, last: Frame | None) -> None:
        with self._arrived:
            if not self._frames or self._frames[-1] is last:
                self._arrived.wait(seconds)

    def _read(self) -> None:
        try:
            while not self._closing:
                frame = self._camera.read()
                with self._arrived:
                    self._frames.append(frame)
                    self._arrived.notify_all()
        except Exception as failure:
            self._failure = failure
