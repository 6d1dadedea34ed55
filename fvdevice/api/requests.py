"""What a client may ask, and which roles may ask it."""

from datetime import date
from typing import Annotated, ClassVar

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from fvdevice.api.keys import ROLES, Role
from fvdevice.api.names import clean_finger, clean_name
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


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type"):
    """`id` is the client's to choose. Replies repeat it, and so does a verification's verdict."""

    roles: ClassVar[tuple[Role, ...]] = ("admin",)
    id: Annotated[str, Meta(max_length=64)] = ""

    def __post_init__(self) -> None:
        for field, clean in ("user", clean_name), ("name", clean_name), ("finger", clean_finger):
            if isinstance(value := getattr(self, field, None), str):
                structs.force_setattr(self, field, clean(value))


class Status(Request, frozen=True, tag="status"):
    roles = ROLES


class Clock(Request, frozen=True, tag="clock"):
    """Asks for a `ClockReading`, which the door's rule needs."""

    roles = ROLES


class Verify(Request, frozen=True, tag="verify"):
    """Compares the next placement with one user only."""

    roles = ("door", "admin")
    user: str
    seconds: Annotated[float, Meta(gt=0, le=60)] = 15.0


class Enroll(Request, frozen=True, tag="enroll"):
    """Enrols a finger from `images`, the contents of picture files, or else at the scanner."""

    user: str
    finger: str
    images: tuple[bytes, ...] = ()
    tip: Tip = "right"
    cropped: bool = False
    duress: bool = False
    replace: bool = False
    why: Why = ""
    seconds: Annotated[float, Meta(gt=0, le=600)] = 90.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_image_sizes([len(image) for image in self.images])


class ListUsers(Request, frozen=True, tag="list_users"):
    pass


class RemoveUser(Request, frozen=True, tag="remove_user"):
    """Removes one finger, or else the whole person."""

    user: str
    finger: str | None = None
    why: Why = ""


class UpdateUser(Request, frozen=True, tag="update_user"):
    """Sets the fields that are given. Null clears one."""

    user: str
    name: str | UnsetType | None = UNSET
    enabled: bool | UnsetType = UNSET
    last_day: date | UnsetType | None = UNSET
    card: Annotated[int, Meta(ge=0, le=2**53 - 1)] | UnsetType | None = UNSET
    why: Why = ""


class Maintenance(Request, frozen=True, kw_only=True):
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
