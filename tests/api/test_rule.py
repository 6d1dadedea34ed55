import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvdevice.api.messages import LIFE_MS
from fvdevice.api.results import ClockReading
from fvdevice.api.rule import DoorRule, Ruling

DOCS = Path(__file__).parents[2] / "docs"
VECTORS = json.loads((DOCS / "door-rule-vectors.json").read_text())
MATCH = json.loads(VECTORS[0]["steps"][1]["message"])


def synchronised(at_ms=0):
    """The door's clock reads 0."""
    rule = DoorRule("front")
    rule.synchronise(ClockReading(run="A", seq=0, at_ms=at_ms), 0)
    return rule


def verdict(seq=1, at_ms=0, **changes):
    fields = {"seq": seq, "at_ms": at_ms, "expires_ms": at_ms + LIFE_MS}
    return json.dumps(MATCH | fields | changes).encode()


@pytest.mark.parametrize("case", VECTORS, ids=lambda case: case["name"])
def test_vector(case):
    rule = DoorRule(case["door"], accept_simulated=case["accept_simulated"])
    for step in case["steps"]:
        if "clock" in step:
            rule.synchronise(step["clock"], step["asked_ms"])
        elif "alive" in step:
            assert rule.alive(step["now_ms"]) == step["alive"]
        else:
            ruling = rule.judge(step["message"].encode(), step["now_ms"])
            expected = step["unlock"], step["reason"], step["missed"]
            assert (ruling.unlock, ruling.reason, ruling.missed) == expected, step


@given(st.binary() | st.just(b"[" * 100_000) | st.just(b'{"x":' * 100_000))
def test_noise_never_unlocks(data):
    assert synchronised().judge(data, 0) == Ruling(False, "malformed", message=None)


@given(
    offset=st.integers(-(10**9), 10**9),
    question_took=st.integers(0, 3000),
    deliveries=st.lists(st.tuples(st.integers(1, 8), st.integers(0, 1500)), max_size=30),
)
def test_whatever_the_delays_an_unlock_is_fresh_and_single(offset, question_took, deliveries):
    """Verdict n is made n seconds in, on a device whose clock is `offset` ahead."""
    rule = synchronised(offset + question_took)
    now, unlocked = question_took, []
    for seq, delay in deliveries:
        now = max(now, seq * 1000) + delay
        if rule.judge(verdict(seq, offset + seq * 1000), now).unlock:
            assert now - seq * 1000 <= LIFE_MS
            assert seq not in unlocked
            unlocked.append(seq)


def test_an_unlock_says_for_whom_for_how_long_and_what_was_missed():
    ruling = synchronised().judge(verdict(seq=4), 300)
    assert (ruling.unlock, ruling.message.user) == (True, "alice")
    assert (ruling.life_ms, ruling.missed) == (LIFE_MS - 300, 3)


@pytest.mark.parametrize(
    ("changes", "reason", "missed"),
    [
        ({"run": "B"}, "unknown_run", 0),
        ({"seq": 0}, "repeat", 0),
        ({"seq": 3, "door": "back"}, "other_door", 2),
        ({"simulated": True}, "simulated", 0),
    ],
)
def test_a_refusal_shows_the_message_and_leaves_no_time_to_act(changes, reason, missed):
    ruling = synchronised().judge(verdict(**changes), 0)
    assert (ruling.unlock, ruling.reason, ruling.missed) == (False, reason, missed)
    assert (ruling.message.user, ruling.life_ms) == ("alice", 0)


@pytest.mark.parametrize(("ahead_ms", "reason"), [(5, "match"), (6, "clock_slipped")])
def test_a_verdict_may_be_from_the_future_only_by_rounding(ahead_ms, reason):
    assert synchronised().judge(verdict(at_ms=ahead_ms), 0).reason == reason


def test_the_device_is_taken_to_gain_one_part_in_a_thousand_in_whole_milliseconds():
    now_ms = 10_000_500
    assert synchronised().judge(verdict(at_ms=now_ms + 10_000), now_ms).life_ms == LIFE_MS


def test_a_device_is_alive_only_once_it_has_been_heard_in_this_run():
    assert not DoorRule("front").alive(-10)
    rule = synchronised()
    assert not rule.alive(0)
    rule.judge(verdict(), 0)
    assert rule.alive(0)
    rule.synchronise(ClockReading(run="B", seq=0, at_ms=0), 0)
    assert not rule.alive(0)


def test_a_device_is_alive_for_as_long_as_its_last_message_would_unlock():
    for now_ms, fresh in [(1999, True), (2000, False)]:
        rule = synchronised()
        assert rule.judge(verdict(), now_ms).unlock == rule.alive(now_ms) == fresh


def test_an_old_message_does_not_make_a_live_device_seem_dead():
    rule = synchronised()
    rule.judge(verdict(seq=2, at_ms=3000), 3000)
    rule.judge(verdict(seq=1, at_ms=0), 3000)
    assert rule.alive(3000)
