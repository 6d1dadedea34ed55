"""The synthetic fingers must behave like real ones under the shipped recogniser."""

from itertools import product

import numpy as np

from fvdevice.access.threshold import prior_threshold
from fvdevice.config import DEFAULT_RISK
from fvdevice.lab.metrics import Trials
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.sample import Sample, take_sample
from fvdevice.vein.template import score_matrix


def test_a_seed_and_a_placement_fix_the_picture():
    frame = synthetic_finger(3, 1)
    assert (frame.shape, frame.dtype) == ((240, 320), np.uint8)
    assert np.array_equal(frame, synthetic_finger(3, 1))
    assert np.abs(frame - synthetic_finger(3, 2).astype(int)).mean() > 2


def test_placements_match_and_strangers_do_not():
    samples = [take_sample(synthetic_finger(*pair)) for pair in product(range(40), range(4))]
    assert all(isinstance(sample, Sample) for sample in samples)
    templates = [sample.template for sample in samples]
    trials = Trials.of_matrix(score_matrix(templates, templates), np.arange(160) // 4)
    assert trials.false.max() < prior_threshold(DEFAULT_RISK, 160) < trials.true.min()
