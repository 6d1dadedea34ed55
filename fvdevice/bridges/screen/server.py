"""Serves the page on loopback, and streams views to it. It takes no input."""

import hashlib
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

import msgspec
from jinja2 import Template

from fvdevice.api.messages import LIFE_MS
from fvdevice.bridges.screen.texts import Texts
from fvdevice.bridges.screen.view import View
from fvdevice.errors import Unavailable

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int, texts: Texts) -> None:
        self.files = _files(texts)
        self._edition = hashlib.sha256(repr(self.files).encode()).hexdigest()
        self._news = threading.Condition()
        self._event = b""
        super().__init__(("127.0.0.1", port), _Handler)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/"

    def show(self, view: View) -> None:
        """Call it for repeats too: the page takes silence for a fault, wherever that lies."""
        with self._news:
            self._event = msgspec.json.encode({"edition": self._edition, "view": view})
            self._news.notify_all()

    def events(self) -> Iterator[bytes]:
        """Each view from now on, or the latest for a slow reader. Ends when they stop coming."""
        seen = self._event
        while True:
            with self._news:
                if self._event is seen and not self._news.wait(LIFE_MS / 1000):
                    return
                seen = self._event
            yield b"data: %b\n\n" % seen


@contextmanager
def serving(port: int, texts: Texts) -> Iterator[Server]:
    try:
        server = Server(port, texts)
    except OSError as error:
        message = (
            f"Cannot listen on port {port}: {error.strerror}. "
            "Is the screen running already? Else choose another with --port."
        )
        raise Unavailable("port_unavailable", message) from error
    with server:
        threading.Thread(target=server.serve_forever, name="screen").start()
        try:
            yield server
        finally:
            server.shutdown()


def _files(texts: Texts) -> dict[str, tuple[str, bytes]]:
    """Address -> media type and content."""

    def read(suffix: str) -> str:
        return Path(__file__).with_name(f"page.{suffix}").read_text("utf-8")

    page = Template(read("html"), autoescape=True).render(texts=texts)
    return {
        "/": ("text/html", page.encode()),
        "/page.css": ("text/css", read("css").encode()),
        "/page.js": ("text/javascript", read("js").encode()),
    }


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 5
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # a browser may leave at any time
            super().handle()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if not self._is_own():
            self.send_error(HTTPStatus.FORBIDDEN, explain=f"Type {self.server.url} yourself")
        elif path == "/events":
            self._begin("text/event-stream", b"retry: 250\n\n")
            for event in self.server.events():
                self.wfile.write(event)
        elif path in self.server.files:
            self._begin(*self.server.files[path])
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _is_own(self) -> bool:
        """Another site's page gives itself away in one of these, even by a name for 127.0.0.1."""
        host = self.headers.get("Host", "")
        return (
            _LOOPBACK.fullmatch(host) is not None
            and self.headers.get("Origin") in (None, f"http://{host}")
            and self.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
        )

    def _begin(self, media_type: str, content: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in {"Content-Type": f"{media_type}; charset=utf-8", **_HEADERS}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        """A page that is waiting for the daemon asks every two seconds, and would fill the log."""
