"""Whether the wall clock can be believed, judged by what the unit has seen of it before."""

from typing import Literal

from msgspec import Struct, structs

DAY_S = 86_400
EARLIEST_S = 1_735_689_600  # 2025-01-01: no scanner is older
MOST_BEHIND_S = 3600  # a step back of this much is a correction
MOST_AHEAD_S = 180 * DAY_S  # a scanner may have been switched off for this long
SHORTEST_GAP_S = 2  # two clocks cannot be read at the very same moment

Doubt = Literal["behind", "ahead"]


class Moment(Struct, frozen=True):
    boot: str
    uptime_s: float
    wall_s: float


class Gap(Struct, frozen=True, array_like=True):
    """Time that the clock says has passed, and that the machine did not see pass."""

    end_s: float
    length_s: float


class Timeline(Struct, frozen=True):
    """What a unit believes about the time. All times are Unix times."""

    last: Moment  # its `wall_s` is the time that was believed then, whatever the clock said
    latest_s: float  # the latest time that is known to have come
    gaps: tuple[Gap, ...] = ()

    @classmethod
    def begin(cls, now: Moment) -> "Timeline":
        return cls(now, now.wall_s)

    def doubt(self, now: Moment) -> Doubt | None:
        earliest_s = max(self._expected_s(now), self.latest_s)
        if now.wall_s < max(earliest_s - MOST_BEHIND_S, EARLIEST_S):
            return "behind"
        # A unit that has never had the time has nothing to hold a leap against.
        return "ahead" if EARLIEST_S <= earliest_s < now.wall_s - MOST_AHEAD_S else None

    def at(self, now: Moment) -> "Timeline":
        """Follows a clock that is credible, and otherwise counts on by the uptime."""
        time_s = self._expected_s(now) if self.doubt(now) else now.wall_s
        return self._moved(now, time_s, max(self.latest_s, time_s))

    def confirmed(self, now: Moment) -> "Timeline":
        """Someone vouches for the clock, so whatever was believed to be later was wrong."""
        return self._moved(now, now.wall_s, now.wall_s)

    def after(self, time_s: float) -> "Timeline":
        """Takes in that this time has come, as a backup or a site may show."""
        return structs.replace(self, latest_s=max(self.latest_s, time_s))

    def ago(self, seconds: float) -> float:
        """The time since which the machine has itself seen that many seconds pass.

        No leap of the clock can bring it nearer, so it is safe to delete by.
        """
        time_s = self.last.wall_s - seconds
        for gap in reversed(self.gaps):
            if gap.end_s > time_s:
                time_s -= gap.length_s
        return time_s

    def since(self, time_s: float) -> "Timeline":
        """Forgets the gaps before that time."""
        return structs.replace(self, gaps=tuple(gap for gap in self.gaps if gap.end_s > time_s))

    def _expected_s(self, now: Moment) -> float:
        """The least that the time can be. How long the machine was off is unknown."""
        ran_s = now.uptime_s - self.last.uptime_s if now.boot == self.last.boot else 0
        return self.last.wall_s + max(ran_s, 0)

    def _moved(self, now: Moment, time_s: float, latest_s: float) -> "Timeline":
        # If the clock has gone back, so much of a gap was never there.
        clipped = (
            Gap(min(g.end_s, time_s), g.length_s - max(g.end_s - time_s, 0)) for g in self.gaps
        )
        gaps = tuple(gap for gap in clipped if gap.length_s > 0)
        if (unseen_s := time_s - self._expected_s(now)) >= SHORTEST_GAP_S:
            gaps += (Gap(time_s, unseen_s),)
        return Timeline(Moment(now.boot, now.uptime_s, time_s), latest_s, gaps)
