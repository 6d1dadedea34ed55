"""The state machine: a pure function from state, event and time to the next state and effects."""

from dataclasses import replace
from typing import assert_never

from fvdevice.access.events import HardwareDown, HardwareUp, Position, Scanned, Seated
from fvdevice.access.state import (
    SAMPLES_NEEDED,
    Abort,
    Announce,
    Answer,
    Attempt,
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
    Tell,
    Tick,
    Verifying,
)
from fvdevice.errors import Unavailable
from fvdevice.people.admission import Admitted, Denied
from fvdevice.reasons import Fault, Hint
from fvdevice.vein.sample import Poor, Sample

# A scan takes a fifth of a second. After this long, its finger's owner may have walked away.
MAX_ATTEMPT_S = 4.0

Step = tuple[State, list[Effect]]


def step(state: State, event: Event, now: float) -> Step:
    state = replace(state, lockout=state.lockout.at(now))
    effects: list[Effect] = []
    if state.attempt and now - state.attempt.seated_at > MAX_ATTEMPT_S:
        state, effects = _conclude(state, state.attempt, Poor("too_slow"), now)
    state, more = _react(state, event, now)
    return state, effects + more


def _react(state: State, event: Event, now: float) -> Step:
    match event:
        case HardwareDown(reason):
            return _stop_for_fault(replace(state, hardware_fault=reason, spent=True))
        case PeopleFault(reason):
            return _stop_for_fault(replace(state, people_fault=reason))
        case HardwareUp():
            return replace(state, hardware_fault=None), []
        case JobEnded():
            return _end_job(state, event, now), []
        case Verifying() | Enrolling() | Maintaining():
            return _start_job(state, event, now)
        case Position(base, tip):
            spent = (base or tip) and (state.spent or isinstance(state.job, Maintaining))
            return replace(state, base=base, tip=tip, spent=spent), []
        case Seated():
            return _begin(state, event, now)
        case Scanned(placement, finding) | Judged(placement, finding):
            if state.attempt is None or state.attempt.placement != placement:
                return state, []
            if isinstance(finding, Sample):
                return state, [Judge(state.attempt, finding)]
            return _conclude(state, state.attempt, finding, now, searched=isinstance(event, Judged))
        case Tick():
            return state, []
    assert_never(event)


def _stop_for_fault(state: State) -> Step:
    if state.fault is None:
        return state, []
    effects: list[Effect] = []
    if state.attempt and not isinstance(state.attempt.job, Enrolling):
        effects.append(Announce(state.attempt, "fault", state.fault))
    job = state.job
    if job and (fault := _fault_for(state, job)):
        if not _being_saved(job):
            effects.append(Abort(job.number, _out_of_order(fault)))
        job = None
    return replace(state, job=job, attempt=None, answer=None), effects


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
        show = Answer("enrolled" if ended.succeeded else "not_enrolled", now, name=job.user)
        state = replace(state, answer=show)
    return replace(state, job=None)


def _begin(state: State, seated: Seated, now: float) -> Step:
    state, effects = _interrupt(state, now)
    state, job = replace(state, spent=True, answer=None), state.job
    if isinstance(job, Maintaining) or _being_saved(job):
        return state, effects
    attempt = Attempt(seated.placement, seated.at, job)
    answered = replace(state, answered=seated.placement)
    if state.fault:
        return answered, [*effects, Announce(attempt, "fault", state.fault)]
    if state.lockout.wait_s(now) and not isinstance(job, Enrolling):
        return answered, [*effects, Announce(attempt, "locked_out", "too_many_failures")]
    return replace(state, attempt=attempt), [*effects, Scan(seated.placement)]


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
            answer, lockout = Answer("refused", now), lockout.failed(now)
            verdict = Announce(attempt, "no_match", reason, finding)
        case Poor(hint):
            # Every try that luck could have turned into a match counts, a replayed video's too.
            lockout = lockout.failed(now) if searched or hint == "not_live" else lockout
            answer, verdict = Answer("try_again", now, hint), Announce(attempt, "retry", hint)
        case Placed():
            raise AssertionError("only an enrolment keeps a sample")
    return replace(state, answer=answer, lockout=lockout), [verdict]


def _enrol(state: State, job: Enrolling, finding: Placed | Poor, now: float) -> Step:
    if isinstance(finding, Placed):
        job = replace(job, taken=finding.taken)
    if finding.hint:
        answer = Answer("sample_refused", now, finding.hint)
        return replace(state, job=job, answer=answer), [_progress(job, finding.hint)]
    effects: list[Effect] = [_progress(job, None)]
    if job.complete:
        effects.append(Commit(job))
    return replace(state, job=job, answer=Answer("sample_taken", now)), effects


def _progress(job: Enrolling, hint: Hint | None) -> Tell:
    return Tell(job.number, {"taken": len(job.samples), "needed": SAMPLES_NEEDED, "hint": hint})
