"""The answer that `evaluate` opens with, on made-up scores."""

import numpy as np
import pytest

from fvdevice.access.threshold import LEAD, prior_threshold
from fvdevice.lab.door import FEWEST_FINGERS, USUAL, Target, judge, usual_threshold


def scores_of(count, true=0.7, false=0.2):
    fingers = np.arange(2 * count) // 2
    return np.where(fingers[:, None] == fingers, true, false), fingers


@pytest.mark.parametrize(
    ("count", "without_template", "answer"),
    [
        (2, 0, "too few pictures to tell"),
        (FEWEST_FINGERS - 1, 0, "too few pictures to tell"),
        (FEWEST_FINGERS, 0, "meets it"),
        (FEWEST_FINGERS, 2, "too few pictures to tell"),
        (400, 4, "meets it"),
        (400, 25, "misses it"),
        (4, 3, "misses it"),
    ],
)
def test_the_answer_is_no_surer_than_the_number_of_fingers_allows(count, without_template, answer):
    scores, fingers = scores_of(count)
    scores[: 2 * without_template : 2] = scores[:, : 2 * without_template : 2] = np.nan
    found = judge(scores, fingers, USUAL)
    assert (found.answer, found.refused, found.placements) == (
        answer,
        2 * without_template,
        2 * count,
    )


def test_one_stranger_who_gets_in_is_too_many():
    scores, fingers = scores_of(200)
    scores[0, 9] = scores[9, 0] = 0.6
    found = judge(scores, fingers, USUAL)
    assert (found.answer, found.strangers_admitted, found.people) == ("misses it", 2, 200)


@pytest.mark.parametrize("target", [Target(risk=1e-8), Target(people=100_000)])
def test_a_smaller_risk_or_more_people_ask_for_more(target):
    scores, fingers = scores_of(120, true=0.4)
    assert judge(scores, fingers, USUAL).answer == "meets it"
    assert judge(scores, fingers, target).answer == "misses it"


def test_the_threshold_follows_the_folders_own_strangers():
    assert usual_threshold(*scores_of(20)) == prior_threshold(1e-5, 40)
    assert usual_threshold(*scores_of(20, false=0.3)) == pytest.approx(0.3 + LEAD + 0.1)
