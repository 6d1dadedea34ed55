"""What the scanner needs of a camera, real or simulated."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8] | NDArray[np.uint16]


@dataclass(frozen=True, eq=False)
class Frame:
    """One grey picture, (height, width). uint16 is at full scale: white is 65535."""

    pixels: Pixels
    exposed_at: float  # time.monotonic() at the start of the exposure, as far as it is known


class Camera(Protocol):
    def read(self) -> Frame:
        """The next frame. Blocks for at most a second, then raises HardwareFault."""

    def close(self) -> None:
        """Release the device. Never raises."""
