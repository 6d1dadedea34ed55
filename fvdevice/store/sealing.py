"""Keys, and values encrypted so that each opens only in the place that it was written for."""

import os
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import DecodeError, msgpack

from fvdevice.durable import sync

KEY_BYTES = 32
_NONCE_BYTES = 12
_TAG_BYTES = 16

T = TypeVar("T")

_decoder = cache(msgpack.Decoder)


class BrokenSeal(Exception):
    """The bytes were altered, sealed under another key or for another place, or of another type."""


class Sealer:
    """AES-256-GCM over MessagePack. The place, such as ("codes", user), is the associated data."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(key)

    def seal(self, value: object, *place: object) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, msgpack.encode(value), msgpack.encode(place))

    def open(self, sealed: Any, kind: type[T], *place: object) -> T:
        """`sealed` is whatever a database returned."""
        if not isinstance(sealed, bytes) or len(sealed) < _TAG_BYTES + _NONCE_BYTES:
            raise BrokenSeal(*place)
        try:
            plain = self._cipher.decrypt(
                sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], msgpack.encode(place)
            )
            value: T = _decoder(kind).decode(plain)  # type: ignore[arg-type]
        except (InvalidTag, DecodeError):
            raise BrokenSeal(*place) from None
        return value


def create_key(path: Path) -> None:
    """Writes a new key, as one line of hexadecimal digits. Never replaces a file."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(os.urandom(KEY_BYTES).hex() + "\n")
    sync(path)
    sync(path.parent)


def read_key(path: Path) -> bytes:
    """Raises OSError, or ValueError if the file holds no key."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        key = bytes.fromhex(file.read(1024))
    if len(key) != KEY_BYTES:
        raise ValueError(f"a key has {2 * KEY_BYTES} hexadecimal digits")
    return key
