"""What a hand can do at a simulated scanner. A real one refuses these."""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from fvdevice.api.requests import Request
from fvdevice.api.results import Nothing

Fake = Literal["paper", "film"]
MAX_TRACE, MOST_PERCENT = 18_000, 99
Percent = Annotated[float, Meta(ge=-MOST_PERCENT, le=MOST_PERCENT)]


class SimStatus(TypedDict):
    """The simulator, just after an action."""

    at: float  # time.monotonic() of the action
    levels: list[int]
    lamp: str
    faults: list[str]
    settings: dict[str, str | float]


class Place(Request[Nothing, SimStatus], frozen=True, tag="sim_place"):
    picture: bytes | None  # null is the calibration diffuser
    fake: Fake | None = None  # show it as a print
    pulse: Annotated[tuple[Percent, ...], Meta(max_length=MAX_TRACE)] = ()  # 30 a second, repeated


class Lift(Request[Nothing, SimStatus], frozen=True, tag="sim_lift"):
    pass


class Touch(Request[Nothing, SimStatus], frozen=True, tag="sim_touch"):
    base: bool
    tip: bool


class Set(Request[Nothing, SimStatus], frozen=True, tag="sim_set"):
    settings: dict[str, str | float]


class SetFault(Request[Nothing, SimStatus], frozen=True, tag="sim_fault"):
    fault: str
    on: bool
    part: str | None


class Look(Request[Nothing, SimStatus], frozen=True, tag="sim_status"):
    pass


SimAction = Place | Lift | Touch | Set | SetFault | Look
