"""A backup's file: numbered parts, each sealed under a key made from the passphrase."""

import itertools
import os
import struct
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cryptography.hazmat.primitives.kdf.scrypt import Scrypt
from msgspec import DecodeError, Raw, Struct, msgpack

from fvdevice.durable import sync
from fvdevice.errors import BadInput
from fvdevice.store.audit import Event
from fvdevice.store.encoding import PackedRecord
from fvdevice.store.sealing import KEY_BYTES, BrokenSeal, Sealer

_MAGIC = b"fvdevice backup\n"
_HEADER = struct.Struct(">16sH16s")  # magic, format, salt
_LENGTH = struct.Struct(">I")
_MAX_PART_BYTES = 64 << 20


class Heading(Struct, frozen=True, tag="heading"):
    made_at: float
    device: str
    site: str | None
    latest_s: float  # the latest time that the unit knew to have come, whatever its clock said


class People(Struct, frozen=True, tag="people"):
    records: list[PackedRecord]


class Events(Struct, frozen=True, tag="events"):
    events: list[Event]


class _End(Struct, frozen=True, tag="end"):
    """Without it, a file cut between two parts would pass for whole."""


Part = Heading | People | Events
_PARTS = msgpack.Decoder(Part | _End)


def _to_format_2(part: dict[str, Any]) -> None:
    if part["type"] == "heading":
        part["latest_s"] = part["made_at"]


# Each step takes a part from one format to the next. Released steps are never changed.
_UPGRADES: list[Callable[[dict[str, Any]], None]] = [_to_format_2]
FORMAT = 1 + len(_UPGRADES)


def _sealer(passphrase: str, salt: bytes) -> Sealer:
    # Keyboards and systems spell an accented letter in different ways.
    secret = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
    return Sealer(Scrypt(salt, KEY_BYTES, n=1 << 17, r=8, p=1).derive(secret))


def write_parts(path: Path, passphrase: str, parts: Iterable[Part]) -> None:
    """The file appears whole or not at all, with mode 0600."""
    salt = os.urandom(16)
    sealer = _sealer(passphrase, salt)
    descriptor, name = tempfile.mkstemp(".partial", f".{path.name}.", path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(_HEADER.pack(_MAGIC, FORMAT, salt))
            for index, part in enumerate(itertools.chain(parts, [_End()])):
                sealed = sealer.seal(part, "backup", FORMAT, index)
                file.write(_LENGTH.pack(len(sealed)) + sealed)
                file.flush()
                os.fsync(descriptor)  # one big flush at the end would stall a verdict's own
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


class BackupReader:
    def __init__(self, file: BinaryIO, passphrase: str) -> None:
        magic, version, salt = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
        if magic != _MAGIC:
            raise BadInput("not_a_backup", "This is not a file that `fvdevice backup` wrote.")
        if version > FORMAT:
            raise newer()
        self._file, self._format = file, version
        self._sealer = _sealer(passphrase, salt)

    def parts(self) -> Iterator[Part]:
        """From the beginning, the heading first. Raises at the first fault."""
        self._file.seek(_HEADER.size)
        for index in itertools.count():
            (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
            try:
                packed = self._sealer.open(self._read(length), Raw, "backup", self._format, index)
            except BrokenSeal:
                if index:
                    raise _damaged() from None
                raise BadInput(
                    "wrong_passphrase", "The passphrase does not open this backup. Try it again."
                ) from None
            if isinstance(part := self._upgraded(packed), _End):
                return
            yield part

    def _upgraded(self, packed: Raw) -> Part | _End:
        if self._format < FORMAT:
            tree = msgpack.decode(packed)
            for step in _UPGRADES[self._format - 1 :]:
                step(tree)
            packed = Raw(msgpack.encode(tree))
        try:
            part: Part | _End = _PARTS.decode(packed)
        except DecodeError:
            raise newer() from None
        return part

    def _read(self, length: int) -> bytes:
        data = self._file.read(min(length, _MAX_PART_BYTES))
        if len(data) != length:
            raise _damaged()
        return data


def newer() -> BadInput:
    return BadInput("backup_newer", "A newer release made this backup. Upgrade fvdevice.")


def _damaged() -> BadInput:
    return BadInput(
        "backup_damaged", "The backup is cut short or damaged. Copy it again, or use another."
    )
