"""CURVE keys on disk: the device's, the clients', and the list of who is let in."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar, get_args

import msgspec

from fvdevice.errors import BadInput

Role = Literal["door", "screen", "technician", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
DEVICE_KEY = "device.key"
CLIENTS = "clients.json"

Z85 = Annotated[str, msgspec.Meta(pattern=r"^[-0-9a-zA-Z.:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]
T = TypeVar("T")


class KeyPair(msgspec.Struct, frozen=True):
    public: Z85
    secret: Z85

    def __repr__(self) -> str:
        return f"KeyPair({self.public!r})"


class ClientKey(KeyPair, frozen=True):
    """All that a client needs to reach one device, and to be sure that it is that device."""

    device_public: Z85


class Listing(msgspec.Struct, frozen=True):
    name: str
    role: Role
    public: Z85


def read_key(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except OSError as error:
        forbidden = isinstance(error, PermissionError)
        remedy = "Run as root, or use --key" if forbidden else "Make it with `fvdevice keys add`"
        raise BadInput("no_key", f"Cannot read {path}: {error.strerror}. {remedy}.") from error
    except ValueError as error:
        message = f"{path} is damaged or another kind of file ({error}). Put the original back."
        raise BadInput("bad_key", message) from error


def listed_keys(folder: Path) -> list[Listing]:
    listings = read_key(folder / CLIENTS, list[Listing])
    return [listing for listing in listings if not revocation_path(folder, listing).exists()]


def revocation_path(folder: Path, listing: Listing) -> Path:
    """An empty file that revokes a key. Even a full disk has room for one."""
    return folder / f"{listing.public.encode().hex()}.revoked"
