from collections import Counter
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fvdevice.access.enrolment import Taken
from fvdevice.access.events import (
    Complaint,
    HardwareDown,
    HardwareUp,
    Position,
    Pulsed,
    Scanned,
    Seated,
    SelfCheck,
)
from fvdevice.access.lockout import FORGET_AFTER_S, Lockout
from fvdevice.access.machine import step
from fvdevice.access.prompt import prompt
from fvdevice.access.state import (
    Abort,
    Announce,
    Answer,
    Attempt,
    AuditForgery,
    Commit,
    Enrolling,
    JobEnded,
    Judge,
    Judged,
    Maintain,
    Maintaining,
    PeopleFault,
    Placed,
    Scan,
    State,
    TakePulse,
    Tell,
    Tick,
    Verifying,
)
from fvdevice.config import LockoutConfig
from fvdevice.people.admission import Admitted, Denied
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.sample import Poor, take_sample

SAMPLE = take_sample(synthetic_finger(0))
ALICE = Admitted("alice", "right-index", "Alice")
STRANGER = Denied("unknown_finger")
CAMERA_GONE, STORE_FULL = HardwareDown("camera_missing", ""), PeopleFault("store_full")
VERIFY, ENROL, MAINTAIN = Verifying(1, "alice", "r"), Enrolling(1, "bob"), Maintaining(1)


class Machine:
    def __init__(self, **settings):
        self.state = State(Lockout(LockoutConfig()), **settings)
        self.now, self.placement = 100.0, 0
        self.feed(HardwareUp("1", "1"), Position(False, False))

    def feed(self, *events):
        effects = []
        for event in events:
            self.state, more = step(self.state, event, self.now)
            effects += more
        return effects

    def seat(self):
        self.placement += 1
        lift, place = Position(False, False), Position(True, True)
        return self.feed(lift, place, Seated(self.placement, self.now))

    def finish(self, finding):
        return self.feed(Scanned(self.placement, SAMPLE, self.now), Judged(self.placement, finding))

    def attempt(self, finding):
        return outcomes(self.seat() + self.finish(finding))

    def give_sample(self):
        self.seat()
        return self.feed(Judged(self.placement, one_more(self.state.job)))

    def lock_out(self):
        for _ in range(self.state.lockout.rules.free_failures):
            self.attempt(STRANGER)

    def shows(self):
        return prompt(self.state, self.now)["show"]


def one_more(job):
    return Placed(Taken((*job.samples, SAMPLE)))


def outcomes(effects):
    return [effect.outcome for effect in effects if isinstance(effect, Announce)]


def refusals(effects):
    return [(e.number, e.problem.reason) for e in effects if isinstance(e, Abort)]


def progress(taken, hint=None):
    return Tell(1, {"taken": taken, "needed": 3, "hint": hint})


def test_the_screen_follows_a_finger():
    machine = Machine()
    assert machine.shows() == "place"
    assert machine.feed(Position(True, False)) == []
    assert machine.shows() == "push_further"
    assert machine.seat() == [Scan(1)]
    assert machine.shows() == "hold_still"
    assert outcomes(machine.finish(ALICE)) == ["match"]
    assert machine.shows() == "welcome"
    machine.now += 10
    assert machine.shows() == "lift"
    machine.feed(Position(False, False))
    assert machine.shows() == "place"


@pytest.mark.parametrize(
    ("finding", "verdict", "answer"),
    [
        (ALICE, ("match", "recognised", ALICE), Answer("welcome", 101, name="Alice")),
        (STRANGER, ("no_match", "unknown_finger", STRANGER), Answer("refused", 101)),
        (Poor("change_pose"), ("retry", "change_pose"), Answer("try_again", 101, "change_pose")),
    ],
)
def test_a_sample_is_judged_and_then_door_and_person_are_told(finding, verdict, answer):
    machine, attempt = Machine(), Attempt(1, 100, None)
    machine.seat()
    machine.now += 1
    assert machine.feed(Scanned(1, SAMPLE, machine.now)) == [Judge(attempt, SAMPLE)]
    assert machine.feed(Judged(1, finding)) == [Announce(attempt, *verdict)]
    assert (machine.state.answer, machine.state.answered) == (answer, 1)
    assert machine.feed(Judged(1, ALICE)) == []


def test_a_sample_is_never_taken_for_a_verdict():
    machine = Machine()
    machine.seat()
    with pytest.raises(AssertionError, match="only an enrolment keeps a sample"):
        machine.feed(Judged(1, one_more(ENROL)))


def test_an_enrolment_never_gives_a_match():
    machine = Machine()
    machine.feed(ENROL)
    with pytest.raises(AssertionError, match="enrolment never searches for a person"):
        machine.attempt(ALICE)


def test_a_scan_may_take_fourteen_seconds_and_its_picture_be_three_old():
    machine = Machine()
    machine.seat()
    machine.now += 14
    assert outcomes(machine.feed(Scanned(1, SAMPLE, 111), Judged(1, ALICE))) == ["match"]


@pytest.mark.parametrize(
    ("scan_s", "age_s", "judge_s"), [(14.01, 0, 0), (4, 3.01, 0), (4, 1, 2.01)]
)
def test_a_scan_that_was_held_up_opens_nothing(scan_s, age_s, judge_s):
    machine = Machine()
    machine.seat()
    machine.now += scan_s
    effects = machine.feed(Scanned(1, SAMPLE, machine.now - age_s))
    machine.now += judge_s
    effects += machine.feed(Judged(1, ALICE))
    announced = [effect for effect in effects if isinstance(effect, Announce)]
    assert announced == [Announce(Attempt(1, 100, None), "retry", "too_slow")]
    assert (machine.shows(), machine.state.lockout.failures) == ("try_again", 0)


def test_an_old_picture_of_another_placement_does_not_hurry_this_one():
    machine = Machine()
    machine.seat()
    assert outcomes(machine.feed(Scanned(0, SAMPLE, 0)) + machine.finish(ALICE)) == ["match"]


def test_a_new_placement_ends_the_last_and_does_not_get_its_verdict():
    machine = Machine()
    machine.seat()
    assert machine.seat() == [Announce(Attempt(1, 100, None), "retry", "hold_still"), Scan(2)]
    assert machine.feed(Judged(1, ALICE)) == []
    assert (machine.state.answer, machine.state.lockout.failures) == (None, 0)


@pytest.mark.parametrize("sensors", [(True, True), (True, False), (False, True)])
def test_a_finger_must_leave_both_sensors_before_the_next_try(sensors):
    machine = Machine()
    machine.attempt(ALICE)
    machine.now += 10
    machine.feed(Position(*sensors))
    assert (machine.state.base, machine.state.tip, machine.shows()) == (*sensors, "lift")


@pytest.mark.parametrize(
    ("begin", "end"), [(CAMERA_GONE, HardwareUp("1", "1")), (MAINTAIN, JobEnded(1))]
)
def test_a_finger_that_came_during_an_outage_must_be_lifted(begin, end):
    machine = Machine()
    assert outcomes(machine.feed(begin, Position(True, True), end)) == []
    assert machine.shows() == "lift"


def test_a_verification_serves_the_next_finger():
    machine = Machine()
    machine.attempt(STRANGER)
    assert machine.feed(VERIFY) == [Tell(1, {"hint": None})]
    assert machine.state.answer is None
    machine.seat()
    assert machine.finish(ALICE)[-1].attempt.job == VERIFY


def test_an_enrolment_reports_each_placement_and_saves_three_good_ones():
    machine = Machine()
    assert machine.feed(ENROL) == [progress(0)]
    assert machine.give_sample() == [progress(1)]
    assert machine.state.answer == Answer("sample_taken", 100)
    machine.seat()
    assert machine.feed(Scanned(2, Poor("too_dark"), machine.now)) == [progress(1, "too_dark")]
    assert machine.state.answer == Answer("sample_refused", 100, "too_dark")
    assert machine.give_sample() == [progress(2)]
    assert machine.give_sample() == [progress(3), Commit(Enrolling(1, "bob", Taken((SAMPLE,) * 3)))]
    assert machine.seat() == []
    assert machine.state.lockout.failures == 0


@pytest.mark.parametrize("hint", ["not_live", "not_flesh"])
def test_a_forgery_that_is_shown_to_an_enrolment_is_audited_and_counts(hint):
    machine = Machine()
    machine.feed(ENROL)
    machine.seat()
    assert machine.feed(Scanned(1, Poor(hint), 100)) == [progress(0, hint), AuditForgery(hint)]
    assert machine.state.lockout.failures == 1


def test_a_placement_that_is_not_taken_is_still_remembered():
    machine, taken = Machine(), Taken((SAMPLE,), rival=SAMPLE)
    machine.feed(ENROL)
    machine.seat()
    told = machine.feed(Judged(1, Placed(taken, "different_finger")))
    assert (told, machine.state.job.taken) == ([progress(1, "different_finger")], taken)


@pytest.mark.parametrize(("failure", "show"), [(None, "enrolled"), ("timeout", "not_enrolled")])
def test_the_screen_says_how_an_enrolment_ended(failure, show):
    machine = Machine()
    machine.feed(ENROL)
    assert machine.feed(JobEnded(1, failure)) == []
    answer = Answer(show, 100, name="bob", reason=failure)
    assert (machine.state.job, machine.state.answer) == (None, answer)


def test_the_screen_says_which_finger_to_enrol_and_for_how_long():
    machine = Machine()
    machine.feed(Enrolling(1, "Bob Berg", finger="left-ring", deadline=189.5))
    shown = prompt(machine.state, machine.now)
    assert (shown["name"], shown["finger"], shown["seconds_left"]) == ("Bob Berg", "left-ring", 90)


@pytest.mark.parametrize("sensors", [(True, False), (False, True)])
def test_the_last_answer_goes_as_the_next_finger_comes(sensors):
    machine = Machine()
    machine.attempt(ALICE)
    machine.feed(Position(*sensors), Position(False, False), Position(False, False))
    assert machine.shows() == "welcome"
    machine.feed(Position(*sensors))
    assert (machine.shows(), prompt(machine.state, machine.now)["name"]) == ("push_further", None)


def test_a_finger_that_slips_back_during_its_scan_is_asked_to_push_further():
    machine = Machine()
    machine.seat()
    machine.feed(Position(True, False))
    assert machine.shows() == "push_further"


@pytest.mark.parametrize(
    ("denial", "told"),
    [
        *product(["disabled", "past_last_day", "clock_wrong", "bad_record"], ["not_allowed"]),
        *product(["unknown_finger", "ambiguous"], [None]),
    ],
)
def test_someone_who_is_not_allowed_is_not_asked_to_try_again(denial, told):
    machine = Machine()
    machine.attempt(Denied(denial))
    assert prompt(machine.state, machine.now)["reason"] == told


def test_the_end_of_another_job_changes_nothing():
    machine = Machine()
    machine.feed(JobEnded(2), ENROL, JobEnded(2))
    assert machine.state.job == ENROL


def test_a_finger_that_came_before_a_job_outlasts_it():
    machine = Machine()
    machine.seat()
    machine.feed(VERIFY, JobEnded(1))
    assert outcomes(machine.finish(ALICE)) == ["match"]


@pytest.mark.parametrize("fault", [CAMERA_GONE, STORE_FULL])
def test_a_fault_answers_the_scan_under_way_and_each_later_finger(fault):
    machine = Machine()
    machine.seat()
    assert machine.feed(fault) == [Announce(Attempt(1, 100, None), "fault", fault.reason)]
    assert machine.finish(ALICE) == []
    assert machine.seat() == [Announce(Attempt(2, 100, None), "fault", fault.reason)]
    assert machine.state.answered == 2


@pytest.mark.parametrize(
    ("fault", "mend"), [(CAMERA_GONE, HardwareUp("1", "1")), (STORE_FULL, PeopleFault(None))]
)
def test_once_a_fault_is_mended_the_scanner_starts_afresh(fault, mend):
    machine = Machine()
    machine.attempt(ALICE)
    assert machine.feed(fault, mend) == []
    assert (machine.state.fault, machine.shows()) == (None, "lift")
    assert machine.attempt(ALICE) == ["match"]


def test_news_that_the_store_is_sound_disturbs_no_scan():
    machine = Machine()
    machine.seat()
    assert outcomes(machine.feed(PeopleFault(None)) + machine.finish(ALICE)) == ["match"]


@pytest.mark.parametrize(
    ("job", "fault"),
    [*product([VERIFY, MAINTAIN], [CAMERA_GONE]), *product([VERIFY, ENROL], [STORE_FULL])],
)
def test_a_fault_ends_a_job_and_lets_none_begin(job, fault):
    machine = Machine()
    machine.feed(job)
    for event in (fault, job):
        (abort,) = machine.feed(event)
        assert refusals([abort]) == [(1, fault.reason)]
        assert "fvdevice doctor" in abort.problem.message
        assert machine.state.job is None


def test_an_enrolment_outlasts_a_brief_outage_with_its_samples():
    machine = Machine()
    machine.feed(ENROL)
    machine.give_sample()
    machine.now += 60
    assert machine.feed(CAMERA_GONE) + machine.seat() == []
    machine.now += 9.9
    assert machine.feed(Tick(), HardwareUp("1", "1")) == []
    assert machine.give_sample() == [progress(2)]


def test_a_long_outage_ends_an_enrolment_and_the_screen_says_so_afterwards():
    machine = Machine()
    machine.feed(ENROL, CAMERA_GONE)
    machine.now += 10
    assert refusals(machine.feed(Tick())) == [(1, "camera_missing")]
    machine.now += 600
    machine.feed(Tick(), HardwareUp("1", "1"))
    machine.now += 9
    assert machine.shows() == "not_enrolled"
    assert prompt(machine.state, machine.now)["reason"] == "camera_missing"
    machine.now += 1
    assert machine.shows() == "lift"


def test_a_failed_self_check_shuts_the_door_and_lets_a_technician_work():
    machine = Machine()
    machine.feed(SelfCheck(Complaint("frozen_camera", "")))
    assert machine.shows() == "out_of_order"
    assert machine.seat() == [Announce(Attempt(1, 100, None), "fault", "frozen_camera")]
    assert machine.feed(MAINTAIN, JobEnded(1), SelfCheck()) == [Maintain(1)]
    assert machine.attempt(ALICE) == ["match"]


def test_a_fault_during_an_enrolment_gives_no_verdict():
    machine = Machine()
    machine.feed(ENROL)
    machine.seat()
    assert outcomes(machine.feed(CAMERA_GONE)) == []


def test_an_enrolment_that_is_being_saved_is_not_called_off_by_a_fault():
    machine = Machine()
    machine.feed(ENROL)
    for _ in range(3):
        machine.give_sample()
    assert machine.feed(STORE_FULL) == []
    assert machine.state.job.complete


@pytest.mark.parametrize("events", [(STORE_FULL, MAINTAIN), (MAINTAIN, STORE_FULL)])
def test_a_technician_works_through_a_fault_of_the_store(events):
    machine = Machine()
    assert machine.feed(*events) == [Maintain(1)]
    assert machine.state.job == MAINTAIN
    assert refusals(machine.feed(CAMERA_GONE)) == [(1, "camera_missing")]


def test_no_finger_is_scanned_during_maintenance():
    machine = Machine()
    machine.feed(MAINTAIN)
    assert machine.seat() == []


def test_a_lockout_refuses_without_a_scan_even_for_a_verification():
    machine = Machine()
    machine.lock_out()
    machine.feed(VERIFY)
    assert machine.seat() == [Announce(Attempt(6, 100, VERIFY), "locked_out", "too_many_failures")]
    assert machine.state.answered == 6


def test_a_lockout_does_not_hold_up_an_enrolment():
    machine = Machine()
    machine.lock_out()
    machine.feed(ENROL)
    assert machine.give_sample() == [progress(1)]


def test_a_match_forgives_the_failures_before_it():
    machine = Machine()
    assert machine.attempt(STRANGER) + machine.attempt(ALICE) == ["no_match", "match"]
    assert machine.state.lockout.failures == 0


def test_a_finger_that_came_for_a_cancelled_enrolment_is_not_identified():
    machine = Machine()
    machine.feed(Enrolling(1, "bob"))
    machine.seat()
    machine.feed(JobEnded(1))
    assert machine.finish(ALICE) == []


def test_a_finger_that_came_before_an_enrolment_is_not_enrolled():
    machine = Machine()
    machine.seat()
    machine.feed(Enrolling(1, "bob"))
    assert outcomes(machine.finish(ALICE)) == ["match"]
    assert machine.state.job.samples == ()


def test_a_second_job_is_refused():
    machine = Machine()
    _, refusal = machine.feed(Enrolling(1, "bob"), Verifying(2, "alice", "r"))
    assert refusals([refusal]) == [(2, "busy")]
    assert "Try again" in refusal.problem.message


def test_waits_double_up_to_the_limit_and_pestering_does_not_lengthen_them():
    machine, waits = Machine(), []
    for _ in range(11):
        assert machine.attempt(STRANGER) == ["no_match"]
        waits.append(wait := machine.state.lockout.wait_s(machine.now))
        if wait:
            machine.now += wait - 0.5
            assert machine.attempt(ALICE) == ["locked_out"]
            machine.now += 0.5
    assert waits == [0, 0, 0, 0, 2, 4, 8, 16, 30, 30, 30]
    machine.now += FORGET_AFTER_S + 1
    machine.feed(Tick())
    assert machine.state.lockout.failures == 0


def test_every_try_with_a_chance_counts_as_a_failure_and_a_poor_picture_does_not():
    machine = Machine()
    for hint, failures in [("too_dark", 0), ("not_live", 1)]:
        machine.seat()
        assert outcomes(machine.feed(Scanned(machine.placement, Poor(hint), machine.now))) == [
            "retry"
        ]
        assert machine.state.lockout.failures == failures
    assert machine.attempt(Poor("clean_window")) == ["retry"]
    assert machine.state.lockout.failures == 2


@pytest.mark.parametrize("hint", ["sunlight", "flicker", "short_finger"])
def test_circumstances_make_nobody_wait_but_their_small_chances_add_up(hint):
    machine = Machine()
    machine.seat()
    machine.feed(Scanned(1, Poor(hint), machine.now))
    assert machine.state.lockout.lately == 0
    assert [machine.attempt(Poor(hint)) for _ in range(10)] == [["retry"]] * 10
    assert machine.state.lockout.failures == 0
    assert machine.state.lockout.lately == pytest.approx(0.01)


def test_a_failed_light_check_counts_even_when_its_placement_has_been_answered():
    machine = Machine()
    machine.seat()
    machine.seat()
    assert machine.feed(Scanned(1, Poor("too_dark"), 100), Scanned(1, Poor("not_live"), 100)) == []
    assert machine.state.lockout.failures == 1


def matched():
    machine = Machine(demands_pulse=True)
    machine.seat()
    assert machine.finish(ALICE)[1:] == [TakePulse(1)]
    return machine


def test_a_match_waits_for_a_pulse_and_is_then_judged_afresh():
    machine = matched()
    machine.now += 2.3
    assert (machine.shows(), prompt(machine.state, machine.now)["progress"]) == ("hold_still", 0.5)
    assert machine.feed(Pulsed(1, None, machine.now)) == [Judge(Attempt(1, 100, None), SAMPLE)]
    assert outcomes(machine.feed(Judged(1, ALICE))) == ["match"]
    machine.seat()
    assert "progress" not in prompt(machine.state, machine.now)
    assert machine.feed(Pulsed(2, None, machine.now)) == []
    assert machine.feed(Scanned(2, SAMPLE, machine.now), Pulsed(2, None, machine.now))[1:] == []
    assert machine.finish(ALICE)[1:] == [TakePulse(2)]
    assert machine.feed(Pulsed(1, None, machine.now)) == []


@pytest.mark.parametrize(
    ("hint", "shown"), [("no_pulse", "not_live"), ("hold_still", "hold_still")]
)
def test_a_match_without_a_pulse_is_a_failure(hint, shown):
    machine = matched()
    assert machine.feed(Pulsed(1, hint, 100)) == [Announce(Attempt(1, 100, None), "retry", hint)]
    assert (machine.state.lockout.failures, prompt(machine.state, 100)["hint"]) == (1, shown)


@pytest.mark.parametrize(
    ("after_s", "age_s", "outcome"), [(7.5, 3, "match"), (7.6, 0, "retry"), (4, 3.1, "retry")]
)
def test_a_pulse_that_was_held_up_opens_nothing(after_s, age_s, outcome):
    machine = matched()
    machine.now += after_s
    assert outcomes(machine.feed(Pulsed(1, None, machine.now - age_s), Judged(1, ALICE))) == [
        outcome
    ]


def test_a_print_counts_as_a_failure_and_the_screen_does_not_say_why():
    machine = Machine()
    machine.seat()
    machine.feed(Scanned(1, Poor("not_flesh"), 100))
    assert (machine.state.lockout.failures, prompt(machine.state, 100)["hint"]) == (1, "not_live")


def test_a_scan_that_maintenance_cuts_short_is_still_answered():
    machine = Machine()
    machine.seat()
    assert outcomes(machine.feed(MAINTAIN) + machine.finish(ALICE)) == ["retry"]
    assert machine.state.answer == Answer("try_again", 100, "hold_still")


MOVES = ["seat", "scan", "scan", "scan", "late", "poor", "wait", "down", "up", "up", "store"]
MOVES += ["mend", "mend", "enrol", "verify", "maintain", "end", "end"]


@settings(max_examples=500)
@given(st.lists(st.tuples(st.sampled_from(MOVES), st.booleans()), min_size=10, max_size=60))
def test_whatever_happens_a_placement_gives_at_most_one_verdict_and_no_wrong_match(moves):
    machine, verdicts, barred = Machine(), Counter(), set()
    for number, (move, known) in enumerate(moves, 1):
        before = machine.state
        if move in ("seat", "scan") and (move == "seat" or not before.attempt):
            effects = machine.seat()
            if before.fault or isinstance(before.job, Enrolling | Maintaining):
                barred.add(machine.placement)
        else:
            machine.now += 3 * (move == "wait")
            effects = machine.feed(
                {
                    "scan": Scanned(machine.placement, SAMPLE, machine.now),
                    "late": Judged(machine.placement - 1, ALICE),
                    "poor": Scanned(machine.placement, Poor("too_dark"), machine.now),
                    "wait": Tick(),
                    "down": HardwareDown("camera_missing", ""),
                    "up": HardwareUp("1", "1"),
                    "store": PeopleFault("store_full"),
                    "mend": PeopleFault(None),
                    "enrol": Enrolling(number, "bob"),
                    "verify": Verifying(number, "alice", "r"),
                    "maintain": Maintaining(number),
                    "end": JobEnded(before.job.number if before.job else 0),
                }[move]
            )
        if machine.state.fault or isinstance(machine.state.job, Maintaining):
            barred.add(machine.placement)
        for effect in effects:
            if isinstance(effect, Judge):
                enrolling = isinstance(effect.attempt.job, Enrolling)
                finding = one_more(machine.state.job) if enrolling else ALICE if known else STRANGER
                effects += machine.feed(Judged(effect.attempt.placement, finding))
            elif isinstance(effect, Commit):
                assert len(effect.job.samples) == 3
            elif isinstance(effect, Announce):
                verdicts[effect.attempt.placement] += 1
                if effect.outcome in ("match", "no_match"):
                    assert effect.attempt.placement == machine.placement
                    assert machine.placement not in barred
                    assert (effect.outcome == "match") == known
        assert set(verdicts.values()) <= {1}
