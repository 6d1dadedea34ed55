"""Notices position sensors that stick, never close, or chatter. Pure: times are passed in."""

import math
from collections import Counter

from fvdevice.access.events import Complaint
from fvdevice.hardware.board import Sensors
from fvdevice.reasons import HealthWarning

STUCK_S = 40.0  # for which the scanner has not been empty
LONE_TOUCHES, TOUCH_S = 4, 2.0  # in a row, in which the other sensor never closed
DEAD_S = 60.0  # after the last of those. Then people are asked to try again
CHATTER_EDGES = 60  # with no placement among them
EMPTY_PLACEMENTS = 20  # in a row, that showed no finger
QUIET_S = 10.0

_NAMES = ("base", "tip")
_REMEDY = "Check its lever and its wire, with `fvdevice sensors`."


class SensorWatch:
    def __init__(self) -> None:
        self._last = Sensors(False, False, 0)
        self._changed_at = -math.inf
        self._occupied_at: float | None = None
        self._stuck: str | None = None
        self._touched: set[str] = set()  # since the scanner was last empty
        self._lone: list[str] = []  # the sensor that each of those touches closed
        self._lone_at = -math.inf
        self._edges: Counter[str] = Counter()
        self._empty_placements = 0
        self._chattering: str | None = None

    def follow(self, sensors: Sensors, empty: bool, now: float) -> None:
        last, self._last = self._last, sensors
        closed = [name for name in _NAMES if getattr(sensors, name)]
        if now - self._changed_at > QUIET_S:
            self._edges, self._empty_placements, self._chattering = Counter(), 0, None
        if sensors != last:
            self._changed_at = now
            self._edges.update(n for n in _NAMES if getattr(sensors, n) != getattr(last, n))
        if self._edges.total() >= CHATTER_EDGES:
            busiest = max(self._edges.values())
            self._chattering = _both([n for n in _NAMES if self._edges[n] > busiest / 4])
        self._touched.update(closed)
        if self._touched - {*self._lone} and self._lone:
            self._lone = []
        if empty:
            self._lifted(now)
        elif closed and self._occupied_at is None:
            self._occupied_at = now
        elif closed and self._occupied_at is not None and now - self._occupied_at > STUCK_S:
            self._stuck = self._stuck or _both(closed)

    def seated(self) -> None:
        """A hand's own bouncing ends in a placement."""
        self._edges.clear()

    def scanned(self, saw_finger: bool) -> None:
        self._empty_placements = 0 if saw_finger else self._empty_placements + 1
        if self._empty_placements >= EMPTY_PLACEMENTS:
            self._chattering = _both(list(_NAMES))

    def excuse(self) -> None:
        """A technician may leave a finger there for as long as a task runs."""
        self._occupied_at = None

    def fault(self, now: float) -> Complaint | None:
        if self._stuck and self._chattering:
            return Complaint("chattering_sensor", self.advice()["chattering_sensor"])
        if self._stuck:
            message = f"The {self._stuck} stays closed. Take off whatever lies there. {_REMEDY}"
            return Complaint("stuck_sensor", message)
        if now - self._lone_at < DEAD_S and (dead := self.advice().get("dead_sensor")):
            return Complaint("dead_sensor", dead)
        return None

    def advice(self) -> dict[HealthWarning, str]:
        advice: dict[HealthWarning, str] = {}
        if self._chattering:
            advice["chattering_sensor"] = (
                f"The {self._chattering} keeps opening and closing. {_REMEDY}"
            )
        if len(self._lone) >= LONE_TOUCHES:
            dead = _both([name for name in _NAMES if name not in self._lone])
            advice["dead_sensor"] = f"The {dead} does not close when the other does. {_REMEDY}"
        return advice

    def _lifted(self, now: float) -> None:
        held = self._occupied_at is not None and now - self._occupied_at >= TOUCH_S
        if held and len(self._touched) == 1 and not (self._stuck or self._chattering):
            self._lone, self._lone_at = [*self._lone, *self._touched][-LONE_TOUCHES:], now
        self._occupied_at, self._stuck, self._touched = None, None, set()


def _both(names: list[str]) -> str:
    return f"{names[0]} sensor" if len(names) == 1 else "pair of sensors"
