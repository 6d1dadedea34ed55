"""What a hand can do at a simulated scanner. A real one refuses these."""

from typing import TypedDict

from fvdevice.api.requests import Request
from fvdevice.api.results import Nothing


class SimStatus(TypedDict):
    """The simulator, just after an action."""

    at: float  # time.monotonic() of the action
    levels: list[int]
    lamp: str
    faults: list[str]
    settings: dict[str, str | float]


class Place(Request[Nothing, SimStatus], frozen=True, tag="sim_place"):
    picture: bytes | None  # null is the calibration diffuser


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
