"""The `data` of each reply. They are plain dictionaries, as they come out of the JSON."""

from collections.abc import Mapping
from typing import Any, TypedDict

from fvdevice.api.messages import Outcome
from fvdevice.reasons import Fault, Flaw, HealthWarning, Hint, Trend, VerdictReason

Result = Mapping[str, object]  # any of the types below


class Nothing(TypedDict):
    """For a request that reports no progress, or has no result."""


class Wellbeing(TypedDict):
    """What a `health` message says."""

    ready: bool
    fault: Fault | None
    warnings: list[HealthWarning]
    site_stale_s: int | None


class DaemonStatus(Wellbeing):
    message: str | None  # the cause of `fault`, and its remedy
    faults: dict[Fault, str]  # likewise for every fault, since there can be two at once
    advice: dict[HealthWarning, str]  # likewise for those warnings that the daemon can explain
    fingers: int
    device: str
    door: str
    simulated: bool
    board_serial: str | None
    firmware: str | None
    wait_s: int


class Diagnosis(TypedDict):
    controls: dict[str, int]  # the camera's
    log: list[dict[str, Any]]  # the last scans' figures, and changes in the hardware's health


class ClockReading(TypedDict):
    run: str
    seq: int  # of the last message on the verdict socket
    at_ms: int


class WallClock(TypedDict):
    time: str  # ISO 8601, by the daemon's clock
    credible: bool
    message: str | None


class VerifyProgress(TypedDict):
    hint: VerdictReason | None


class Verified(TypedDict):
    outcome: Outcome
    reason: VerdictReason
    user: str | None


class EnrolProgress(TypedDict):
    taken: int
    needed: int
    hint: Hint | None


class Changed(TypedDict):
    user: str
    notes: list[str]  # what else the administrator should know, in sentences


class Enrolled(Changed):
    finger: str
    samples: int
    duress: bool
    new_person: bool
    name: str | None


class UserFinger(TypedDict):
    user: str
    finger: str


class Removed(Changed):
    finger: str | None
    also_removed: list[UserFinger]  # the person's fingers that were enrolled under other ids


class FingerDetails(TypedDict):
    duress: bool
    samples: int
    enrolled_at: float
    trend: Trend | None  # None until it has matched five times at this scanner
    added_samples: int  # by `matching.adapt`, at this scanner


class PersonDetails(TypedDict):
    user: str
    name: str | None
    enabled: bool
    last_day: str | None
    card: int | None
    fingers: dict[str, FingerDetails]
    flaws: list[Flaw]


class Updated(PersonDetails):
    notes: list[str]


class Users(TypedDict):
    users: list[PersonDetails]


class IdInUse(TypedDict):
    """What an id stands for now. Pass `version` to `enroll`, to enrol only while that holds."""

    user: str
    version: str
    person: PersonDetails | None
    removed: bool
    other_case: list[str]  # ids that differ from it only by letter case
