from functools import cache

import cv2
import numpy as np
import pytest

from fvdevice.access import matcher as module
from fvdevice.access.enrolment import check_enrolment, next_sample_hint
from fvdevice.access.matcher import CLEAN_SCANS, Match, NoMatch
from fvdevice.access.threshold import threshold
from fvdevice.access.window import Cause
from fvdevice.errors import Refused
from fvdevice.lab.dataset import find_dataset
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.outline import finger_mask
from fvdevice.vein.pictures import read_picture
from fvdevice.vein.sample import Poor, Sample, take_sample
from fvdevice.vein.template import score_matrix
from harness.enrolled import Enrolled
from harness.pictures import noisy, windows

WINDOWS = windows()
ALICE, UNKNOWN, DIRTY = Match("alice", "index"), NoMatch("unknown_finger"), Poor("clean_window")


@cache
def sample(seed, placement=0, window=None):
    picture = synthetic_finger(seed, placement)
    return take_sample(WINDOWS[window](picture) if window else picture)


def three(seed, window=None):
    return [sample(seed, placement, window) for placement in range(3)]


@pytest.fixture
def matcher():
    return Enrolled().enrol("alice", three(1)).enrol("bob", three(2))


def test_the_threshold_rises_with_the_gallery_and_with_caution():
    assert threshold(1e-5, 0) == threshold(1e-5, 1) < threshold(1e-5, 10)
    assert threshold(1e-6, 1) == pytest.approx(threshold(1e-5, 10))
    for risk in (0, 1, float("nan")):
        with pytest.raises(ValueError, match="risk"):
            threshold(risk, 1)


def test_strangers_pass_no_more_often_than_the_risk():
    templates = [sample(seed).template for seed in range(100, 220)]
    scores = score_matrix(templates, templates)[np.triu_indices(120, 1)]
    for risk in (1e-2, 1e-3):
        assert (scores >= threshold(risk, 1)).mean() <= risk


def test_identification_and_verification(matcher):
    assert matcher.decide(sample(1, 3)) == matcher.decide(sample(1, 3), "alice") == ALICE
    assert matcher.decide(sample(1, 3), "bob") == matcher.decide(sample(1, 3), "nobody") == UNKNOWN
    assert matcher.decide(sample(3)) == Enrolled().decide(sample(1)) == UNKNOWN
    assert not matcher.window_dirty


def test_a_finger_under_two_names_opens_for_neither(matcher):
    matcher.enrol("twin", three(1))
    for claimed in (None, "alice", "twin"):
        for placement in (0, 3):
            assert matcher.decide(sample(1, placement), claimed) == NoMatch("ambiguous")


def test_the_margin_is_over_the_next_person_not_the_next_finger(matcher):
    matcher.enrol("alice", three(1), finger="again")
    assert matcher.decide(sample(1, 3)).user == "alice"


def test_a_finger_removed_during_the_search_does_not_match(matcher):
    del matcher.stored["alice", "index"]
    assert matcher.decide(sample(1, 3)) == UNKNOWN


def test_a_picture_that_an_upgrade_left_without_a_code_is_passed_over(matcher):
    matcher.stored["alice", "index"].insert(0, b"gives no code")
    assert matcher.decide(sample(1, 3)) == ALICE


def test_a_finger_in_the_very_pose_of_its_only_sample_matches():
    matcher = Enrolled().enrol("alice", [sample(1)])
    assert matcher.decide(take_sample(noisy(synthetic_finger(1) * 0.8, 3))) == ALICE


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


@pytest.mark.parametrize("window", ["dirt 8%", "scratches 40%", "glare"])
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
    assert {matcher.decide(lookalike(seed)) for seed in range(3, 9)} <= {DIRTY, Poor("change_pose")}


def test_the_warning_comes_with_the_dirt_and_goes_with_it():
    matcher = Enrolled().enrol("alice", three(1, "dirt 3%")).enrol("bob", three(2, "dirt 3%"))
    assert matcher.decide(sample(1, 3, "dirt 3%")) == ALICE
    assert DIRTY in (matcher.decide(sample(seed, 0, "dirt 3%")) for seed in range(3, 13))
    for _ in range(CLEAN_SCANS):
        assert matcher.window_dirty
        assert matcher.decide(sample(1, 4)) == ALICE
    assert not matcher.window_dirty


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


@pytest.mark.parametrize(
    ("user", "finger", "samples"),
    [("carol", "index", [(3, 0)]), ("carol", "index", [(3, 0)] * 3), ("alice", "index", [(1, 4)])],
)
def test_a_new_finger_enrols_and_an_old_one_may_be_renewed(matcher, user, finger, samples):
    assert check_enrolment(matcher, user, finger, [sample(*which) for which in samples]) is None


@pytest.mark.parametrize(
    ("user", "samples", "reason"),
    [
        ("carol", [], "no_samples"),
        ("carol", [(3, 0), (3, 1), (4, 0)], "different_fingers"),
        ("carol", [(3, 0), (4, 0), (3, 1), (4, 1)], "different_fingers"),
        ("carol", [(1, 3)], "already_enrolled"),
        ("carol", [(1, 0)], "already_enrolled"),
        ("alice", [(1, 3)], "already_enrolled"),
        ("carol", [(3, 0, "dirt 8%"), (4, 0, "dirt 8%")], "clean_window"),
    ],
)
def test_enrolment_refuses_with_a_reason(matcher, user, samples, reason):
    with pytest.raises(Refused) as refusal:
        check_enrolment(matcher, user, "ring", [sample(*which) for which in samples])
    assert refusal.value.reason == reason


def test_dirt_is_not_taken_for_an_enrolled_finger():
    matcher = Enrolled().enrol("alice", three(1, "dirt 8%"))
    with pytest.raises(Refused, match="Clean it"):
        check_enrolment(matcher, "bob", "index", three(2, "dirt 8%"))


def test_the_scanner_asks_for_the_same_finger_in_a_new_pose():
    assert next_sample_hint([], sample(1)) is next_sample_hint([sample(1)], sample(1, 1)) is None
    assert next_sample_hint(three(1), sample(2)) == "different_finger"
    unmoved = take_sample(noisy(synthetic_finger(1, 1), 2))
    assert next_sample_hint(three(1), unmoved) == "change_pose"
