"""What the screen and the lamp show in each state."""

import math
from typing import Any

from fvdevice.access.events import PULSE_S
from fvdevice.access.state import SAMPLES_NEEDED, Answer, Enrolling, Maintaining, State
from fvdevice.api.messages import Show
from fvdevice.hardware.board import Lamp

ANSWER_STAYS_S, FAILURE_STAYS_S = 2.0, 10.0  # the second, for why an enrolment failed
_UNSAID = ("not_flesh", "no_pulse")  # a forger is not told which check to work on
_LAMPS = {
    "hold_still": Lamp.BUSY,
    **dict.fromkeys(("welcome", "sample_taken", "enrolled"), Lamp.GOOD),
    **dict.fromkeys(("refused", "try_again", "wait", "sample_refused", "not_enrolled"), Lamp.BAD),
}


def prompt(state: State, now: float) -> dict[str, Any]:
    """The fields of a `Prompt` message."""
    answer = _answer(state, now)
    fields: dict[str, Any] = {
        "show": answer.show,
        "hint": "not_live" if answer.hint in _UNSAID else answer.hint,
        "name": answer.name,
        "reason": answer.reason,
        "base": state.base,
        "tip": state.tip,
        "placement": state.answered,
        "wait_s": math.ceil(state.lockout.wait_s(now)),
    }
    if state.attempt and state.watch and state.watch.since is not None:
        fields["progress"] = min(math.floor(20 * (now - state.watch.since) / PULSE_S) / 20, 1)
    if isinstance(job := state.job, Enrolling):
        fields["name"] = answer.name or job.name
        fields["finger"] = job.finger
        fields["seconds_left"] = math.ceil(min(max(job.deadline - now, 0), 86_400))
        fields |= {"samples_taken": len(job.samples), "samples_needed": SAMPLES_NEEDED}
    return fields


def lamp(show: Show) -> Lamp:
    return _LAMPS.get(show, Lamp.OFF)


def _answer(state: State, now: float) -> Answer:
    if state.fault:
        return Answer("out_of_order", now)
    if isinstance(state.job, Maintaining):
        return Answer("maintenance", now)
    if state.attempt:
        return Answer("hold_still" if state.base == state.tip else "push_further", now)
    if answer := state.answer:
        stays_s = FAILURE_STAYS_S if answer.show == "not_enrolled" else ANSWER_STAYS_S
        if now - answer.at < stays_s:
            return answer
    if state.lockout.wait_s(now) and not isinstance(state.job, Enrolling):
        return Answer("wait", now)
    if state.spent:
        return Answer("lift", now)
    if state.base and state.tip:
        return Answer("hold_still", now)
    return Answer("push_further" if state.base or state.tip else "place", now)
