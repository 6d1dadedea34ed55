"""What a door learns as it is used: trends, added samples, and caution."""

import re

import cv2
import numpy as np
import pytest

from fvdevice.api import requests as rq
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.store.store import Store
from harness.store import synthetic, unchecked
from harness.unit import NO_LOCKOUT, Unit, picture, wait_for
from harness.watching import Lines, audit

ADAPT = "matching: {adapt: true}"
LEVEL, ONE_WAY, OTHER_WAY = 0, 3, 2  # placements, by how they are rolled


def finger_of(unit, user):
    return unit.people()[user]["fingers"]["right-index"]


def enrol_rolled_one_way(unit, user, seed):
    unit.admin.request(rq.Enroll(user, "right-index", (picture(seed, ONE_WAY),)))


def kept(unit):
    with Store.of(unit.config) as store, store.usage() as usage:
        return usage.users_with("samples"), usage.users_with("margins")


@pytest.fixture
def adapting(tmp_path):
    with Unit(tmp_path, f"{NO_LOCKOUT}\n{ADAPT}") as unit:
        unit.start()
        enrol_rolled_one_way(unit, "al", 1)
        unit.enrol("bo", 2)
        assert unit.who(1, OTHER_WAY) == "al"
        wait_for(lambda: finger_of(unit, "al")["added_samples"] == 1)
        yield unit


def test_by_default_a_trend_is_kept_and_no_picture(unit):
    enrol_rolled_one_way(unit, "al", 1)
    unit.enrol("bo", 2)
    for _ in range(5):
        assert finger_of(unit, "al")["trend"] is None
        assert unit.who(1, OTHER_WAY) == "al"
    wait_for(lambda: finger_of(unit, "al")["trend"] == "steady")
    assert kept(unit) == (set(), {"al"})
    with Store.of(unit.config) as store, store.transaction() as transaction:
        transaction.usage.write("margins", transaction.entry("al"), "right-index", [0.01] * 5)
    assert finger_of(unit, "al")["trend"] == "weak"
    unit.admin.request(rq.UpdateUser("al", name="Al"))
    assert finger_of(unit, "al")["trend"] == "weak"
    unit.enrol("al", 1)
    assert (finger_of(unit, "al")["trend"], kept(unit)) == (None, (set(), set()))


def test_a_new_pose_is_added_once_and_outlasts_a_restart(adapting):
    assert adapting.who(1, OTHER_WAY) == adapting.who(1, ONE_WAY) == "al"
    adapting.stop()
    adapting.start()
    assert adapting.who(1, OTHER_WAY) == "al"
    details = finger_of(adapting, "al")
    assert (details["samples"], details["added_samples"]) == (1, 1)
    assert [event.user for event in audit(adapting, "adapt")] == ["al"]


def test_added_samples_go_with_their_person(adapting):
    adapting.admin.request(rq.RemoveUser("al"))
    assert (kept(adapting), adapting.who(1, OTHER_WAY)) == ((set(), set()), "unknown_finger")


def test_added_samples_are_deleted_when_the_setting_is_turned_off(adapting):
    adapting.stop()
    adapting.config_path.write_text(adapting.config_path.read_text().replace(ADAPT, ""))
    adapting.start()
    wait_for(lambda: not kept(adapting)[0])
    assert (adapting.who(1, OTHER_WAY), finger_of(adapting, "al")["added_samples"]) == ("al", 0)


def test_a_sample_that_a_stranger_got_added_would_bring_in_no_other(adapting):
    with Store.of(adapting.config) as store, store.transaction() as transaction:
        planted = [synthetic(7, ONE_WAY)[0]]
        transaction.usage.write("samples", transaction.entry("al"), "right-index", planted)
    adapting.stop()
    adapting.start()
    assert adapting.who(7, OTHER_WAY) == adapting.who(7, LEVEL) == "al"
    assert len(audit(adapting, "adapt")) == 1


def test_a_days_failures_raise_the_threshold_through_matches_and_restarts(tmp_path):
    with Unit(tmp_path, "lockout: {free_failures: 2}\nmatching: {risk: 0.01}") as unit:
        unit.start()
        unit.enrol("al", 1)
        for seed in range(10, 19):
            assert "many_failures" not in unit.status()["warnings"]
            assert (unit.who(seed), unit.who(1)) == ("unknown_finger", "al")
        unit.stop()
        assert "many_failures" in unit.start()["warnings"]
        assert unit.doctor()["daemon"]["reason"] == "many_failures"


def test_a_wrong_first_placement_does_not_doom_an_enrolment(unit):
    enrolment = Lines(unit, "enroll", "al", "--finger", "right-index")
    enrolment.next()
    for seed, placement, taken in (2, 0, 1), (1, 0, 1), (1, 1, 2), (1, 2, 3):
        unit.present(seed, placement)
        assert enrolment.next()["taken"] == taken
    assert enrolment.process.wait(30) == 0
    assert (unit.who(1), unit.who(2)) == ("al", "unknown_finger")


def test_the_doctor_says_what_risk_is_measured(unit):
    def said():
        checks = unit.cli("doctor").lines[0]["checks"]
        return next(check["message"] for check in checks if check["check"] == "risk")

    unit.enrol("al", 1)
    assert "None of that is measured" in said()
    with Store.of(unit.config) as store:
        store.copy([unchecked(str(n), synthetic(n)[:1], compared=True) for n in range(2, 101)])
    assert re.search("of 100 enrolled fingers.*Below 1 in 100 the risk is extrapolated", said())


def test_a_weak_picture_is_left_out_of_an_enrolment(unit):
    weak = cv2.imencode(".png", np.minimum(synthetic_finger(1, 1), 92))[1].tobytes()
    done = unit.admin.request(rq.Enroll("al", "right-index", (picture(1, 0), weak)))
    assert (done["samples"], "too_bright" in done["notes"][0]) == (1, True)


def test_a_new_sample_takes_the_place_of_the_oldest_of_three_added_ones(adapting):
    planted = synthetic(1, ONE_WAY)[:1] * 3
    with Store.of(adapting.config) as store:
        enrolled = store.read("al").samples
        with store.transaction() as transaction:
            transaction.usage.write("samples", transaction.entry("al"), "right-index", planted)
        adapting.stop()
        adapting.start()
        assert adapting.who(1, OTHER_WAY) == "al"
        wait_for(lambda: len(audit(adapting, "adapt")) == 2)
        with store.usage() as usage:
            *older, latest = usage.samples(store.entry("al"), "right-index")
        assert (older, latest in planted, store.read("al").samples) == (
            planted[:2],
            False,
            enrolled,
        )
