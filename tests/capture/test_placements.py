from hypothesis import given
from hypothesis import strategies as st

from fvdevice.access.events import Position, Seated
from fvdevice.capture.placements import Placements
from fvdevice.hardware.board import Sensors


def follow(*readings):
    placements = Placements()
    return [e for reading in readings for e in placements.follow(Sensors(*reading), 0.0)]


def test_one_sensor_is_no_placement_and_both_are():
    assert follow((False, False, 0), (True, False, 1), (True, True, 2)) == [
        Position(False, False),
        Position(True, False),
        Position(True, True),
        Seated(1, 0.0),
    ]


def test_a_finger_that_was_there_first_or_only_rocked_is_no_new_placement():
    assert Seated(1, 0.0) not in follow((True, True, 0), (True, False, 1), (True, True, 2))


def test_a_swap_between_two_looks_is_a_lift_and_a_new_placement():
    assert follow((False, False, 0), (True, True, 2), (True, True, 6))[-3:] == [
        Position(False, False),
        Position(True, True),
        Seated(2, 0.0),
    ]


@given(st.lists(st.lists(st.sampled_from([0, 1]), max_size=5), max_size=20))
def test_no_edge_leaves_a_placement_undisturbed(edges_between_looks):
    placements, closed, changes = Placements(), [False, False], 0
    placements.follow(Sensors(False, False, 0), 0.0)
    for edges in edges_between_looks:
        before = placements.undisturbed
        for sensor in edges:
            closed[sensor], changes = not closed[sensor], changes + 1
        placements.follow(Sensors(*closed, changes), 0.0)
        if before:
            assert (placements.undisturbed == before) == (not edges)
        assert all(closed) or placements.undisturbed is None
