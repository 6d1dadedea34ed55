import pytest

from fvdevice.access.enrolment import check_samples, next_sample_hint
from fvdevice.errors import Refused
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.sample import take_sample
from harness.enrolled import Enrolled
from harness.pictures import noisy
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


def test_the_scanner_asks_for_the_same_finger_in_a_new_pose():
    assert next_sample_hint([], sample(1)) is next_sample_hint([sample(1)], sample(1, 1)) is None
    assert next_sample_hint(three(1), sample(2)) == "different_finger"
    unmoved = take_sample(noisy(synthetic_finger(1, 1), 2))
    assert next_sample_hint(three(1), unmoved) == "change_pose"
