"""The values of the state machine: its state, what it is told, and what it orders."""

import math
from dataclasses import dataclass, field

from fvdevice.access import events
from fvdevice.access.enrolment import Taken
from fvdevice.access.lockout import Lockout
from fvdevice.api.messages import Outcome, Show
from fvdevice.api.results import EnrolProgress, VerifyProgress
from fvdevice.errors import Problem
from fvdevice.people.admission import Admitted, Denied
from fvdevice.reasons import Fault, Hint, Refusal, VerdictReason
from fvdevice.vein.sample import Poor, Sample

SAMPLES_NEEDED = 3


# A job is a client's claim on the scanner. There is at most one.


@dataclass(frozen=True)
class Verifying:
    number: int
    user: str
    request_id: str


@dataclass(frozen=True)
class Enrolling:
    number: int
    name: str  # as the screen shows it
    taken: Taken = field(default_factory=Taken)
    finger: str | None = None
    deadline: float = math.inf

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.taken.samples

    @property
    def complete(self) -> bool:
        return len(self.samples) == SAMPLES_NEEDED


@dataclass(frozen=True)
class Maintaining:
    number: int


Job = Verifying | Enrolling | Maintaining


@dataclass(frozen=True)
class Attempt:
    """A placement being scanned. It serves the job that was open when the finger came."""

    placement: int
    seated_at: float
    job: Verifying | Enrolling | None


@dataclass(frozen=True)
class Watch:
    """An attempt's sample, while the door waits to see that finger's pulse."""

    sample: Sample
    since: float | None = None  # once it has matched
    beats: bool = False


@dataclass(frozen=True)
class Answer:
    """What the person at the scanner was last told."""

    show: Show
    at: float
    hint: Hint | None = None
    name: str | None = None
    reason: Refusal | None = None


@dataclass(frozen=True)
class State:
    lockout: Lockout
    demands_pulse: bool = False
    hardware_fault: Fault | None = "starting"
    self_check_fault: Fault | None = None
    people_fault: Fault | None = None
    faulty_since: float = 0.0  # while there is a fault
    base: bool = False
    tip: bool = False
    spent: bool = True  # whatever lies on the scanner has to be lifted first
    job: Job | None = None
    attempt: Attempt | None = None
    deadline: float = 0.0  # the attempt's
    watch: Watch | None = None  # likewise
    answer: Answer | None = None
    answered: int = 0  # the last placement that got an answer

    @property
    def fault(self) -> Fault | None:
        return self.people_fault or self.hardware_fault or self.self_check_fault


# What a sample turned out to be.


@dataclass(frozen=True)
class Placed:
    """For an enrolment: its placements now, and why the last should be made again."""

    taken: Taken
    hint: Hint | None = None


Finding = Admitted | Denied | Poor | Placed


# Events, besides the scanner's.


@dataclass(frozen=True)
class Judged:
    placement: int
    finding: Finding


@dataclass(frozen=True)
class PeopleFault:
    """Why the record of people cannot be relied on, or None once it can again."""

    reason: Fault | None


@dataclass(frozen=True)
class JobEnded:
    number: int
    failure: Refusal | None = None


@dataclass(frozen=True)
class Tick:
    pass


Event = (
    events.HardwareUp
    | events.HardwareDown
    | events.SelfCheck
    | events.Position
    | events.Seated
    | events.Scanned
    | events.Pulsed
    | Judged
    | PeopleFault
    | Job
    | JobEnded
    | Tick
)


# Effects.


@dataclass(frozen=True)
class Scan:
    placement: int


@dataclass(frozen=True)
class TakePulse:
    placement: int


@dataclass(frozen=True)
class Judge:
    attempt: Attempt
    sample: Sample


@dataclass(frozen=True)
class Announce:
    """Audit a verdict, then publish it."""

    attempt: Attempt
    outcome: Outcome
    reason: VerdictReason
    finding: Admitted | Denied | None = None


@dataclass(frozen=True)
class AuditForgery:
    """For one that was shown to an enrolment, which makes no verdict."""

    reason: Hint


@dataclass(frozen=True)
class Tell:
    """Report progress to a job's owner."""

    number: int
    data: EnrolProgress | VerifyProgress


@dataclass(frozen=True)
class Commit:
    job: Enrolling


@dataclass(frozen=True)
class Maintain:
    number: int


@dataclass(frozen=True)
class Abort:
    number: int
    problem: Problem


Effect = Scan | TakePulse | Judge | Announce | AuditForgery | Tell | Commit | Maintain | Abort
