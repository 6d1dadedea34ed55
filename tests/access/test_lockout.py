import pytest

from fvdevice.access.lockout import Lockout
from fvdevice.config import LockoutConfig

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
    assert after(4).cleared() == Lockout(RULES)


def test_failures_are_forgotten_five_minutes_after_the_wait_ends():
    assert after(4).at(1304) == after(4)
    assert after(4).at(1304.1) == Lockout(RULES)
