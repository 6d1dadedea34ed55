"""Keeps a chattering sensor from filling the audit log with verdicts in which nobody took part."""

import math

from fvdevice.access.state import Announce

FREE = 20  # in a row
GAP_S = 10.0  # that ends a row
EVERY_S = 60.0
_NO_FINGER = ("hold_still", "no_finger", "too_bright")


class Repeats:
    def __init__(self) -> None:
        self._in_a_row = self._left_out = 0
        self._last_at = self._audited_at = -math.inf

    def left_out(self, announce: Announce, now: float) -> int | None:
        """None if this verdict is to be left out too. Else how many were, since the last record."""
        idle = announce.outcome in ("fault", "locked_out") or announce.reason in _NO_FINGER
        continues = idle and not announce.attempt.job and now - self._last_at < GAP_S
        self._in_a_row, self._last_at = self._in_a_row + 1 if continues else 0, now
        if self._in_a_row >= FREE and now - self._audited_at < EVERY_S:
            self._left_out += 1
            return None
        left_out, self._left_out, self._audited_at = self._left_out, 0, now
        return left_out
