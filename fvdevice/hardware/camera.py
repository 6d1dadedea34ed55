"""What the scanner needs of a camera, real or simulated."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8] | NDArray[np.uint16]


@dataclass(frozen=True, eq=False)
class Frame:
    """One grey picture, (height, width), with the very values that the camera sent."""

    pixels: Pixels
    exposed_at: float  # time.monotonic() of the driver's timestamp, less the exposure
    bits: int = 8  # the most that this camera has been seen to use


class Camera(Protocol):
    def read(self) -> Frame:
        """The next whole frame. Blocks for at most a second, then raises HardwareFault."""

    def controls(self) -> dict[str, int]:
        """Puts back the controls that the configuration sets, and returns all of them by name."""

    def close(self) -> None:
        """Release the device. Never raises."""
