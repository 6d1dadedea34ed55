"""CURVE keys on disk: the device's, the clients', and the list of who is let in."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, TypeVar, get_args

import msgspec
import zmq

from fvdevice.durable import write_durably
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
    return read_key(folder / CLIENTS, list[Listing])


def create_device_key(folder: Path) -> None:
    _write(folder / DEVICE_KEY, _new_pair(), 0o600)
    _write(folder / CLIENTS, [], 0o644)


def add_key(folder: Path, name: str, role: Role) -> Path:
    """Makes and lists a client's key. Returns the file to hand to that client."""
    if not re.fullmatch(r"\w[\w-]{0,49}", name):
        raise BadInput("bad_name", f"{name!r} cannot name a key. Use letters, digits and dashes.")
    path = folder / f"{name}.key"
    with _editing(folder) as listings:
        if path.exists() or any(listing.name == name for listing in listings):
            raise BadInput("key_exists", f"The name {name} is taken. Choose another.")
        pair = _new_pair()
        device = read_key(folder / DEVICE_KEY, KeyPair)
        _write(path, ClientKey(pair.public, pair.secret, device.public), 0o600)
        listings.append(Listing(name, role, pair.public))
    return path


def revoke_key(folder: Path, name: str) -> None:
    with _editing(folder) as listings:
        if all(listing.name != name for listing in listings):
            raise BadInput("unknown_key", f"No key is named {name!r}. See `fvdevice keys list`.")
        listings[:] = [listing for listing in listings if listing.name != name]
    (folder / f"{name}.key").unlink(missing_ok=True)


@contextmanager
def _editing(folder: Path) -> Iterator[list[Listing]]:
    """Under a lock, or one administrator's `add` could undo another's `revoke`."""
    directory = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        listings = listed_keys(folder)
        yield listings
        _write(folder / CLIENTS, listings, 0o644)
    finally:
        os.close(directory)


def _new_pair() -> KeyPair:
    return KeyPair(*(key.decode() for key in zmq.curve_keypair()))


def _write(path: Path, content: object, mode: int) -> None:
    write_durably(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n", mode)
