"""The secure channel's base key: 16 bytes that reader and panel share, kept as 32 hex digits."""

import re
import secrets
from pathlib import Path

from fvdevice.durable import write_durably
from fvdevice.errors import BadInput

NAME = "osdp-channel.key"
_PUBLIC_KEYS = (bytes(range(0x30, 0x40)), bytes(16))  # the standard's default key, and none


def parse_key(text: str, source: object) -> bytes:
    """Takes the digits as panels display them: in any case, and grouped in any way."""
    digits = re.sub(r"0x|[\s:,-]", "", text.lower())
    if not re.fullmatch(r"[0-9a-f]{32}", digits):
        message = f"{source} is not a key of 32 hex digits. See `fvdevice osdp key --help`."
        raise BadInput("bad_channel_key", message)
    if (key := bytes.fromhex(digits)) in _PUBLIC_KEYS:
        message = f"{source} is a key that everybody knows. See `fvdevice osdp key --help`."
        raise BadInput("bad_channel_key", message)
    return key


def load_key(path: Path) -> bytes:
    try:
        return parse_key(path.read_text("utf-8-sig", "replace"), path)
    except FileNotFoundError:
        message = f"There is no {path}. Make it with `fvdevice osdp key` or `fvdevice osdp pair`."
        raise BadInput("no_channel_key", message) from None


def save_key(path: Path, key: bytes) -> None:
    write_durably(path, f"{key.hex()}\n".encode())


def ensure_key(path: Path) -> bytes:
    """The key, made now if there is none."""
    if not path.exists():
        save_key(path, secrets.token_bytes(16))
    return load_key(path)
