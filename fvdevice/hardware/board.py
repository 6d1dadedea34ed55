"""What the scanner needs of the board that holds the LEDs, the sensors and the lamp."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from firmware_protocol.messages import LEDS, MAX_ON_MS, Lamp

__all__ = ["DARK", "LEASE_MS", "LEDS", "MAX_ON_MS", "Board", "BoardInfo", "Lamp", "Sensors"]

DARK = (0,) * LEDS
LEASE_MS = 500  # long enough for a loaded host's next frame, short enough to pass for "at once"


@dataclass(frozen=True)
class BoardInfo:
    firmware: str
    serial: str
    max_level: int  # the board lowers any higher level to this


@dataclass(frozen=True)
class Sensors:
    base: bool
    tip: bool
    changes: int  # edges on either sensor since opening, so that a quick swap cannot be missed


class Board(Protocol):
    """Every method but `close` raises HardwareFault once the board is lost, silent or reset."""

    @property
    def info(self) -> BoardInfo: ...

    def light(self, levels: Sequence[int]) -> float:
        """Set zones 0 to 3 (base to tip) and the two auxiliary LEDs, each 0 to 255.

        Returns the monotonic time of the acknowledgement, by which the light had changed. It stays
        on for LEASE_MS, so call again on every frame. Past MAX_ON_MS of light (a dark second
        earns ten back) the board goes dark for some seconds, and this raises `board_resting`.
        """

    def require_rested(self) -> None:
        """Raises `board_resting` for as long as the board rests."""

    def lamp(self, lamp: Lamp) -> None:
        """Show `lamp`. It goes out five seconds after the last call of this or of `light`."""

    def sensors(self) -> Sensors:
        """The latest report. Never blocks."""

    def close(self) -> None:
        """Go dark if possible and release the port. Never raises."""
