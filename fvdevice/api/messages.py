"""What the daemon says: the messages that it publishes, and its replies."""

import time
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from fvdevice.reasons import Failure, Fault, HealthWarning, Hint, Refusal, VerdictReason

VERSION = 1
LIFE_MS = 2000
HEARTBEAT_S = 0.5

Outcome = Literal["match", "no_match", "retry", "locked_out", "fault"]
Show = Literal[
    "place",
    "push_further",
    "hold_still",
    "lift",
    "welcome",
    "refused",
    "try_again",
    "wait",
    "sample_taken",
    "sample_refused",
    "enrolled",
    "not_enrolled",
    "maintenance",
    "out_of_order",
]


def _known(words: object) -> Meta:
    """Lists this release's words in the schema. A reader takes any, as a later release may add."""
    choices = [{"enum": sorted(get_args(words))}, {"description": "From a later release"}]
    return Meta(extra_json_schema={"anyOf": choices})


def now_ms() -> int:
    """The clock of all expiries. Nobody can set it, and it runs on while the machine sleeps."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000


class Message(Struct, frozen=True, kw_only=True, tag_field="type"):
    """`run` is new at each start. `seq` counts a socket's messages. Times are the device's."""

    v: int
    device: str
    door: str
    simulated: bool
    run: str
    seq: int
    at_ms: int
    expires_ms: int


class Verdict(Message, frozen=True, kw_only=True, tag="verdict"):
    """The answer to one placement. Only a match names a user."""

    outcome: Outcome
    reason: Annotated[str, _known(VerdictReason)]
    user: str | None = None
    finger: str | None = None
    card: int | None = None
    duress: bool = False
    request: str | None = None


class Health(Message, frozen=True, kw_only=True, tag="health"):
    ready: bool
    fault: Annotated[str, _known(Fault)] | None = None
    warnings: tuple[Annotated[str, _known(HealthWarning)], ...] = ()
    site_stale_s: float | None = None


class Prompt(Message, frozen=True, kw_only=True, tag="prompt"):
    """All that a screen should show now. A duress finger gives the same as any other."""

    show: Show
    base: bool = False
    tip: bool = False
    placement: int = 0  # the last one that was answered
    hint: Annotated[str, _known(Hint)] | None = None  # with try_again and sample_refused
    name: str | None = None  # whom to welcome, or who is being enrolled
    wait_s: int = 0
    samples_taken: int = 0
    samples_needed: int = 0  # above 0 during an enrolment
    progress: float | None = None  # from 0 to 1, while it waits for a pulse
    finger: str | None = None  # the one that is being enrolled
    seconds_left: int = 0  # for the enrolment
    reason: Annotated[str, _known(Refusal)] | None = None  # with refused and not_enrolled


class Reply(Struct, frozen=True, tag_field="type"):
    id: str


class Working(Reply, frozen=True, tag="working"):
    """The request is not forgotten. Sent twice a second."""


class Progress(Reply, frozen=True, tag="progress"):
    data: Any  # of the type that the request declares


class Done(Reply, frozen=True, tag="done"):
    data: Any  # of the type that the request declares


class Failed(Reply, frozen=True, tag="failed"):
    status: Literal[1, 2, 3]  # as the command line's exit status
    reason: Annotated[str, _known(Failure)]
    message: str
