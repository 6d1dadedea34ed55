from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from fvdevice.access.events import HardwareDown, HardwareUp, Position, Scanned, Seated
from fvdevice.access.lockout import FORGET_AFTER_S, Lockout
from fvdevice.access.machine import MAX_ATTEMPT_S, step
from fvdevice.access.prompt import prompt
from fvdevice.access.state import (
    Abort,
    Announce,
    Commit,
    Enrolling,
    JobEnded,
    Judge,
    Judged,
    Maintaining,
    PeopleFault,
    Scan,
    State,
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


class Machine:
    def __init__(self):
        self.state, self.now, self.placement = State(Lockout(LockoutConfig())), 0.0, 0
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
        return self.feed(Scanned(self.placement, SAMPLE), Judged(self.placement, finding))

    def attempt(self, finding):
        return outcomes(self.seat() + self.finish(finding))

    def shows(self):
        return prompt(self.state, self.now)["show"]


def outcomes(effects):
    return [effect.outcome for effect in effects if isinstance(effect, Announce)]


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


def test_a_scan_that_was_held_up_opens_nothing():
    machine = Machine()
    machine.seat()
    machine.now += MAX_ATTEMPT_S + 0.1
    assert outcomes(machine.finish(ALICE)) == ["retry"]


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
    assert (type(refusal), refusal.number, refusal.problem.reason) == (Abort, 2, "busy")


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
        assert outcomes(machine.feed(Scanned(machine.placement, Poor(hint)))) == ["retry"]
        assert machine.state.lockout.failures == failures
    assert machine.attempt(Poor("clean_window")) == ["retry"]
    assert machine.state.lockout.failures == 2


def test_a_scan_that_maintenance_cuts_short_is_still_answered():
    machine = Machine()
    machine.seat()
    assert outcomes(machine.feed(Maintaining(1)) + machine.finish(ALICE)) == ["retry"]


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
                    "scan": Scanned(machine.placement, SAMPLE),
                    "late": Judged(machine.placement - 1, ALICE),
                    "poor": Scanned(machine.placement, Poor("too_dark")),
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
                finding = SAMPLE if enrolling else ALICE if known else STRANGER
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
