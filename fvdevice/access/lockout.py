"""Slows down someone who keeps trying fingers."""

from dataclasses import dataclass

from fvdevice.config import LockoutConfig

FORGET_AFTER_S = 300.0


@dataclass(frozen=True)
class Lockout:
    """Placements during a wait are not scanned, so they cannot lengthen it."""

    rules: LockoutConfig
    failures: int = 0
    failed_at: float = 0.0

    @property
    def _open_at(self) -> float:
        doublings = self.failures - self.rules.free_failures + 1
        wait_s = min(2.0 ** min(doublings, 16), self.rules.max_wait_s) if doublings > 0 else 0.0
        return self.failed_at + wait_s

    def wait_s(self, now: float) -> float:
        return max(0.0, self._open_at - now)

    def failed(self, now: float) -> "Lockout":
        return Lockout(self.rules, self.failures + 1, now)

    def cleared(self) -> "Lockout":
        return Lockout(self.rules)

    def at(self, now: float) -> "Lockout":
        return self.cleared() if now > self._open_at + FORGET_AFTER_S else self
