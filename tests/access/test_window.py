"""Each limit of `cause_of_match`, on overlays whose measurements are given."""

from types import SimpleNamespace

import pytest

from fvdevice.access import window
from fvdevice.access.window import Cause, cause_of_match, shows_faint_marks, shows_marks

BAR, REFERENCE = 0.4, "reference"


@pytest.fixture(autouse=True)
def given_scores(monkeypatch):
    """A template is here a table of its scores against others."""
    monkeypatch.setattr(window, "compare", lambda scores, other: scores[other])


def overlay(shared=0.6, remaining=0.1, veins=0.0, shade=0.0, outline=0.0, cropped=False):
    return SimpleNamespace(
        shared=shared,
        remainder=lambda: {REFERENCE: remaining},
        vein_gap=lambda: veins,
        shade_gap=lambda: shade,
        outline_gap=lambda: outline,
        probe=SimpleNamespace(view=SimpleNamespace(cropped=cropped)),
    )


def cause(**measured):
    return cause_of_match(overlay(**measured), REFERENCE, BAR)


def test_pictures_that_do_not_overlap_share_no_marks():
    assert cause_of_match(None, REFERENCE, BAR) is Cause.FINGER
    assert not shows_marks(None)


def test_little_agreement_in_place_cannot_account_for_a_match():
    assert cause(shared=0.149) is Cause.FINGER
    assert cause(shared=0.15) is Cause.UNCLEAR


def test_veins_that_pass_without_what_stayed_in_place_are_the_finger():
    assert cause(veins=9, remaining=BAR) is Cause.FINGER
    assert cause(veins=9, remaining=BAR - 0.001) is Cause.UNCLEAR


def test_middling_agreement_in_place_proves_neither_finger_nor_window():
    assert cause(shared=0.269) is cause(shared=0.269, veins=9) is Cause.UNCLEAR
    assert cause(shared=0.27) is Cause.STILL_FINGER


@pytest.mark.parametrize(
    ("gap", "expected"),
    [
        (2.89, Cause.STILL_FINGER),
        (2.9, Cause.NEAR_FINGER),
        (4.29, Cause.NEAR_FINGER),
        (4.3, Cause.WINDOW),
    ],
)
def test_the_more_the_fingers_differ_the_more_it_is_the_window(gap, expected):
    assert cause(veins=gap) is expected


def test_a_finger_lay_nearly_still_only_if_most_of_it_agrees_in_place():
    assert cause(veins=3, shared=0.541) is Cause.NEAR_FINGER
    assert cause(veins=3, shared=0.54) is Cause.UNCLEAR


def test_the_window_is_blamed_only_if_what_remains_is_chance():
    assert cause(veins=9, remaining=0.249) is Cause.WINDOW
    assert cause(veins=9, remaining=0.25) is Cause.UNCLEAR


@pytest.mark.parametrize(
    ("measure", "still", "moved"), [("shade", 7.5, 7.7), ("outline", 3.1, 3.2)]
)
def test_shade_and_outline_add_to_the_difference_of_the_veins(measure, still, moved):
    assert cause(veins=1, **{measure: still}) is Cause.STILL_FINGER
    assert cause(veins=1, **{measure: moved}) is Cause.NEAR_FINGER


@pytest.mark.parametrize("outline", [0, 9])
def test_the_outline_of_a_crop_proves_nothing_so_its_veins_must_agree_better(outline):
    assert cause(cropped=True, outline=outline, veins=1.39) is Cause.STILL_FINGER
    assert cause(cropped=True, outline=outline, veins=1.41) is Cause.NEAR_FINGER


def test_marks_are_more_agreement_than_different_fingers_can_have():
    assert shows_marks(overlay(shared=0.271))
    assert not shows_marks(overlay(shared=0.27))


def test_faint_marks_must_show_against_several_fingers():
    assert shows_faint_marks([overlay(shared=0.181)] * 3)
    assert not shows_faint_marks([overlay(shared=0.179)] * 3)
    assert not shows_faint_marks([overlay(shared=0.26)] * 2 + [None])
