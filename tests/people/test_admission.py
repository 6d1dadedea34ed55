from datetime import date, timedelta
from itertools import product

import pytest
from msgspec import UNSET

from fvdevice.people.admission import Admitted, Denied, Today, admit
from fvdevice.people.records import DamagedEntry, Entry, Finger, Person

DAY = date(2030, 6, 15)
YESTERDAY, TOMORROW = DAY - timedelta(1), DAY + timedelta(1)
TODAY, DOUBTED = Today(DAY, credible=True), Today(DAY, credible=False)
FINGERS = {"index": Finger(False, 3, 0.0), "ring": Finger(True, 3, 0.0)}
ALICE = Admitted("alice", "index", "alice")


def alice(**fields):
    return Entry("alice").then(Person("alice", fingers=FINGERS, **fields))


def present(entry, today=TODAY, finger="index"):
    return admit(entry, finger, entry.version, today)


def test_an_admission_carries_the_name_and_the_card():
    assert present(alice(name="Alice A.", card=7)) == Admitted("alice", "index", "Alice A.", 7)


def test_someone_without_a_name_is_greeted_by_their_id():
    assert present(alice()) == ALICE


def test_a_duress_finger_is_admitted_and_flagged():
    assert present(alice(), finger="ring") == Admitted("alice", "ring", "alice", duress=True)


@pytest.mark.parametrize("entry", [Entry("alice"), alice().then(None)])
def test_someone_removed_or_never_enrolled_is_a_stranger(entry):
    assert present(entry) == Denied("unknown_finger", user=None)


def test_a_match_against_an_earlier_version_of_the_person_does_not_count():
    matched = alice()
    changed = matched.then(matched.person)
    assert admit(changed, "index", matched.version, TODAY) == Denied("unknown_finger")


def test_someone_disabled_stays_out():
    assert present(alice(enabled=False)) == Denied("disabled", "alice")


def test_the_last_day_is_the_last_on_which_someone_gets_in():
    assert present(alice(last_day=TOMORROW)) == present(alice(last_day=DAY)) == ALICE
    assert present(alice(last_day=YESTERDAY)) == Denied("past_last_day", "alice")


def test_a_doubted_clock_keeps_out_only_those_with_a_last_day():
    assert present(alice(last_day=TOMORROW), DOUBTED) == Denied("clock_wrong", "alice")
    assert present(alice(), DOUBTED) == ALICE


def test_a_last_day_known_to_have_passed_is_not_blamed_on_the_clock():
    assert present(alice(last_day=YESTERDAY), DOUBTED) == Denied("past_last_day", "alice")


@pytest.mark.parametrize("entry", [DamagedEntry("alice"), alice(unknown_fields=b"later")])
def test_a_record_that_cannot_be_read_in_full_admits_nobody(entry):
    assert present(entry) == Denied("bad_record", "alice")


def test_no_combination_of_objections_cancels_out():
    for enabled, last_day, unknown, today in product(
        (True, False), (None, YESTERDAY, DAY), (UNSET, b"later"), (TODAY, DOUBTED)
    ):
        entry = alice(enabled=enabled, last_day=last_day, unknown_fields=unknown)
        in_date = last_day is None or (last_day, today) == (DAY, TODAY)
        assert (present(entry, today) == ALICE) == (enabled and in_date and unknown is UNSET)
