from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack

from fvdevice.people.clock import Gap, Moment, Timeline

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
NEW_YEAR_2025 = datetime(2025, 1, 1, tzinfo=UTC).timestamp()
T = datetime(2030, 1, 1, tzinfo=UTC).timestamp()
START = Timeline.begin(Moment("first", 100, T))


def later(ran_s, jump_s=0):
    """In the same boot as START."""
    return Moment("first", 100 + ran_s, T + ran_s + jump_s)


def rebooted(wall_s):
    return Moment("second", 500, wall_s)


@pytest.mark.parametrize(
    ("jump_s", "doubt"),
    [(-HOUR - 1, "behind"), (-HOUR, None), (0, None), (180 * DAY, None), (180 * DAY + 1, "ahead")],
)
def test_a_clock_may_step_an_hour_back_or_half_a_year_on(jump_s, doubt):
    assert START.doubt(later(YEAR, jump_s)) == START.doubt(rebooted(T + jump_s)) == doubt


def test_no_clock_before_2025_is_credible_and_the_first_after_it_is():
    unset = Timeline.begin(Moment("first", 0, 0))
    assert unset.doubt(rebooted(0)) == unset.doubt(rebooted(NEW_YEAR_2025 - 1)) == "behind"
    assert unset.doubt(rebooted(NEW_YEAR_2025)) is unset.doubt(rebooted(T)) is None
    assert unset.at(rebooted(NEW_YEAR_2025)).doubt(rebooted(T)) == "ahead"


def test_a_credible_clock_is_followed():
    assert START.at(later(10, 1)) == Timeline(later(10, 1), T + 11)
    assert START.at(later(10, -50)) == Timeline(later(10, -50), T)


@pytest.mark.parametrize("jump_s", [-T, -DAY, 7 * YEAR])
def test_under_a_wrong_clock_time_goes_by_the_uptime_until_it_is_mended(jump_s):
    timeline = START.at(later(10, jump_s))
    assert timeline == START.at(later(10))
    assert timeline.doubt(later(20, jump_s))
    assert not timeline.doubt(later(20))


def test_a_moment_taken_before_the_last_does_not_turn_time_back():
    assert START.at(later(-10, -T)).last.wall_s == T


def test_small_steps_back_do_not_add_up_to_a_large_one():
    timeline = START.at(later(0, -HOUR))
    assert timeline.doubt(later(0, -HOUR - 1)) == "behind"


@pytest.mark.parametrize("jump_s", [-YEAR, YEAR])
def test_a_confirmed_clock_is_believed(jump_s):
    timeline = START.confirmed(later(10, jump_s))
    assert (timeline.latest_s, timeline.doubt(later(20, jump_s))) == (T + 10 + jump_s, None)


def test_a_time_known_from_elsewhere_shows_a_clock_to_be_behind():
    assert START.after(T + DAY).doubt(later(0)) == "behind"
    assert START.after(T + DAY).doubt(later(0, DAY)) is None
    assert START.after(T - DAY) == START


def test_with_a_steady_clock_ago_is_a_subtraction():
    assert START.at(later(DAY)).ago(HOUR) == T + DAY - HOUR


@pytest.mark.parametrize(("jump_s", "ago_s"), [(1, T + 1), (2, T), (100 * DAY, T)])
def test_a_leap_of_two_seconds_or_more_makes_nothing_older(jump_s, ago_s):
    assert START.at(later(10, jump_s)).ago(10) == ago_s


def test_neither_does_a_confirmed_leap_or_time_switched_off():
    assert START.confirmed(later(10, 7 * YEAR)).ago(10) == T
    assert START.at(rebooted(T + DAY)).ago(10) == T - 10


def test_ago_steps_over_just_the_leaps_that_it_reaches():
    timeline = START.at(later(10, DAY)).at(later(20, 2 * DAY)).at(later(30, 2 * DAY))
    assert timeline.ago(10) == T + 20 + 2 * DAY
    assert timeline.ago(15) == T + 15 + DAY
    assert timeline.ago(25) == T + 5


def test_a_leap_that_is_taken_back_is_forgotten():
    assert START.at(later(0, DAY)).confirmed(later(0)) == START


def test_a_leap_that_is_taken_back_later_counts_only_up_to_then():
    ahead = Timeline.begin(Moment("boot", 0, T)).at(Moment("boot", 0, T + 170 * DAY))
    for later_s in (1, 10):
        assert ahead.confirmed(Moment("boot", later_s, T + later_s)).gaps == (
            Gap(T + later_s, later_s),
        )


def test_only_leaps_that_ended_by_the_given_time_are_forgotten():
    timeline = START.at(later(0, DAY)).at(later(0, 3 * DAY))
    assert timeline.since(T + DAY - 1) == timeline
    assert timeline.since(T + DAY) == Timeline(
        timeline.last, timeline.latest_s, (Gap(T + 3 * DAY, 2 * DAY),)
    )


def test_a_timeline_is_a_value_throughout():
    assert len({START, START.at(later(0, DAY)), START.at(later(0, DAY))}) == 2


def test_a_stored_timeline_can_be_read():
    last = {"boot": "first", "uptime_s": 100, "wall_s": T + DAY}
    stored = msgpack.encode({"last": last, "latest_s": T + DAY, "gaps": [[T + DAY, DAY]]})
    assert msgpack.decode(stored, type=Timeline) == START.at(later(0, DAY))


SPANS = st.sampled_from([0, 1, 2, 60, 600, HOUR, 2 * HOUR, DAY, 179 * DAY, YEAR, 60 * YEAR])
JUMPS = SPANS | SPANS.map(lambda span_s: -span_s)
ACTIONS = st.sampled_from(["run", "run", "reboot", "confirm", "restore"])
LIVES = st.lists(st.tuples(ACTIONS, SPANS, JUMPS), min_size=1, max_size=12)


def live(life):
    """After each step: what was done, how long the machine has run in all, and its timeline."""
    now, timeline, total_s = START.last, START, 0
    for number, (action, ran_s, jump_s) in enumerate(life):
        boot, uptime_s = (str(number), 0) if action == "reboot" else (now.boot, now.uptime_s)
        now, total_s = Moment(boot, uptime_s + ran_s, now.wall_s + ran_s + jump_s), total_s + ran_s
        timeline = timeline.confirmed(now) if action == "confirm" else timeline.at(now)
        if action == "restore":
            timeline = timeline.after(T + jump_s)
        yield action, total_s, timeline


@given(LIVES, SPANS)
def test_whatever_the_clock_does_ago_spares_what_the_machine_saw_more_recently(life, seconds):
    """But for the steps of under two seconds, which are taken for drift: one at each reading."""
    seen = [(0, T)]
    for _, total_s, timeline in live(life):
        seen.append((total_s, timeline.last.wall_s))
        for readings, (then_s, time_s) in enumerate(reversed(seen)):
            if total_s - then_s < seconds:
                assert timeline.ago(seconds) < time_s + readings


@given(LIVES)
def test_the_latest_time_goes_back_only_by_confirmation(life):
    latest_s = T
    for action, _, timeline in live(life):
        assert timeline.latest_s >= timeline.last.wall_s
        assert timeline.latest_s >= latest_s or action == "confirm"
        latest_s = timeline.latest_s


@given(LIVES)
def test_no_clock_is_credible_that_is_over_an_hour_before_the_latest_time(life):
    for _, _, timeline in live(life):
        assert timeline.doubt(rebooted(timeline.latest_s - HOUR - 1)) == "behind"
