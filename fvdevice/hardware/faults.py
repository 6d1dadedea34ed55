"""The one exception that a camera or a board raises."""

from fvdevice.errors import Unavailable


class HardwareFault(Unavailable):
    """The device can no longer be trusted: close it, and open it afresh.

    `reason` begins with `camera_` or `board_`; docs/hardware.md lists them all.
    """
