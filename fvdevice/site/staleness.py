"""How long ago a unit's copy was last known to be right, across restarts and clock changes."""

import math

from msgspec import Struct, msgpack

from fvdevice.people.clock import Moment
from fvdevice.store.memory import SITE_AGE
from fvdevice.store.moments import now
from fvdevice.store.store import Store


class Age(Struct, frozen=True):
    """The copy was `seconds` old at `moment`."""

    moment: Moment
    seconds: float = 0.0
    rebooted: bool = False  # since the copy was last right

    def at(self, moment: Moment) -> "Age":
        """Within one boot the uptime is exact. Across boots it is only a lower bound, and the
        wall clock is believed when it says more; if that has gone back, the age is unknown."""
        then = self.moment
        wall_s = moment.wall_s - then.wall_s
        if moment.boot != then.boot:
            passed_s = max(moment.uptime_s, wall_s) if wall_s >= 0 else math.inf
            return Age(moment, self.seconds + passed_s, rebooted=True)
        passed_s = moment.uptime_s - then.uptime_s
        if self.rebooted:  # a clock without a battery is often put right some time after the boot
            passed_s = max(passed_s, wall_s)
        return Age(moment, self.seconds + passed_s, self.rebooted)

    def save(self, store: Store) -> None:
        store.remember(SITE_AGE, msgpack.encode(self))


def unknown_age() -> Age:
    return Age(now(), math.inf)


def load_age(store: Store) -> Age:
    saved = store.recall(SITE_AGE)
    return unknown_age() if saved is None else msgpack.decode(saved, type=Age)
