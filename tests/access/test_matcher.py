from dataclasses import replace

import pytest

from fvdevice.access.matcher import Match
from fvdevice.access.threshold import BASE, DECADE, LEAD, prior_threshold
from fvdevice.people.admission import Denied
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.gallery import Candidate
from fvdevice.vein.overlay import Layer, Overlay
from fvdevice.vein.sample import Poor, take_sample, unpack
from fvdevice.vein.template import compare
from harness.enrolled import Enrolled
from harness.pictures import noisy
from tests.access.samples import WINDOWS, sample, three

ALICE, UNKNOWN, AMBIGUOUS = Match("alice", "index"), Denied("unknown_finger"), Denied("ambiguous")
DIRTY, CHANGE_POSE = Poor("clean_window"), Poor("change_pose")
DIRT = "dirt 8%"  # enough for any two fingers to pass as one
SLIGHTLY = 0.002  # twice the samples raise a threshold by 0.006


@pytest.fixture
def matcher():
    return Enrolled().enrol("alice", three(1)).enrol("bob", three(2))


def alice_alone(window=None):
    """Her placement 3 lies nearly as this one does."""
    return Enrolled().enrol("alice", [sample(1, 0, window)])


def risk_for(score, samples):
    """The risk at which that many samples have this score for their threshold."""
    return samples / 10 ** ((score - BASE) / DECADE)


def score_of(probe, enrolled):
    return compare(probe.template, enrolled.template)


def remaining_of(probe, enrolled):
    """The score without whatever the two pictures show in the same place."""
    overlay = Overlay.of(Layer.of(probe.view), unpack(enrolled.pack()[1])[0])
    return compare(overlay.remainder(), enrolled.template)


def report_scores(matcher, rest=None, **scores):
    """Has the search give these scores, by user."""
    search = matcher.gallery.search
    matcher.gallery.search = lambda *query: [
        replace(found, score=scores.get(found.user, rest)) for found in search(*query)
    ]


def damage(matcher, user, *places):
    for place in places:
        matcher.stored[user, "index"][place] = b"damaged"


def test_identification_and_verification(matcher):
    assert matcher.decide(sample(1, 3)) == matcher.decide(sample(1, 3), "alice") == ALICE
    assert matcher.decide(sample(1, 3), "bob") == matcher.decide(sample(1, 3), "nobody") == UNKNOWN
    assert matcher.decide(sample(3)) == Enrolled().decide(sample(1)) == UNKNOWN
    assert not matcher.window_dirty


def test_a_smaller_risk_demands_a_higher_score():
    score = score_of(sample(1, 3), sample(1, 1))
    for bar, expected in [(score - SLIGHTLY, ALICE), (score + SLIGHTLY, UNKNOWN)]:
        matcher = Enrolled(risk_for(bar, 1)).enrol("alice", [sample(1, 1)])
        assert matcher.decide(sample(1, 3)) == expected


def test_each_enrolled_sample_raises_the_threshold_but_a_claim_counts_only_the_users_own():
    probe = sample(1, 3)
    matcher = Enrolled(risk_for(score_of(probe, sample(1, 1)) - SLIGHTLY, 1))
    assert matcher.enrol("alice", [sample(1, 1)]).decide(probe) == ALICE
    matcher.enrol("bob", [sample(2)])
    assert (matcher.decide(probe), matcher.decide(probe, "alice")) == (UNKNOWN, ALICE)
    matcher.enrol("alice", [sample(3)], finger="ring")
    assert matcher.decide(probe, "alice") == UNKNOWN


def test_a_score_at_the_threshold_passes():
    matcher = alice_alone()
    report_scores(matcher, alice=prior_threshold(matcher.risk, 1))
    assert matcher.decide(sample(1, 3)) == ALICE


@pytest.mark.parametrize(("lead", "expected"), [(0.039, AMBIGUOUS), (0.041, ALICE)])
def test_a_match_must_lead_the_next_person_by_a_margin_though_they_do_not_pass(
    matcher, lead, expected
):
    score = prior_threshold(matcher.risk, matcher.gallery.samples) + 0.01
    report_scores(matcher, alice=score, bob=score - lead)
    assert matcher.decide(sample(1, 3)) == expected


def test_the_margin_is_over_the_next_person_not_the_next_finger(matcher):
    matcher.enrol("alice", three(1), finger="again")
    assert matcher.decide(sample(1, 3)).user == "alice"


def test_a_finger_under_two_names_opens_for_neither(matcher):
    matcher.enrol("twin", three(1))
    for claimed in (None, "alice", "twin"):
        for placement in (0, 3):
            assert matcher.decide(sample(1, placement), claimed) == AMBIGUOUS


@pytest.mark.parametrize("placement", [0, 2])
def test_a_second_name_counts_however_far_behind_it_is(placement):
    probe, good, worse = sample(1, 3), sample(1, 1), sample(1, placement)
    assert score_of(probe, good) - score_of(probe, worse) > 0.1
    matcher = Enrolled().enrol("alice", [good]).enrol("twin", [worse]).enrol("bob", [sample(2)])
    assert matcher.decide(probe) == matcher.decide(probe, "alice") == AMBIGUOUS


def test_a_second_name_counts_if_it_reaches_the_threshold_of_the_whole_gallery():
    probe, score = sample(1, 3), score_of(sample(1, 3), sample(1, 2))
    for bar, expected in [(score - SLIGHTLY, AMBIGUOUS), (score + SLIGHTLY, ALICE)]:
        matcher = Enrolled(risk_for(bar, 2))
        matcher.enrol("alice", [sample(1, 1)]).enrol("twin", [sample(1, 2)])
        assert matcher.decide(probe) == matcher.decide(probe, "alice") == expected


@pytest.mark.parametrize(("stranger", "placement"), [([21], 1), ([], 2)])
def test_a_second_name_counts_behind_a_dirty_window_too(stranger, placement):
    dirt = "dirt 8%"
    matcher = Enrolled().enrol("alice", [sample(1, 0, dirt)])
    matcher.enrol("stranger", [sample(seed, 0, dirt) for seed in stranger])
    matcher.enrol("twin", [sample(1, placement, None if stranger else dirt)])
    assert not isinstance(matcher.decide(sample(1, 3, dirt)), Match)


def test_ten_fingers_of_one_person_do_not_hide_a_second_name():
    matcher = Enrolled().enrol("twin", [sample(1, 2)])
    for finger in range(10):
        matcher.enrol("alice", [sample(1, 1)], finger=str(finger))
    assert matcher.decide(sample(1, 3)) == AMBIGUOUS


def test_a_second_name_whose_pictures_cannot_be_read_still_counts():
    matcher = Enrolled().enrol("alice", [sample(1, 1)]).enrol("twin", [sample(1, 2)])
    damage(matcher, "twin", 0)
    assert matcher.decide(sample(1, 3)) == AMBIGUOUS


def test_a_finger_whose_pictures_cannot_be_read_costs_only_its_owner(matcher):
    damage(matcher, "alice", 0, 1, 2)
    assert matcher.decide(sample(1, 3)) == Denied("bad_record", "alice")
    assert matcher.decide(sample(2, 3)) == Match("bob", "index")
    assert matcher.decide(sample(3)) == UNKNOWN


@pytest.mark.parametrize("kept", [0, 2])
def test_a_finger_whose_pictures_are_not_those_of_its_codes_does_not_match(matcher, kept):
    del matcher.stored["alice", "index"][kept:]
    assert matcher.decide(sample(1, 3)) == Denied("bad_record", "alice")


@pytest.mark.parametrize("places", [(0, 1), (0, 2), (1, 2)])
def test_one_readable_picture_is_enough(matcher, places):
    damage(matcher, "alice", *places)
    assert matcher.decide(sample(1, 3)) == ALICE


def test_a_finger_in_the_very_pose_of_its_only_sample_matches():
    assert alice_alone().decide(take_sample(noisy(synthetic_finger(1) * 0.8, 3))) == ALICE


def test_a_stranger_who_passes_by_the_dirt_is_told_to_clean_the_window():
    matcher = alice_alone(DIRT)
    assert matcher.decide(sample(2, 0, DIRT)) == DIRTY
    assert matcher.window_dirty


def test_so_is_one_who_does_not_pass():
    matcher = alice_alone(DIRT)
    matcher.risk = risk_for(0.9, 1)
    assert matcher.decide(sample(2, 0, DIRT)) == DIRTY
    assert matcher.window_dirty


def test_a_clean_picture_that_does_not_pass_cannot_vouch_for_a_dirty_one_that_does():
    matcher = Enrolled().enrol("alice", [sample(1), sample(1, 1, DIRT)])
    assert matcher.decide(sample(2, 0, DIRT)) == DIRTY


@pytest.mark.parametrize("window", [DIRT, "smears 8%"])
def test_someone_who_passes_only_by_the_dirt_is_no_second_name(window):
    probe, stranger = sample(1, 3, window), sample(4, 0, window)
    matcher = alice_alone(window).enrol("bob", [stranger])
    assert score_of(probe, stranger) > prior_threshold(matcher.risk, 2)
    assert matcher.decide(probe) == ALICE


def test_without_what_stayed_in_place_a_finger_need_only_pass_against_its_own_samples():
    probe, enrolled = sample(1, 3, DIRT), sample(1, 0, DIRT)
    matcher = Enrolled().enrol("alice", [enrolled] * 2).enrol("alice", three(3), finger="ring")
    remaining = remaining_of(probe, enrolled)
    for bar, expected in [(remaining - SLIGHTLY, ALICE), (remaining + SLIGHTLY, CHANGE_POSE)]:
        matcher.risk = risk_for(bar, 2)
        assert matcher.decide(probe) == expected


def test_behind_a_window_known_to_be_dirty_it_must_pass_against_the_whole_gallery():
    probe, matcher = sample(1, 3, DIRT), alice_alone(DIRT).enrol("bob", [sample(2, 0, DIRT)])
    remaining = remaining_of(probe, sample(1, 0, DIRT))
    for bar, expected in [(remaining - SLIGHTLY, ALICE), (remaining + SLIGHTLY, DIRTY)]:
        matcher.risk = risk_for(bar, 2)
        assert matcher.decide(probe) == expected


def test_behind_a_dirty_window_a_finger_in_an_enrolled_pose_needs_another_sample_to_pass():
    still = take_sample(noisy(WINDOWS[DIRT](synthetic_finger(1)), 2))
    matcher = alice_alone(DIRT).enrol("bob", [sample(2, 0, DIRT)])
    assert matcher.decide(still) == DIRTY
    matcher.enrol("alice", [sample(1, 0, DIRT), sample(1, 3, DIRT)])
    assert matcher.decide(still) == ALICE


def test_a_finger_that_lay_nearly_still_matches_if_a_readable_control_shows_no_marks():
    probe, matcher = sample(1, 3), alice_alone()
    matcher.risk = risk_for(remaining_of(probe, sample(1)) + SLIGHTLY, 1)
    assert matcher.decide(probe) == CHANGE_POSE
    assert matcher.enrol("bob", [sample(2)]).decide(probe) == ALICE
    damage(matcher, "bob", 0)
    assert matcher.decide(probe) == CHANGE_POSE


def test_a_lesser_sample_may_make_the_case_that_the_best_cannot():
    probe, best, lesser = sample(1, 3), sample(1, 0), sample(1, 2)
    bar = remaining_of(probe, best) + SLIGHTLY
    assert bar < score_of(probe, lesser) < score_of(probe, best)
    assert Enrolled(risk_for(bar, 2)).enrol("alice", [best, lesser]).decide(probe) == ALICE


def test_an_unreadable_control_is_passed_over_for_the_next():
    matcher = Enrolled().enrol("bob", [sample(2, 0, DIRT)]).enrol("carol", [sample(3, 0, DIRT)])
    bob, carol = Candidate("bob", "index", 0.5), Candidate("carol", "index", 0.4)
    damage(matcher, "bob", 0)
    assert not matcher.shows_marks(sample(1, 0, DIRT), [bob])
    assert matcher.shows_marks(sample(1, 0, DIRT), [bob, carol])
    assert not matcher.shows_marks(sample(1), [bob, carol])


def test_the_warning_comes_with_the_dirt_and_goes_after_five_clean_scans():
    matcher = alice_alone(DIRT).enrol("bob", [sample(2, 0, DIRT)])
    assert not matcher.window_dirty
    assert matcher.decide(sample(1, 3, DIRT)) == ALICE
    for _ in range(5):
        assert matcher.window_dirty
        assert matcher.decide(sample(3)) == UNKNOWN
    assert not matcher.window_dirty


def crowd(count, window=None, **options):
    matcher = Enrolled(**options).enrol("alice", [sample(1, 1)])
    for seed in range(30, 30 + count):
        matcher.enrol(str(seed), [sample(seed, 0, window)])
    return matcher


@pytest.mark.parametrize("decade", [DECADE, 0.03])
def test_a_match_must_stand_out_from_what_strangers_score(decade):
    bar = 0.3 + LEAD + 5 * decade
    for score, expected in [(bar + SLIGHTLY, ALICE), (bar - SLIGHTLY, UNKNOWN)]:
        matcher = crowd(8)
        matcher.decade = decade
        report_scores(matcher, 0.3, alice=score)
        found = matcher.decide(sample(1, 3))
        assert found == expected
        if found == ALICE:
            assert (found.bar, found.margin) == pytest.approx((bar, SLIGHTLY))


def test_ones_own_other_fingers_neither_count_as_strangers_nor_hide_them():
    matcher = crowd(8)
    for finger in range(9):
        matcher.enrol("alice", [sample(1, 1)], finger=str(finger))
    report_scores(matcher, 0.3, alice=0.6)
    assert matcher.decide(sample(1, 3)).bar == pytest.approx(0.3 + LEAD + 5 * DECADE)


def test_a_second_name_is_held_to_the_strangers_behind_it():
    bar = 0.3 + LEAD + 5 * DECADE
    for score, expected in [(bar + SLIGHTLY, AMBIGUOUS), (bar - SLIGHTLY, ALICE)]:
        matcher = crowd(8).enrol("twin", [sample(1, 2)])
        report_scores(matcher, 0.3, alice=0.9, twin=score)
        assert matcher.decide(sample(1, 3)) == expected


def test_a_smaller_share_of_the_risk_demands_a_higher_score():
    matcher = crowd(0, risk=risk_for(score_of(sample(1, 3), sample(1, 1)) - SLIGHTLY, 1))
    assert matcher.decide(sample(1, 3)) == ALICE
    assert matcher.decide(sample(1, 3), risk_share=0.5) == UNKNOWN


def test_a_weak_picture_that_misses_earns_the_same_hint_whoever_is_enrolled(matcher):
    def weak(seed):
        return replace(sample(seed, 3), weakness="too_dark")

    assert matcher.decide(weak(1)) == ALICE
    near_miss = Enrolled(risk_for(1.1, 3)).enrol("alice", three(1))
    for each, seed in (matcher, 3), (Enrolled(), 3), (near_miss, 1):
        assert each.decide(weak(seed)) == Poor("too_dark")


def test_a_weak_picture_must_match_better(matcher):
    weak = replace(sample(1, 3), weakness="too_dark")
    assert matcher.decide(weak).bar == pytest.approx(matcher.decide(sample(1, 3)).bar + 3 * DECADE)


def test_a_miss_behind_faint_dirt_earns_a_hint_and_one_behind_a_clean_window_does_not():
    faint = "dirt 3%"  # synthetic veins are strong
    assert crowd(4, faint).decide(sample(2, 0, faint)) == DIRTY
    assert crowd(4).decide(sample(2)) == UNKNOWN


def test_only_a_good_picture_behind_a_window_known_to_be_clean_is_spotless():
    probe, matcher = sample(1, 3), crowd(1)
    assert matcher.decide(probe).spotless
    assert not matcher.decide(replace(probe, weakness="too_dark")).spotless
    assert not crowd(0).decide(probe).spotless
    assert not matcher.decide(take_sample(noisy(synthetic_finger(1, 1), 1))).spotless
    matcher = alice_alone(DIRT).enrol("bob", [sample(2, 0, DIRT)])
    assert not matcher.decide(sample(1, 3, DIRT)).spotless
