"""The state machine: a pure function from state, event and time to the next state and effects."""

from dataclasses import replace
from typing import assert_never, get_args

from fvdevice.access.events import (
    PULSE_S,
    HardwareDown,
    HardwareUp,
    Position,
    Pulsed,
    Scanned,
    Seated,
    SelfCheck,
)
from fvdevice.access.matcher import WEAK_SHARE
from fvdevice.access.state import (
    SAMPLES_NEEDED,
    Abort,
    Announce,
    Answer,
    Attempt,
    AuditForgery,
    Commit,
    Effect,
    Enrolling,
    Event,
    Finding,
    Job,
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
    Watch,
)
from fvdevice.api.messages import Show
from fvdevice.errors import Unavailable
from fvdevice.people.admission import Admitted, Denied
from fvdevice.reasons import Circumstance, Fault, Hint
from fvdevice.vein.sample import Poor, Sample

MAX_ATTEMPT_S = 14.0  # a scan gives a restless finger ten seconds
MAX_AGE_S = 3.0  # of a picture. After this long, its finger's owner may have walked away
OUTAGE_S = 10.0  # that an enrolment outlasts: a board takes about three to restart
_FORGED = ("not_live", "not_flesh")
_NOT_ALLOWED = ("disabled", "past_last_day", "clock_wrong", "bad_record")

Step = tuple[State, list[Effect]]


def step(state: State, event: Event, now: float) -> Step:
    state = replace(state, lockout=state.lockout.at(now))
    effects: list[Effect] = []
    if (
        isinstance(event, Scanned | Pulsed)
        and state.attempt
        and state.attempt.placement == event.placement
    ):
        state = replace(state, deadline=min(state.deadline, event.seen_at + MAX_AGE_S))
    if state.attempt and now > state.deadline:
        state, effects = _conclude(state, state.attempt, Poor("too_slow"), now)
    if not state.fault:
        state = replace(state, faulty_since=now)
    state, more = _react(state, event, now)
    state, stopped = _stop_for_fault(state, now)
    return state if state.attempt else replace(state, watch=None), effects + more + stopped


def _react(state: State, event: Event, now: float) -> Step:
    match event:
        case HardwareDown(reason):
            return replace(state, hardware_fault=reason, spent=True), []
        case SelfCheck(fault):
            return replace(state, self_check_fault=fault.reason if fault else None), []
        case PeopleFault(reason):
            return replace(state, people_fault=reason), []
        case HardwareUp():
            return replace(state, hardware_fault=None), []
        case JobEnded():
            return _end_job(state, event, now), []
        case Verifying() | Enrolling() | Maintaining():
            return _start_job(state, event, now)
        case Position(base, tip):
            spent = (base or tip) and (state.spent or isinstance(state.job, Maintaining))
            arriving = (base or tip) and not (state.base or state.tip)  # perhaps someone else
            answer = None if arriving else state.answer
            return replace(state, base=base, tip=tip, spent=spent, answer=answer), []
        case Seated():
            return _begin(state, event, now)
        case Scanned(placement, finding) | Judged(placement, finding):
            if state.attempt is None or state.attempt.placement != placement:
                forged = (
                    isinstance(finding, Poor) and finding.hint in _FORGED
                )  # it counts, though nobody waits for it now
                return replace(state, lockout=state.lockout.failed(now)) if forged else state, []
            if isinstance(finding, Sample):
                return replace(state, watch=Watch(finding)), [Judge(state.attempt, finding)]
            if isinstance(finding, Admitted) and state.demands_pulse:
                assert state.watch, "a sample comes before its judgement"
                if not state.watch.beats:
                    begun, deadline = replace(state.watch, since=now), now + PULSE_S + MAX_AGE_S
                    return replace(state, watch=begun, deadline=deadline), [TakePulse(placement)]
            return _conclude(state, state.attempt, finding, now, searched=isinstance(event, Judged))
        case Pulsed(placement, hint):
            attempt, watch = state.attempt, state.watch
            if not (attempt and attempt.placement == placement and watch and watch.since):
                return state, []
            if hint:
                return _conclude(state, attempt, Poor(hint), now, searched=True)
            # Judged afresh, since the person may have been removed in those seconds.
            return replace(state, watch=replace(watch, beats=True)), [Judge(attempt, watch.sample)]
        case Tick():
            return state, []
    assert_never(event)


def _stop_for_fault(state: State, now: float) -> Step:
    if state.fault is None:
        return state, []
    effects: list[Effect] = []
    if state.attempt and not isinstance(state.attempt.job, Enrolling):
        effects.append(Announce(state.attempt, "fault", state.fault))
    job, answer = state.job, state.answer
    if job and (fault := _fault_for(state, job)) and not _outlasts(state, job, now):
        effects.append(Abort(job.number, _out_of_order(fault)))
        state = _end_job(state, JobEnded(job.number, fault), now)
        answer = state.answer
    # Why an enrolment failed is to be read once the screen can show it.
    answer = replace(answer, at=now) if answer and answer.show == "not_enrolled" else None
    return replace(state, attempt=None, answer=answer), effects


def _outlasts(state: State, job: Job, now: float) -> bool:
    brief = not state.people_fault and now - state.faulty_since < OUTAGE_S
    return isinstance(job, Enrolling) and (brief or job.complete)


def _fault_for(state: State, job: Job) -> Fault | None:
    """A technician needs only the hardware, and is wanted most when something else is wrong."""
    return state.hardware_fault if isinstance(job, Maintaining) else state.fault


def _being_saved(job: Job | None) -> bool:
    return isinstance(job, Enrolling) and job.complete


def _out_of_order(fault: Fault) -> Unavailable:
    return Unavailable(fault, f"The scanner is out of order ({fault}). Run `fvdevice doctor`.")


def _start_job(state: State, job: Job, now: float) -> Step:
    if fault := _fault_for(state, job):
        return state, [Abort(job.number, _out_of_order(fault))]
    if state.job:
        busy = Unavailable("busy", "Another client is using the scanner. Try again shortly.")
        return state, [Abort(job.number, busy)]
    state = replace(state, job=job, answer=None)
    if isinstance(job, Maintaining):
        state, effects = _interrupt(state, now)
        return state, [*effects, Maintain(job.number)]
    if isinstance(job, Enrolling):
        return state, [_progress(job, None)]
    return state, [Tell(job.number, {"hint": None})]


def _end_job(state: State, ended: JobEnded, now: float) -> State:
    job = state.job
    if job is None or job.number != ended.number:
        return state
    if state.attempt and state.attempt.job:  # a finger that came for the job must not be identified
        state = replace(state, attempt=None)
    if isinstance(job, Enrolling):
        show: Show = "not_enrolled" if ended.failure else "enrolled"
        state = replace(state, answer=Answer(show, now, name=job.name, reason=ended.failure))
    return replace(state, job=None)


def _begin(state: State, seated: Seated, now: float) -> Step:
    state, effects = _interrupt(state, now)
    state, job = replace(state, spent=True, answer=None), state.job
    if isinstance(job, Maintaining) or _being_saved(job):
        return state, effects
    attempt = Attempt(seated.placement, seated.at, job)
    answered = replace(state, answered=seated.placement)
    if state.fault and isinstance(job, Enrolling):
        return state, effects
    if state.fault:
        return answered, [*effects, Announce(attempt, "fault", state.fault)]
    if state.lockout.wait_s(now) and not isinstance(job, Enrolling):
        return answered, [*effects, Announce(attempt, "locked_out", "too_many_failures")]
    state = replace(state, attempt=attempt, watch=None, deadline=seated.at + MAX_ATTEMPT_S)
    return state, [*effects, Scan(seated.placement)]


def _interrupt(state: State, now: float) -> Step:
    attempt = state.attempt
    return _conclude(state, attempt, Poor("hold_still"), now) if attempt else (state, [])


def _conclude(
    state: State, attempt: Attempt, finding: Finding, now: float, *, searched: bool = False
) -> Step:
    state = replace(state, attempt=None, answered=attempt.placement)
    if isinstance(attempt.job, Enrolling):
        assert isinstance(finding, Placed | Poor), "enrolment never searches for a person"
        return _enrol(state, attempt.job, finding, now)
    lockout = state.lockout
    match finding:
        case Admitted():
            answer, lockout = Answer("welcome", now, name=finding.name), lockout.cleared()
            verdict = Announce(attempt, "match", "recognised", finding)
        case Denied(reason):
            answer = Answer(
                "refused", now, reason="not_allowed" if reason in _NOT_ALLOWED else None
            )
            lockout = lockout.failed(now)
            verdict = Announce(attempt, "no_match", reason, finding)
        case Poor(hint):
            # Every try that luck could have turned into a match counts, a replayed video's too.
            if hint in get_args(Circumstance):
                lockout = lockout.excused(now, WEAK_SHARE * searched)
            elif searched or hint in _FORGED:
                lockout = lockout.failed(now)
            answer, verdict = Answer("try_again", now, hint), Announce(attempt, "retry", hint)
        case Placed():
            raise AssertionError("only an enrolment keeps a sample")
    return replace(state, answer=answer, lockout=lockout), [verdict]


def _enrol(state: State, job: Enrolling, finding: Placed | Poor, now: float) -> Step:
    if isinstance(finding, Placed):
        job = replace(job, taken=finding.taken)
    if finding.hint:
        answer = Answer("sample_refused", now, finding.hint)
        state, told = replace(state, job=job, answer=answer), _progress(job, finding.hint)
        if finding.hint in _FORGED:
            lockout = state.lockout.failed(now)
            return replace(state, lockout=lockout), [told, AuditForgery(finding.hint)]
        return state, [told]
    effects: list[Effect] = [_progress(job, None)]
    if job.complete:
        effects.append(Commit(job))
    return replace(state, job=job, answer=Answer("sample_taken", now)), effects


def _progress(job: Enrolling, hint: Hint | None) -> Tell:
    return Tell(job.number, {"taken": len(job.samples), "needed": SAMPLES_NEEDED, "hint": hint})
