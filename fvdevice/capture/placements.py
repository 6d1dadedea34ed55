"""From the two position sensors to numbered placements."""

from fvdevice.access.events import Position, Seated
from fvdevice.hardware.board import Sensors


class Placements:
    """A placement begins when both sensors close, having both been open."""

    def __init__(self) -> None:
        self.undisturbed: int | None = None  # the placement, until either sensor changes
        self._count = 0
        self._last: Sensors | None = None
        self._lifted = False

    def forget(self) -> None:
        """After a fault nobody knows whose finger is there, so it has to be lifted first."""
        self.undisturbed, self._last, self._lifted = None, None, False

    def follow(self, sensors: Sensors, now: float) -> list[Position | Seated]:
        last, self._last = self._last, sensors
        if sensors == last:
            return []
        self.undisturbed = None
        news: list[Position | Seated] = []
        closed = sensors.base + sensors.tip
        was_closed = last.base + last.tip if last else 0
        if last and closed and was_closed and sensors.changes - last.changes >= was_closed + closed:
            # Edges enough for a lift between two looks: this may be someone else.
            news.append(Position(False, False))
            self._lifted = True
        news.append(Position(sensors.base, sensors.tip))
        self._lifted |= not closed
        if closed == 2 and self._lifted:
            self._count += 1
            self.undisturbed, self._lifted = self._count, False
            news.append(Seated(self._count, now))
        return news
