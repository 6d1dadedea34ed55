"""A private PostgreSQL on loopback, from Debian's package, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "sésame 'ouvre-toi' 42"
BINARIES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


class Postgres:
    def __init__(self, *settings):
        self.folder = Path(tempfile.mkdtemp(prefix="fvdevice-postgres-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # the server refuses to be root
        self._settings = settings
        self._numbers = count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        self.ca = make_certificate(self.folder / "server")
        if self._user:
            for path in [self.folder, *self.folder.iterdir()]:
                shutil.chown(path, self._user)
        options = (
            "-D data -U owner -E UTF8 --no-locale --no-sync -A scram-sha-256 --pwfile password"
        )
        assert self._spawn("initdb", *options.split()).wait() == 0, self.log()
        self.start()
        self.sql("postgres", f"CREATE ROLE doors LOGIN PASSWORD $${PASSWORD}$$")
        return self

    def __exit__(self, *_):
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()
        shutil.rmtree(self.folder)

    def _spawn(self, program, *arguments):
        with (self.folder / "log").open("a") as log:
            command = [BINARIES / program, *arguments]
            return subprocess.Popen(
                command, cwd=self.folder, user=self._user, stdout=log, stderr=log
            )

    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        settings = [
            "listen_addresses=127.0.0.1",
            f"port={self.port}",
            "unix_socket_directories=",
            "dynamic_shared_memory_type=mmap",
            "ssl=on",
            f"ssl_cert_file={self.ca}",
            f"ssl_key_file={self.ca.with_suffix('.key')}",
            *self._settings,
        ]
        self._server = self._spawn("postgres", "-D", "data", *(f"--{s}" for s in settings))
        deadline = time.monotonic() + 60
        while True:
            with suppress(psycopg.OperationalError):
                return self.sql("postgres", "SELECT 1")
            assert time.monotonic() < deadline, self.log()
            if self._server.poll() is not None:  # the killed server's children were still there
                self._server = self._spawn(*self._server.args)
            time.sleep(0.05)

    def signal(self, number):
        """To the server and each of its processes."""
        pid = self._server.pid
        os.kill(pid, signal.SIGSTOP)
        for process in [*Path(f"/proc/{pid}/task/{pid}/children").read_text().split(), pid]:
            with suppress(ProcessLookupError):
                os.kill(int(process), number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self._server.wait()

    def new_database(self):
        name = f"site{next(self._numbers)}"
        self.sql("postgres", f"CREATE DATABASE {name} OWNER doors")
        return name

    def url(self, database):
        return f"postgresql://doors@127.0.0.1:{self.port}/{database}"

    def connect(self, database):
        return psycopg.connect(self.url(database), user="owner", password=PASSWORD, autocommit=True)

    def sql(self, database, query, *values):
        with self.connect(database) as connection:
            cursor = connection.execute(query, values or None)
            return cursor.fetchall() if cursor.description else None

    def client(self, program, database, *arguments, stdin=None):
        command = [BINARIES / program, "-d", self.url(database), *arguments]
        environment = {**os.environ, "PGPASSWORD": PASSWORD}
        return subprocess.check_output(command, input=stdin, env=environment)

    def dump(self, database):
        return self.client("pg_dump", database, "--format=custom")

    def load(self, database, dump):
        self.client("pg_restore", database, "--clean", "--single-transaction", stdin=dump)


def make_certificate(stem):
    """Self-signed, and good for 127.0.0.1 but not for the name localhost."""
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-keyout", stem.with_suffix(".key"), "-out", stem.with_suffix(".pem")]
    command = ["openssl", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files]
    subprocess.run(command, check=True, capture_output=True)
    return stem.with_suffix(".pem")
