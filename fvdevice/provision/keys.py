"""Making, listing and revoking the keys of a unit's clients."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import zmq

from fvdevice.api.keys import (
    CLIENTS,
    DEVICE_KEY,
    ClientKey,
    KeyPair,
    Listing,
    Role,
    listed_keys,
    read_key,
)
from fvdevice.durable import write_durably
from fvdevice.errors import BadInput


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
