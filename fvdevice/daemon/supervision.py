"""What systemd expects of a service: notices, a watchdog, and logs that suit the journal."""

import ctypes
import logging
import os
import resource
import socket
import sys
import time
from contextlib import suppress

_PR_SET_DUMPABLE = 4
_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4}


class Supervisor:
    """Speaks sd_notify(3). Without systemd, nobody listens and it says nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._extended_at = 0.0

    def notify(self, notice: str) -> None:
        if self._address:
            # A notice that is lost is no reason to stop. If they all are, the watchdog acts.
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.sendto(notice.encode(), self._address)

    def still_starting(self) -> None:
        """Rebuilding a large store's codes may outlast the start timeout."""
        if time.monotonic() - self._extended_at > 5:
            self._extended_at = time.monotonic()
            self.notify("EXTEND_TIMEOUT_USEC=60000000")


class _JournalFormat(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # One record, one line: nothing that a client sent can pose as a record of its own.
        line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in super().format(record))
        stream = os.fstat(sys.stderr.fileno())  # the variable alone may be a desktop's, inherited
        if os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}":
            return f"<{_PRIORITIES.get(record.levelno, 3)}>{line}"
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():7} {line}"


def log_to_journal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JournalFormat())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("fvdevice").setLevel(logging.INFO)


def forbid_core_dumps() -> None:
    """A dump would hold keys and fingers. The limit alone does not stop one piped to a program."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
