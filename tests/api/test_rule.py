import json
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvdevice.api.messages import LIFE_MS, Health, Prompt, Verdict
from fvdevice.api.results import ClockReading
from fvdevice.api.rule import DoorRule

DOCS = Path(__file__).parents[2] / "docs"
VECTORS = json.loads((DOCS / "door-rule-vectors.json").read_text())
MATCH = json.loads(VECTORS[0]["steps"][1]["message"])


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
    rule = DoorRule("front")
    rule.synchronise(ClockReading(run="A", seq=0, at_ms=0), 0)
    assert rule.judge(data, 0).reason == "malformed"


@given(
    offset=st.integers(-(10**9), 10**9),
    question_took=st.integers(0, 3000),
    deliveries=st.lists(st.tuples(st.integers(1, 8), st.integers(0, 1500)), max_size=30),
)
def test_whatever_the_delays_an_unlock_is_fresh_and_single(offset, question_took, deliveries):
    """Verdict n is made n seconds in, on a device whose clock is `offset` ahead."""
    rule = DoorRule("front")
    rule.synchronise(ClockReading(run="A", seq=0, at_ms=offset + question_took), 0)
    now, unlocked = question_took, []
    for seq, delay in deliveries:
        now = max(now, seq * 1000) + delay
        at_ms = offset + seq * 1000
        verdict = MATCH | {"seq": seq, "at_ms": at_ms, "expires_ms": at_ms + LIFE_MS}
        if rule.judge(json.dumps(verdict).encode(), now).unlock:
            assert now - seq * 1000 <= LIFE_MS
            assert seq not in unlocked
            unlocked.append(seq)


def test_the_documented_schema_is_the_real_one():
    documented = json.loads((DOCS / "messages.schema.json").read_text())
    assert documented == json.loads(json.dumps(msgspec.json.schema(Verdict | Health | Prompt)))
