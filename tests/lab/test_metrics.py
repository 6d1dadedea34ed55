import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from fvdevice.lab import metrics
from fvdevice.lab.metrics import Trials

NAN = np.nan


def trials(true, false):
    return Trials.of(np.array(true, np.float32), np.array(false, np.float32))


def test_two_normal_distributions_give_their_known_rates():
    even = norm.ppf((np.arange(200_000) + 0.5) / 200_000)
    found = trials(even + 3, even)
    assert found.eer() == pytest.approx(norm.cdf(-1.5), abs=1e-4)
    assert found.fnmr_at(1e-3) == pytest.approx(norm.cdf(norm.isf(1e-3) - 3), abs=1e-3)
    assert found.fnmr_at(1e-6) is None


@pytest.mark.parametrize(
    ("true", "false", "eer"),
    [
        ([2, 3], [0, 1], 0),
        ([0, 1], [2, 3], 1),
        ([1, 1], [1, 1], 0.5),
        ([1, 5, 6, 7], [0, 0, 0, 2], 0.25),
        ([NAN, 5, 6, 7], [0, 0, 1, NAN], 0.25),
        ([NAN, NAN], [1, NAN], 1),
        ([NAN, NAN], [NAN, NAN], 1),
    ],
)
def test_small_cases_worked_by_hand(true, false, eer):
    assert trials(true, false).eer() == pytest.approx(eer)


scores = st.lists(st.integers(-5, 5), min_size=1, max_size=30)


@given(scores, scores, st.sampled_from([0.1, 0.25, 0.5]))
def test_against_trying_every_threshold(true, false, fmr):
    found = trials(true, false)
    points = [(np.mean(found.false >= t), np.mean(found.true < t)) for t in range(-5, 7)]
    assert max(map(min, points)) - 1e-9 <= found.eer() <= min(map(max, points)) + 1e-9
    if fmr * len(false) >= 1:
        assert found.fnmr_at(fmr) == min(fnmr for rate, fnmr in points if rate <= fmr)


def test_an_exponential_tail_is_extrapolated():
    false = -np.log((np.arange(100_000) + 0.5) / 100_000)
    assert trials([1], false).extrapolated_threshold(1e-9) == pytest.approx(np.log(1e9), rel=0.01)


def test_cumulative_matches():
    fingers = np.array([0, 0, 0, 1, 1, 1, 2])
    scores = np.where(fingers[:, None] == fingers, 5.0, 0)
    scores[2, 3] = scores[3, 2] = 9  # each outranks the other's own finger
    scores[0, 6] = scores[6, 0] = 5  # a tie
    scores[5], scores[:, 5] = NAN, NAN  # never found
    assert metrics.leave_one_out(scores, fingers) == pytest.approx([2 / 6] + [5 / 6] * 9)
    assert metrics.split(scores, fingers) == pytest.approx([0] + [1 / 2] * 9)


def test_fifteen_pictures_split_ten_to_five():
    fingers = np.arange(30) // 15
    scores = np.where(fingers[:, None] == fingers, 1.0, 0)
    scores[9:11] = NAN  # the gallery's last and the first probe
    assert metrics.split(scores, fingers)[0] == pytest.approx(9 / 10)


def interval(scores, fingers, people):
    sweep = Trials.of_matrix(scores, fingers).sweep(80)
    return metrics.eer_interval(scores, fingers, people, sweep, np.random.default_rng(0))


def test_the_interval_agrees_with_plain_resampling_of_people():
    rng = np.random.default_rng(1)
    fingers, people = np.arange(120) // 4, np.arange(120) // 8
    ease = rng.uniform(1, 5, 15)[people]
    scores = rng.normal(size=(120, 120)) + (fingers[:, None] == fingers) * ease
    scores = np.triu(scores) + np.triu(scores, 1).T
    eers = []
    for _ in range(500):
        drawn = np.concatenate([np.flatnonzero(people == p) for p in rng.integers(15, size=15)])
        copy = np.arange(120) // 8
        true, false = metrics.pair_masks(fingers[drawn])
        fair = (copy[:, None] == copy) | (people[drawn][:, None] != people[drawn])
        resampled = scores[np.ix_(drawn, drawn)]
        eers.append(Trials.of(resampled[true & fair], resampled[false & fair]).eer())
    expected = np.quantile(eers, [0.025, 0.975])
    assert interval(scores, fingers, people) == pytest.approx(expected, abs=0.015)
    assert interval(scores, fingers, people // 5) is None
