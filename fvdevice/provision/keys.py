"""Making, listing and revoking the keys of a unit's clients."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    revocation_path,
)
from fvdevice.durable import sync, write_durably
from fvdevice.errors import BadInput, Unavailable


def create_device_key(folder: Path) -> None:
    _write(folder / DEVICE_KEY, _new_pair(), 0o600)
    _write(folder / CLIENTS, [], 0o644)


def add_key(folder: Path, name: str, role: Role) -> Path:
    """Makes and lists a client's key. Returns the file to hand to that client."""
    if not re.fullmatch(r"\w[\w-]{0,49}", name):
        raise BadInput("bad_name", f"{name!r} cannot name a key. Use letters, digits and dashes.")
    path = folder / f"{name}.key"
    with _locked(folder):
        listings = listed_keys(folder)
        if path.exists() or any(listing.name == name for listing in listings):
            raise BadInput("key_exists", f"The name {name} is taken. Choose another.")
        pair = _new_pair()
        device = read_key(folder / DEVICE_KEY, KeyPair)
        _write(path, ClientKey(pair.public, pair.secret, device.public), 0o600)
        try:
            _write_list(folder, [*listings, Listing(name, role, pair.public)])
        except OSError:
            path.unlink()  # or its name would stay taken
            raise
    return path


def revoke_key(folder: Path, name: str) -> None:
    with _locked(folder):
        listings = listed_keys(folder)
        if (revoked := next((key for key in listings if key.name == name), None)) is None:
            raise BadInput("unknown_key", f"No key is named {name!r}. See `fvdevice keys list`.")
        try:
            revocation_path(folder, revoked).touch(0o644)
        except PermissionError:
            raise
        except OSError as error:
            message = f"The key {name} STILL WORKS. Cannot write in {folder}: {error.strerror}."
            raise Unavailable(
                "not_revoked", f"{message} Mend that, or stop the service."
            ) from error
        with suppress(OSError):  # it is revoked, and the rest only tidies up
            sync(folder)
            (folder / f"{name}.key").unlink(missing_ok=True)
            _write_list(folder, [key for key in listings if key != revoked])


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Or one administrator's `add` could undo another's `revoke`."""
    directory = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        yield
    finally:
        os.close(directory)


def _write_list(folder: Path, listings: list[Listing]) -> None:
    _write(folder / CLIENTS, listings, 0o644)
    for revocation in folder.glob("*.revoked"):
        revocation.unlink()


def _new_pair() -> KeyPair:
    return KeyPair(*(key.decode() for key in zmq.curve_keypair()))


def _write(path: Path, content: object, mode: int) -> None:
    write_durably(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n", mode)
