import math

from hypothesis import given
from hypothesis import strategies as st

from fvdevice.access.events import Position, Seated
from fvdevice.capture.placements import LIFT_S, Placements
from fvdevice.hardware.board import Sensors

OPEN, BASE, TIP, BOTH = (False, False), (True, False), (False, True), (True, True)


class Hand:
    """Holds the sensors in each state for a time, while the scanner looks every 5 ms."""

    def __init__(self, follow=None):
        self.placements, self.sensors, self.now, self.news = (
            Placements(),
            Sensors(*OPEN, 0),
            0.0,
            [],
        )
        self._also = follow or (lambda _: None)

    def hold(self, state, seconds, unseen_edges=0):
        edges = (state[0] != self.sensors.base) + (state[1] != self.sensors.tip) + unseen_edges
        self.sensors = Sensors(*state, self.sensors.changes + edges)
        for _ in range(round(seconds / 0.005)):
            self.now += 0.005
            news = self.placements.follow(self.sensors, self.now)
            self.news += news
            self._also(news)
        return self

    @property
    def seated(self):
        return [event.placement for event in self.news if isinstance(event, Seated)]


def test_one_sensor_is_no_placement_and_both_are():
    hand = Hand().hold(OPEN, 0.2).hold(BASE, 0.1)
    assert hand.seated == []
    assert hand.hold(BOTH, 0.1).news[:3] == [Position(*OPEN), Position(*BASE), Position(*BOTH)]
    assert hand.seated == [1]


def test_a_finger_that_was_there_first_or_only_rocked_is_no_new_placement():
    assert Hand().hold(BOTH, 1).hold(BASE, 1).hold(BOTH, 1).seated == []


def test_a_blink_is_no_lift_but_the_finger_may_have_been_swapped():
    hand = Hand().hold(OPEN, 0.2).hold(BOTH, 1).hold(OPEN, 0.1)
    assert hand.placements.rests_since() == math.inf
    hand.hold(BOTH, 1)
    assert 1.3 < hand.placements.rests_since() < 1.31
    assert 2.3 < hand.hold(BOTH, 1, unseen_edges=4).placements.rests_since() < 2.31
    assert (hand.seated, hand.news.count(Position(*OPEN))) == ([1], 1)


def test_while_one_sensor_stays_closed_the_finger_has_not_left():
    hand = Hand().hold(OPEN, 0.2).hold(BOTH, 1).hold(TIP, 1).hold(BOTH, 1, unseen_edges=0)
    assert hand.hold(BOTH, 1, unseen_edges=2).placements.rests_since() < 0.21


def test_edges_between_two_looks_at_an_open_pair_are_no_lift():
    hand = Hand().hold(OPEN, 0.2).hold(BOTH, 1)
    for _ in range(5):
        hand.hold(OPEN, 0.1, unseen_edges=4)
    assert hand.hold(BOTH, 1).seated == [1]


@given(
    st.lists(st.tuples(st.sampled_from([BASE, TIP, BOTH]), st.sampled_from([0, 0.01, 0.14, 0.2])))
)
def test_there_is_one_placement_for_each_real_lift(moves):
    hand, expected, lifted = Hand().hold(OPEN, 0.2), 0, True
    for state, open_s in moves:
        hand.hold(state, 0.02)
        if state == BOTH and lifted:
            expected, lifted = expected + 1, False
        if open_s:
            hand.hold(OPEN, open_s)
            lifted |= open_s > LIFT_S
    assert hand.seated == list(range(1, expected + 1))
