"""Which placements may become samples, and what a finger's matches say about it."""

import pytest

from fvdevice.access import adaptation
from fvdevice.access.adaptation import is_worth_adding
from fvdevice.access.trend import trend_of
from fvdevice.vein.template import roll_between
from tests.access.samples import sample

BAR = 0.4


@pytest.fixture
def given(monkeypatch):
    """A sample is here its score against the probe, and its roll from it."""
    monkeypatch.setattr(adaptation, "compare", lambda _, sample: sample[0])
    monkeypatch.setattr(adaptation, "roll_between", lambda _, sample: sample[1])


def test_only_a_very_clear_match_with_an_enrolled_sample_will_do(given):
    assert is_worth_adding(None, [(0.2, 9), (0.5, 3)], [], BAR)
    assert not is_worth_adding(None, [(0.499, 3)], [], BAR)
    assert not is_worth_adding(None, [(0.45, 6)], [(0.9, 3)], BAR)


def test_its_pose_must_differ_from_every_other(given):
    assert is_worth_adding(None, [(0.7, 2.5), (0.7, -2.5)], [(0.7, 5)], BAR)
    assert not is_worth_adding(None, [(0.7, 2.5), (0.7, -2)], [], BAR)
    assert not is_worth_adding(None, [(0.7, 2.5)], [(0.7, 2)], BAR)


def test_a_roll_is_measured_with_its_direction():
    level, one_way, other_way = (sample(1, placement).template for placement in (0, 3, 2))
    assert roll_between(level, level) == 0
    assert roll_between(level, one_way) * roll_between(level, other_way) < 0
    assert 3 <= abs(roll_between(one_way, other_way)) <= 5.5  # 0.3 radians are four rows


@pytest.mark.parametrize(
    ("margins", "trend"),
    [
        ([0.01] * 4, None),
        ([0.3] * 5, "steady"),
        ([0.3, 0.3, 0.3, 0.01, 0.01], "steady"),
        ([0.3] * 10 + [0.079] * 3 + [0.3] * 2, "weak"),
        ([0.08] * 5, "steady"),
        ([0.4] * 5 + [0.27] * 5, "falling"),
        ([0.4] * 5 + [0.29] * 5, "steady"),
        ([0.4] * 4 + [0.2] * 5, "steady"),
    ],
)
def test_the_trend_follows_the_recent_matches_and_no_single_one(margins, trend):
    assert trend_of(margins) == trend
