import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvdevice.access.tail import measure_tail
from fvdevice.access.threshold import DECADE, LEAD, fitted_decade, prior_threshold, threshold
from fvdevice.vein.template import score_matrix
from tests.access.samples import sample

SCORES = st.lists(st.floats(0, 1), max_size=30)


@pytest.mark.parametrize(
    ("risk", "samples", "score"), [(1e-2, 1, 0.28), (1e-5, 1, 0.34), (1e-5, 100_000, 0.44)]
)
def test_the_prior_follows_the_documented_formula(risk, samples, score):
    assert prior_threshold(risk, samples) == pytest.approx(score)


def test_the_prior_rises_with_the_gallery_and_with_caution():
    assert prior_threshold(1e-5, 0) == prior_threshold(1e-5, 1) < prior_threshold(1e-5, 2)
    assert prior_threshold(1e-6, 1) == pytest.approx(prior_threshold(1e-5, 10))


@pytest.mark.parametrize("risk", [-1, 0, 1, float("nan")])
def test_a_risk_must_be_a_chance(risk):
    with pytest.raises(ValueError, match="risk"):
        prior_threshold(risk, 1)


def test_the_threshold_follows_the_documented_formula():
    assert threshold(1e-5, 9, [0.4, *[0.32] * 7, 0]) == pytest.approx(0.33 + 0.015 + 0.1)
    assert threshold(1e-4, 9, [0.3] * 8, decade=0.03) == pytest.approx(0.3 + 0.015 + 0.12)


def test_it_never_falls_below_the_prior_for_a_small_gallery():
    assert threshold(1e-5, 7, [0.9] * 7) == prior_threshold(1e-5, 7)
    assert threshold(1e-5, 99, [0.1] * 8) == prior_threshold(1e-5, 99)
    assert threshold(1e-5, 30_000, [0.1] * 8) == prior_threshold(1e-5, 100)


@given(SCORES, SCORES)
def test_no_enrolment_lowers_the_threshold(before, added):
    def bar(scores):
        return threshold(1e-5, 3 * len(scores), sorted(scores, reverse=True))

    assert bar(before + added) >= bar(before) - 1e-12


@pytest.mark.parametrize("decade", [0.015, 0.03])
def test_a_fit_finds_how_fast_the_tail_falls_and_errs_low(decade):
    leads = LEAD - decade * np.log10(np.arange(1, 501) / 500)
    assert fitted_decade(leads) == pytest.approx(decade * 2 / 2.4)


def test_a_finger_under_two_ids_does_not_spoil_the_fit_and_nothing_shuts_the_door():
    assert fitted_decade([0.5] * 4 + [LEAD] * 96) == 0
    assert fitted_decade([0.5] * 5 + [LEAD] * 95) == 2 * DECADE


def test_strangers_pass_no_more_often_than_the_risk():
    templates = [sample(seed).template for seed in range(100, 220)]
    scores = score_matrix(templates, templates)[np.triu_indices(120, 1)]
    for risk in (1e-2, 1e-3):
        assert (scores >= prior_threshold(risk, 1)).mean() <= risk


def test_a_gallery_whose_strangers_score_high_is_found_out():
    def tail(marked):
        windows = [f"dirt {3 + 5 * (n % 2)}%" if n < marked else None for n in range(40)]
        fingers = [(str(n), "", [sample(100 + n, 0, w).template]) for n, w in enumerate(windows)]
        return measure_tail(fingers)

    clean, marked = tail(0), tail(6)
    assert (clean.strangers, clean.passed) == (40, (0, 0))
    assert clean.decade < 1.3 * DECADE < marked.decade and min(marked.passed) > 2
