import numpy as np
import pytest

from fvdevice.access.threshold import threshold
from fvdevice.vein.template import score_matrix
from tests.access.samples import sample


@pytest.mark.parametrize(
    ("risk", "samples", "score"), [(1e-2, 1, 0.218), (1e-5, 1, 0.29), (1e-5, 100_000, 0.41)]
)
def test_the_threshold_follows_the_documented_formula(risk, samples, score):
    assert threshold(risk, samples) == pytest.approx(score)


def test_the_threshold_rises_with_the_gallery_and_with_caution():
    assert threshold(1e-5, 0) == threshold(1e-5, 1) < threshold(1e-5, 2)
    assert threshold(1e-6, 1) == pytest.approx(threshold(1e-5, 10))


@pytest.mark.parametrize("risk", [-1, 0, 1, float("nan")])
def test_a_risk_must_be_a_chance(risk):
    with pytest.raises(ValueError, match="risk"):
        threshold(risk, 1)


def test_strangers_pass_no_more_often_than_the_risk():
    templates = [sample(seed).template for seed in range(100, 220)]
    scores = score_matrix(templates, templates)[np.triu_indices(120, 1)]
    for risk in (1e-2, 1e-3):
        assert (scores >= threshold(risk, 1)).mean() <= risk
