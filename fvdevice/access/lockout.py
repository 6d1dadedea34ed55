"""Slows down someone who keeps trying fingers."""

import math
from dataclasses import dataclass, replace

from fvdevice.config import LockoutConfig

FORGET_AFTER_S = 300.0
DAY_S = 86_400.0
FREE_ROUNDS = 4  # a day's first failures, this many times `free_failures`, leave the risk as it is


@dataclass(frozen=True)
class Lockout:
    """Placements during a wait are not scanned, so they cannot lengthen it."""

    rules: LockoutConfig
    failures: int = 0  # in a row
    failed_at: float = 0.0
    lately: float = (
        0.0  # all failures up to `lately_at`, each fading over a day. No match clears it
    )
    lately_at: float = 0.0

    @property
    def _open_at(self) -> float:
        doublings = self.failures - self.rules.free_failures + 1
        wait_s = min(2.0 ** min(doublings, 16), self.rules.max_wait_s) if doublings > 0 else 0.0
        return self.failed_at + wait_s

    def wait_s(self, now: float) -> float:
        return max(0.0, self._open_at - now)

    def risk_share(self, now: float) -> float:
        """Shrinks so fast as failures mount that a day's shares add up to little, however many."""
        free = FREE_ROUNDS * self.rules.free_failures
        return math.pow(free / max(self._lately(now), free), 1.5)

    def _lately(self, now: float) -> float:
        return self.lately * math.exp((self.lately_at - now) / DAY_S)

    def failed(self, now: float) -> "Lockout":
        return Lockout(self.rules, self.failures + 1, now, self._lately(now) + 1, now)

    def excused(self, now: float, share: float) -> "Lockout":
        """A failure that makes nobody wait, though it had that share of a full try's chance."""
        return replace(self, lately=self._lately(now) + share, lately_at=now)

    def cleared(self) -> "Lockout":
        return replace(self, failures=0)

    def at(self, now: float) -> "Lockout":
        return self.cleared() if now > self._open_at + FORGET_AFTER_S else self
