"""The matcher behind each kind of marked window, and on real fingers."""

import cv2
import numpy as np
import pytest

from fvdevice.access import matcher as module
from fvdevice.access.matcher import Match
from fvdevice.access.window import Cause
from fvdevice.lab.dataset import find_dataset
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.outline import finger_mask
from fvdevice.vein.pictures import read_picture
from fvdevice.vein.sample import Poor, Sample, take_sample
from harness.enrolled import Enrolled
from tests.access.samples import WINDOWS, sample


def let_in(window, people):
    matcher = Enrolled()
    for seed in range(people):
        matcher.enrol(str(seed), [sample(seed, 0, window)])
    probes = [sample(seed, 0, window) for seed in range(20, 32)]
    found = [matcher.decide(probe) for probe in probes if isinstance(probe, Sample)]
    return sum(isinstance(outcome, Match) for outcome in found)


@pytest.mark.parametrize("people", [1, 2, 8])
@pytest.mark.parametrize("window", WINDOWS)
def test_a_marked_window_lets_no_stranger_in(window, people):
    assert let_in(window, people) == 0


@pytest.mark.parametrize("window", ["dirt 8%", "smears 8%", "glare"])
def test_it_would_without_the_defence(window, monkeypatch):
    monkeypatch.setattr(module, "cause_of_match", lambda *_: Cause.FINGER)
    assert let_in(window, 1) > 6


def test_faint_veins_in_one_outline_are_not_taken_for_a_finger_that_lay_still():
    shape = synthetic_finger(1)
    inside, blank = finger_mask(shape), cv2.GaussianBlur(shape, (0, 0), 25)

    def lookalike(seed):
        veins = synthetic_finger(seed) / cv2.GaussianBlur(synthetic_finger(seed), (0, 0), 5)
        picture = np.where(inside, blank * np.clip(veins, 0.8, 1.2) ** 0.8, 10)
        return take_sample(WINDOWS["dirt 3%"](picture))

    matcher = Enrolled().enrol("alice", [lookalike(2)])
    found = {matcher.decide(lookalike(seed)) for seed in range(3, 9)}
    assert found <= {Poor("clean_window"), Poor("change_pose")}


def test_real_fingers_behind_a_clean_window_and_a_dirty_one(sdumla):
    dataset = find_dataset(sdumla).sample(180)
    pictures = [read_picture(sdumla / path) for path in dataset.paths]
    for window, least in ((np.asarray, 0.95), (WINDOWS["dirt 3%"], 0)):
        samples = [take_sample(window(picture)) for picture in pictures]
        matcher = Enrolled()
        for first in range(0, len(samples), 12):
            matcher.enrol(str(dataset.fingers[first]), samples[first : first + 3])
        found = zip(map(matcher.decide, samples), dataset.fingers, strict=True)
        right = [match.user == str(who) for match, who in found if isinstance(match, Match)]
        assert all(right) and len(right) >= least * matcher.gallery.samples * 2
        assert matcher.window_dirty == (least == 0)
