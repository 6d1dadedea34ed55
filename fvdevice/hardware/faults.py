"""The one exception that a camera or a board raises."""

from fvdevice.errors import Unavailable
from fvdevice.reasons import BoardFault, CameraFault


class HardwareFault(Unavailable):
    """The device can no longer be trusted: open it afresh. A resting board only needs time."""

    reason: CameraFault | BoardFault

    def __init__(self, reason: CameraFault | BoardFault, message: str) -> None:
        super().__init__(reason, message)
