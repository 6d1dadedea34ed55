import math

import pytest

from fvdevice.access.lockout import Lockout
from fvdevice.config import DEFAULT_RISK, LockoutConfig

RULES = LockoutConfig(free_failures=3, max_wait_s=20)


def after(failures, rules=RULES):
    """They all came at 1000 s."""
    lockout = Lockout(rules)
    for _ in range(failures):
        lockout = lockout.failed(1000)
    return lockout


def test_nobody_waits_at_the_start():
    assert Lockout(RULES).wait_s(0) == 0


def test_after_the_free_failures_the_wait_doubles_up_to_the_limit():
    assert [after(failures).wait_s(1000) for failures in range(9)] == [0, 0, 0, 2, 4, 8, 16, 20, 20]


def test_the_longest_wait_holds_after_any_number_of_failures():
    assert after(5000, LockoutConfig(max_wait_s=300)).wait_s(1000) == 300


@pytest.mark.parametrize(("now", "wait_s"), [(1001, 3), (1003.5, 0.5), (1004, 0), (1100, 0)])
def test_a_wait_runs_down_from_the_last_failure(now, wait_s):
    assert after(4).wait_s(now) == wait_s


def test_clearing_forgets_the_failures_and_keeps_the_rules():
    cleared = after(4).cleared()
    assert (cleared.rules, cleared.failures, cleared.wait_s(1000)) == (RULES, 0, 0)


def test_failures_are_forgotten_five_minutes_after_the_wait_ends():
    assert after(4).at(1304) == after(4)
    assert after(4).at(1304.1) == after(4).cleared()


def test_the_risk_shrinks_after_four_rounds_of_failures_and_no_match_restores_it():
    assert [after(n).cleared().risk_share(1000) for n in (0, 12, 48)] == [1, 1, 1 / 8]


def test_failures_fade_over_a_day():
    assert after(48).risk_share(1000 + 86_400) == pytest.approx(math.exp(1.5) / 8, rel=1e-9)


@pytest.mark.parametrize("burst", [0, 20, 100])
@pytest.mark.parametrize("every_s", [1, 30, 300, 1000, 2000, 4000])
def test_no_way_of_trying_all_day_gives_a_stranger_one_chance_in_a_thousand(burst, every_s):
    """Even if others' matches end every wait."""
    lockout, chance = Lockout(LockoutConfig()), 0
    for now in [0] * burst + [*range(0, 86_400, every_s)] + [86_400] * 10_000:
        chance += DEFAULT_RISK * lockout.risk_share(now)
        lockout = lockout.failed(now).cleared()
    assert chance < 0.001
