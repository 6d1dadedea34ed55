"""What a client may ask."""

from msgspec import Struct


class Request(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type", tag=True
):
    id: str = ""


class Maintenance(Request, frozen=True, kw_only=True):
    """A technician's task. Each sets its own tag, and the default and range of its deadline."""

    seconds: float = 60.0
