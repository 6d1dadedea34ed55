"""The properties of the decision, over every combination of evidence."""

from dataclasses import replace
from itertools import product

from fvdevice.access.evidence import Evidence, rule_on
from fvdevice.access.window import Cause

EVERY = [
    Evidence(*fields) for fields in product(*[(False, True)] * 4, (None, *Cause), (False, True))
]
MATCHES = [evidence for evidence in EVERY if rule_on(evidence) == "match"]


def rulings(**known):
    return {rule_on(replace(evidence, **known)) for evidence in EVERY}


def test_a_match_needs_the_threshold_and_nobody_else_near():
    assert {(match.passes, match.clear) for match in MATCHES} == {(True, True)}


def test_a_match_needs_pictures_that_show_the_finger_to_be_its_cause():
    causes = {match.cause for match in MATCHES}
    assert causes == {Cause.FINGER, Cause.STILL_FINGER, Cause.NEAR_FINGER}


def test_behind_a_marked_window_only_veins_that_match_without_the_marks_will_do():
    assert {match.cause for match in MATCHES if match.marked} == {Cause.FINGER}


def test_a_finger_that_lay_nearly_still_needs_a_control_picture():
    near = {"passes": True, "marked": False, "clear": True, "cause": Cause.NEAR_FINGER}
    assert rulings(**near, controlled=True) == {"match"}
    assert rulings(**near, controlled=False) == {"change_pose"}


def test_better_evidence_never_loses_a_match():
    for better in ({"marked": False}, {"controlled": True}, {"cause": Cause.FINGER}):
        assert {rule_on(replace(match, **better)) for match in MATCHES} == {"match"}


def test_a_clear_finger_always_matches():
    assert rulings(passes=True, clear=True, cause=Cause.FINGER) == {"match"}
    assert rulings(passes=True, clear=True, marked=False, cause=Cause.STILL_FINGER) == {"match"}


def test_under_the_threshold_nothing_is_said_about_the_candidate():
    assert rulings(passes=False, marked=False, weak=False) == {"unknown_finger"}
    assert rulings(passes=False, marked=False, weak=True) == {"weak"}
    assert rulings(passes=False, marked=True) == {"clean_window"}


def test_a_candidate_without_readable_pictures_is_a_bad_record():
    assert rulings(passes=True, cause=None) == {"bad_record"}


def test_a_window_that_is_in_the_way_is_named():
    assert rulings(passes=True, cause=Cause.WINDOW) == {"clean_window"}
    for cause in (Cause.STILL_FINGER, Cause.NEAR_FINGER, Cause.UNCLEAR):
        assert rulings(passes=True, marked=True, cause=cause) == {"clean_window"}
    assert rulings(passes=True, marked=True, clear=False, cause=Cause.FINGER) == {"clean_window"}


def test_behind_a_clean_window_a_second_person_makes_it_ambiguous():
    for cause in set(Cause) - {Cause.WINDOW}:
        assert rulings(passes=True, marked=False, clear=False, cause=cause) == {"ambiguous"}


def test_an_unclear_cause_asks_for_another_pose():
    assert rulings(passes=True, marked=False, clear=True, cause=Cause.UNCLEAR) == {"change_pose"}


def test_evidence_that_is_left_out_counts_against_a_match():
    assert rule_on(Evidence(False, False)) == "unknown_finger"
    assert rule_on(Evidence(True, False, clear=True)) == "bad_record"
    assert rule_on(Evidence(True, False, cause=Cause.FINGER)) == "ambiguous"
    assert rule_on(Evidence(True, False, clear=True, cause=Cause.NEAR_FINGER)) == "change_pose"
