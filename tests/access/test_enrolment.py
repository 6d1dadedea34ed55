from dataclasses import replace

import numpy as np
import pytest

from fvdevice.access.enrolment import Taken, check_samples, take
from fvdevice.access.matcher import Match
from fvdevice.errors import Refused
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.sample import Sample, take_sample
from harness.enrolled import Enrolled
from harness.pictures import grey, noisy
from tests.access.samples import sample, three


@pytest.fixture
def matcher():
    return Enrolled().enrol("alice", three(1)).enrol("bob", three(2))


@pytest.mark.parametrize(
    ("user", "finger", "samples"),
    [("carol", "index", [(3, 0)]), ("carol", "index", [(3, 0)] * 3), ("alice", "index", [(1, 4)])],
)
def test_a_new_finger_enrols_and_an_old_one_may_be_renewed(matcher, user, finger, samples):
    assert check_samples(matcher, user, finger, [sample(*which) for which in samples]) is None


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        ([], "no_samples"),
        ([(3, 0), (3, 1), (4, 0)], "different_fingers"),
        ([(3, 0), (4, 0), (3, 1), (4, 1)], "different_fingers"),
        ([(3, 0, "dirt 8%"), (4, 0, "dirt 8%")], "clean_window"),
    ],
)
def test_enrolment_refuses_with_a_reason(matcher, samples, reason):
    with pytest.raises(Refused) as refusal:
        check_samples(matcher, "carol", "ring", [sample(*which) for which in samples])
    assert refusal.value.reason == reason


def test_dirt_is_not_taken_for_an_enrolled_finger():
    matcher = Enrolled().enrol("alice", three(1, "dirt 8%"))
    with pytest.raises(Refused, match="Clean it"):
        check_samples(matcher, "bob", "index", three(2, "dirt 8%"))


def placing(*samples):
    """The samples that are kept, by their place among these, and each placement's hint."""
    taken, hints = Taken(), []
    for each in samples:
        taken, hint = take(taken, each)
        hints.append(hint)
    return [samples.index(each) for each in taken.samples], hints


def test_the_scanner_asks_for_the_same_finger_in_a_new_pose():
    unmoved = take_sample(noisy(synthetic_finger(1, 1), 2))
    weak = replace(sample(1, 2), weakness="too_bright")
    assert placing(sample(1), sample(1, 1), sample(2), sample(2, 1), unmoved, weak) == (
        [0, 1],
        [None, None, "different_finger", "different_finger", "change_pose", "too_bright"],
    )


def test_a_wrong_first_sample_gives_way_to_two_that_agree():
    assert placing(sample(2), *three(1)) == ([1, 2, 3], [None, "different_finger", None, None])
    assert placing(sample(2), sample(3), *three(1))[0] == [2, 3, 4]
    assert placing(sample(1), sample(2), sample(1, 1), sample(2, 1))[0] == [0, 2]


@pytest.mark.parametrize("seed", range(3))
def test_whatever_enrols_of_overexposed_pictures_matches_afterwards(seed):
    outcomes = set()
    for gain in np.arange(1.5, 4, 0.25):
        taken = [take_sample(grey(gain * synthetic_finger(seed, n))) for n in range(3)]
        try:
            check_samples(Enrolled(), "al", "index", [s for s in taken if isinstance(s, Sample)])
        except Refused as refusal:
            outcomes.add(refusal.reason.replace("no_samples", "too_bright"))
        else:
            outcomes.add(Enrolled().enrol("al", taken).decide(sample(seed, 3)))
    assert outcomes == {Match("al", "index"), "too_bright"}
