import pytest

from fvdevice.access.events import Seated
from fvdevice.capture.sensor_watch import SensorWatch
from tests.capture.test_placements import BASE, BOTH, OPEN, TIP, Hand


class Watched(Hand):
    def __init__(self):
        super().__init__(self._follow)
        self.watch = SensorWatch()
        self.hold(OPEN, 1)

    def _follow(self, news):
        self.watch.follow(self.sensors, self.placements.empty, self.now)
        if any(isinstance(event, Seated) for event in news):
            self.watch.seated()

    @property
    def verdict(self):
        fault = self.watch.fault(self.now)
        return fault and fault.reason, list(self.watch.advice())


@pytest.mark.parametrize(("state", "name"), [(BASE, "base"), (TIP, "tip"), (BOTH, "pair")])
def test_a_stuck_sensor_is_a_fault_within_a_minute_and_clears_by_itself(state, name):
    hand = Watched().hold(state, 39)
    assert hand.verdict == (None, [])
    assert hand.hold(state, 2).verdict == ("stuck_sensor", [])
    assert name in hand.watch.fault(hand.now).message
    assert hand.hold(OPEN, 0.1).hold(state, 1).verdict == ("stuck_sensor", [])
    assert hand.hold(OPEN, 0.2).verdict == (None, [])


def test_people_who_keep_trying_do_not_hide_a_stuck_sensor():
    hand = Watched()
    for _ in range(9):
        hand.hold(TIP, 3).hold(BOTH, 2)
    assert hand.verdict == ("stuck_sensor", [])


def test_a_sensor_that_never_closes_is_named_until_it_does():
    hand = Watched()
    for _ in range(4):
        assert hand.verdict == (None, [])
        hand.hold(BASE, 3).hold(OPEN, 2)
    assert hand.verdict == ("dead_sensor", ["dead_sensor"])
    assert "tip" in hand.watch.advice()["dead_sensor"]
    assert hand.hold(OPEN, 60).verdict == (None, ["dead_sensor"])
    assert hand.hold(BOTH, 0.01).verdict == (None, [])


def test_a_chattering_sensor_is_named_and_is_a_fault_if_it_blocks_the_scanner():
    hand = Watched()
    for cycle in range(520):
        hand.hold(TIP, 0.04).hold(OPEN, 0.04)
        if cycle == 40:
            assert hand.verdict == (None, ["chattering_sensor"])
    assert hand.verdict == ("chattering_sensor", ["chattering_sensor"])
    assert "tip sensor" in hand.watch.advice()["chattering_sensor"]
    assert hand.hold(OPEN, 1).verdict == (None, ["chattering_sensor"])
    assert hand.hold(OPEN, 10).verdict == (None, [])


@pytest.mark.parametrize(("saw_finger", "warnings"), [(True, []), (False, ["chattering_sensor"])])
def test_a_queue_of_bouncing_placements_is_chatter_only_if_there_are_no_fingers(
    saw_finger, warnings
):
    hand = Watched()
    for _ in range(30):
        for _ in range(6):
            hand.hold(BOTH, 0.02).hold(OPEN, 0.01)
        hand.hold(BOTH, 0.2).hold(OPEN, 0.25)
        hand.watch.scanned(saw_finger)
    assert hand.verdict == (None, warnings)
