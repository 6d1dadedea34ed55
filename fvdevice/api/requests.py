"""What a client may ask, which roles may ask it, and what it is told in return."""

from datetime import date
from typing import Annotated, ClassVar, Generic, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from fvdevice.api import results
from fvdevice.api.keys import ROLES, Role
from fvdevice.api.names import clean_finger, clean_name
from fvdevice.api.results import Nothing
from fvdevice.config import Tip
from fvdevice.errors import BadInput

# ZeroMQ sets aside room for a whole frame before it knows who sends it, so frames are kept small.
MAX_FRAME_BYTES = 64 * 2**10
MAX_REQUEST_BYTES = 64 * 2**20  # for an admin, who may send pictures
MAX_PLAIN_REQUEST_BYTES = 4096  # for everyone else
REQUESTS_PER_S = 200  # for each key
MAX_IMAGES = 6
MAX_IMAGES_BYTES = 48_000_000  # what fits in a request as Base64

Why = Annotated[str, Meta(max_length=500)]
P = TypeVar("P")
R = TypeVar("R")


class Request(
    Struct, Generic[P, R], frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type"
):
    """`P` is the type of its progress, and `R` that of its result.

    `id` is the client's to choose. Replies repeat it, and so does a verification's verdict.
    """

    roles: ClassVar[tuple[Role, ...]] = ("admin",)
    is_change: ClassVar[bool] = False
    id: Annotated[str, Meta(max_length=64)] = ""

    def __post_init__(self) -> None:
        for field, clean in ("user", clean_name), ("name", clean_name), ("finger", clean_finger):
            if isinstance(value := getattr(self, field, None), str):
                structs.force_setattr(self, field, clean(value))


class Status(Request[Nothing, results.DaemonStatus], frozen=True, tag="status"):
    roles = ROLES


class Diagnose(Request[Nothing, results.Diagnosis], frozen=True, tag="diagnose"):
    """Asks for what a support bundle holds of the daemon. It names nobody."""

    roles = ("technician", "admin")


class Clock(Request[Nothing, results.ClockReading], frozen=True, tag="clock"):
    """Asks for the device's monotonic time, which the door's rule needs."""

    roles = ROLES


class Cancel(Request[Nothing, Nothing], frozen=True, tag="cancel"):
    """Calls off what was asked on this connection, whose own reply then says how it ended."""

    roles = ROLES


class Verify(Request[results.VerifyProgress, results.Verified], frozen=True, tag="verify"):
    """Compares the next placement with one user only."""

    roles = ("door", "admin")
    user: str
    seconds: Annotated[float, Meta(gt=0, le=60)] = 15.0


class Enroll(Request[results.EnrolProgress, results.Enrolled], frozen=True, tag="enroll"):
    """Enrols a finger from `images`, the contents of picture files, or else at the scanner."""

    is_change = True
    user: str
    finger: str
    images: tuple[bytes, ...] = ()
    tip: Tip = "right"
    cropped: bool = False
    duress: bool = False
    replace: bool = False
    why: Why = ""
    seconds: Annotated[float, Meta(gt=0, le=600)] = 90.0
    image_names: tuple[Annotated[str, Meta(max_length=4096)], ...] = ()  # for messages
    revive: bool = True  # whether a person or finger that was removed may be enrolled anew
    version: Annotated[str, Meta(max_length=64)] | None = None  # from `look_up`

    def __post_init__(self) -> None:
        super().__post_init__()
        check_image_sizes([len(image) for image in self.images])


class LookUp(Request[Nothing, results.IdInUse], frozen=True, tag="look_up"):
    """Asks whose an id is, before enrolling under it."""

    user: str


class ListUsers(Request[Nothing, results.Users], frozen=True, tag="list_users"):
    pass


class RemoveUser(Request[Nothing, results.Removed], frozen=True, tag="remove_user"):
    """Removes one finger, or else the whole person."""

    is_change = True
    user: str
    finger: str | None = None
    why: Why = ""


class UpdateUser(Request[Nothing, results.Updated], frozen=True, tag="update_user"):
    """Sets the fields that are given. Null clears one."""

    is_change = True
    user: str
    name: str | UnsetType | None = UNSET
    enabled: bool | UnsetType = UNSET
    last_day: date | UnsetType | None = UNSET
    card: Annotated[int, Meta(ge=0, le=2**53 - 1)] | UnsetType | None = UNSET
    why: Why = ""


class ReadWallClock(Request[Nothing, results.WallClock], frozen=True, tag="read_wall_clock"):
    """Asks for the date and time, and whether the daemon believes them."""

    roles = ("technician", "admin")


class ConfirmWallClock(Request[Nothing, results.WallClock], frozen=True, tag="confirm_wall_clock"):
    """Vouches that the date and time are right, whatever the scanner has seen before."""

    is_change = True
    why: Why = ""


AdminRequest = (
    Enroll | LookUp | ListUsers | RemoveUser | UpdateUser | ReadWallClock | ConfirmWallClock
)


class Maintenance(Request[P, R], frozen=True, kw_only=True):
    """A technician's task. Each sets its own tag, and the default and range of its deadline."""

    roles = ("technician", "admin")
    seconds: float = 60.0


def check_image_sizes(sizes_bytes: list[int]) -> None:
    if len(sizes_bytes) > MAX_IMAGES or sum(sizes_bytes) > MAX_IMAGES_BYTES:
        raise BadInput(
            "too_large",
            f"A finger takes at most {MAX_IMAGES} pictures, of {MAX_IMAGES_BYTES // 10**6} MB "
            "in all. Three of 640 x 480 are plenty.",
        )
