"""From the two position sensors to numbered placements."""

import math

from fvdevice.access.events import Position, Seated
from fvdevice.hardware.board import Sensors

LIFT_S = 0.15  # switches bounce and blink for less than this, and no hand is as quick


class Placements:
    """A placement begins when both sensors close, and ends when both have stayed open a while."""

    def __init__(self) -> None:
        self._count = 0
        self.begin(Sensors(True, True, 0), math.inf)

    def begin(self, sensors: Sensors, now: float) -> None:
        """After a fault nobody knows whose finger is there, so it has to be lifted first."""
        self.present: int | None = None
        self.empty = False
        self._last = sensors
        self._said: Position | None = None
        self._lifted = False  # since the last placement
        self._changed_at = self._both_open_at = now

    def rests_since(self) -> float:
        """Since when the finger cannot have been swapped. Infinity unless both are closed."""
        return self._both_open_at if self._last.base and self._last.tip else math.inf

    def follow(self, sensors: Sensors, now: float) -> list[Position | Seated]:
        last, self._last = self._last, sensors
        closed = sensors.base + sensors.tip
        if sensors != last:
            self._changed_at = now
            if sensors.changes - last.changes >= last.base + last.tip + closed:
                self._both_open_at = now  # or there were edges enough for that, between two looks
        self.empty = not closed and now - self._changed_at >= LIFT_S
        if self.empty:
            self.present, self._lifted = None, True
        news: list[Position | Seated] = []
        if (closed or self.empty) and (
            position := Position(sensors.base, sensors.tip)
        ) != self._said:
            self._said = position
            news.append(position)
        if closed == 2 and self._lifted:
            self._count += 1
            self.present, self._lifted = self._count, False
            news.append(Seated(self._count, now))
        return news
