"""A connection to PostgreSQL that reconnects, never hangs, and gives each failure a name."""

import math
import os
import socket
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import psycopg
from psycopg import errors

from fvdevice.errors import Unavailable
from fvdevice.store.membership import Address

PATIENCE_S = 5.0
BULK_PATIENCE_S = 30.0

_SETTINGS = """
    SET lock_timeout = '3s';
    SET idle_in_transaction_session_timeout = '15s';  -- a unit that dies frees its lock
    SET default_transaction_isolation = 'read committed';
    SET synchronous_commit = on;
    SET enable_seqscan = off;  -- whatever the statistics say, a poll must not read everyone
    SET jit = off;
"""


class Link:
    """For one thread at a time."""

    _watchdog: "_Watchdog"

    def __init__(self, address: Address, password: str) -> None:
        self._address = address
        self._password = password
        self._connection: psycopg.Connection[Any] | None = None
        self._in_transaction = False
        self._authority: IO[bytes] | None = None

    def close(self) -> None:
        if self._connection:
            self._watchdog.dismissed.set()
            self._connection.close()
        self._connection = None

    def run(
        self, query: str, values: Sequence[object] = (), patience_s: float = PATIENCE_S
    ) -> list[Any]:
        assert self._connection or not self._in_transaction, "a transaction cannot reconnect"
        try:
            connection = self._connection or self._connect()
            self._watchdog.deadline = time.monotonic() + patience_s
            cursor = connection.execute(query, values or None, binary=bool(values))
            self._watchdog.deadline = math.inf
            return cursor.fetchall() if cursor.description else []
        except psycopg.Error as error:
            self.close()
            raise self._name(error) from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """One inside another is part of it."""
        if self._in_transaction:
            yield
            return
        self.run("BEGIN")
        self._in_transaction = True
        try:
            yield
        except BaseException:
            self.close()  # the one way to roll back that cannot itself fail
            raise
        finally:
            self._in_transaction = False
        try:
            self.run("COMMIT", patience_s=BULK_PATIENCE_S)
        except Unavailable:
            raise Unavailable(
                "site_unreachable",
                f"The site's database, {self._address}, was lost just as it took the change. "
                "When it is back, look whether the change was made.",
            ) from None

    def _connect(self) -> psycopg.Connection[Any]:
        address = self._address
        self._connection = psycopg.connect(
            host=address.host,
            port=address.port,
            dbname=address.database,
            user=address.user,
            password=self._password,
            sslmode="verify-full" if address.ca_pem else "prefer",
            sslrootcert=self._authority_file(address.ca_pem) if address.ca_pem else None,
            gssencmode="disable",  # it would take the place of TLS
            connect_timeout=3,
            client_encoding="utf8",
            application_name="fvdevice",
            autocommit=True,
            prepare_threshold=None,
        )
        self._watchdog = _Watchdog(self._connection.fileno())
        self._watchdog.start()
        self.run(_SETTINGS)
        return self._connection

    def _authority_file(self, pem: bytes) -> str:
        """libpq wants a file. It is kept, so that a full disk cannot stop a reconnection."""
        if not (self._authority and Path(self._authority.name).exists()):
            try:
                file = tempfile.NamedTemporaryFile(buffering=0)  # noqa: SIM115
                file.write(pem)
            except OSError as error:
                message = f"Reaching the site takes a temporary file: {error}. Make room for one."
                raise Unavailable("site_unreachable", message) from error
            self._authority = file
        return self._authority.name

    def _name(self, error: psycopg.Error) -> Unavailable:
        said = " ".join(str(error.diag.message_primary or error).split())
        if isinstance(error, errors.LockNotAvailable):
            return Unavailable("site_busy", "Another unit is making a long change. Try again soon.")
        if isinstance(error, errors.UndefinedTable):
            return no_site(self._address)
        if isinstance(error, psycopg.OperationalError):
            return Unavailable(
                "site_unreachable",
                f"The site's database, {self._address}, cannot be reached, so people cannot be "
                f"changed. Check the server, the network and the password. ({said})",
            )
        return Unavailable(
            "site_refused",
            f"The site's database, {self._address}, refused: {said}. Check that its user owns it.",
        )


def no_site(address: Address) -> Unavailable:
    return Unavailable(
        "site_missing",
        f"{address} holds no site. Make one with `fvdevice site init`, or restore a dump of it.",
    )


class _Watchdog(threading.Thread):
    """Cuts a connection whose answer is overdue.

    A frozen server still acknowledges packets, so no timeout of libpq or TCP would end the wait.
    """

    def __init__(self, descriptor: int) -> None:
        super().__init__(name="site watchdog", daemon=True)
        self._line = socket.socket(fileno=os.dup(descriptor))
        self.deadline = math.inf
        self.dismissed = threading.Event()

    def run(self) -> None:
        with self._line, suppress(OSError):
            while not self.dismissed.wait(0.5):
                if time.monotonic() > self.deadline:
                    self._line.shutdown(socket.SHUT_RDWR)
