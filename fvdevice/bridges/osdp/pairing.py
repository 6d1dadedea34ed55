"""Takes a secure-channel key from a panel that insists on choosing it."""

from contextlib import closing
from pathlib import Path

from fvdevice.api.messages import now_ms
from fvdevice.bridges.osdp.channel_key import save_key
from fvdevice.bridges.osdp.line import Line
from fvdevice.bridges.osdp.reader import Reader
from fvdevice.config import OsdpConfig
from fvdevice.errors import Refused


def pair(settings: OsdpConfig, path: Path, seconds: float) -> None:
    """Answers in the standard's install mode until the panel has set a key. Sends no reads."""
    keys: list[bytes] = []

    def keep(key: bytes) -> None:
        save_key(path, key)  # before the panel is told that the reader has it
        keys.append(key)

    reader = Reader(settings, None, keep_key=keep)
    deadline_ms = now_ms() + 1000 * seconds
    with closing(Line(settings)) as line:
        # It stays for the first session under the new key, or the panel may take that key back.
        while not (keys and reader.secure) and now_ms() < deadline_ms:
            line.serve(reader)
    if not keys:
        raise Refused(
            "not_paired",
            f"No panel set a key in {seconds:g} s. Put this reader's port on the panel in link "
            "or install mode, and check the wiring, osdp.address and osdp.baud.",
        )
