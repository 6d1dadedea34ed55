"""A client of the daemon: asks it things, and listens to what it publishes."""

import math
import secrets
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Self, cast

import msgspec
import zmq

from fvdevice.api.addresses import bad_address, endpoint
from fvdevice.api.keys import ClientKey, read_key
from fvdevice.api.messages import LIFE_MS, Done, Failed, Progress, Reply, Working, now_ms
from fvdevice.api.requests import MAX_FRAME_BYTES, Cancel, P, R, Request
from fvdevice.config import Config, SocketsConfig
from fvdevice.errors import BadInput, Problem, Refused, Unavailable
from fvdevice.reasons import Failure

_REPLIES = msgspec.json.Decoder(Working | Progress | Done | Failed)
_PROBLEMS = {kind.exit_status: kind for kind in (Refused, BadInput, Unavailable)}
_CANCEL = Cancel(id=secrets.token_hex(8))
_GLANCE_S = 0.02
_RECONNECT_MS = 20
_LONGEST_LOOK_MS = 250
_CONNECTION_TRIES = 5  # enough to bridge the moment in which a revocation renews the sockets


class Client:
    """Holds no connection of its own, so threads can share it and it outlives any daemon."""

    def __init__(self, key_path: Path, sockets: SocketsConfig | None = None) -> None:
        self._key_path = key_path
        self._key = read_key(key_path, ClientKey)
        self._sockets = sockets or SocketsConfig()

    @classmethod
    def from_config(cls, config: Config, key_name: str) -> Self:
        return cls(config.secret(f"{key_name}.key"), config.sockets)

    def request(
        self,
        request: Request[P, R],
        on_progress: Callable[[P], object] = lambda _: None,
        *,
        patience_s: float = 10.0,
        cancel: threading.Event | None = None,
    ) -> R:
        """Returns the result, or raises a Problem. `patience_s` bounds the daemon's silence.

        Each request has a connection to itself, so none is delivered late to a daemon that has
        restarted. Leaving early cancels it, unless it is too late. To know which, set `cancel`
        instead: this then raises Refused (`cancelled`), or returns the result after all.
        """
        request = msgspec.structs.replace(request, id=request.id or secrets.token_hex(8))
        with self._socket(zmq.DEALER) as socket, closing(_Link(socket, cancel)) as link:
            self._connect(socket, self._sockets.requests)
            link.send(request)
            while isinstance(heard := link.wait(patience_s), Reply):
                match heard:
                    case Progress(data=progress):
                        on_progress(progress)
                    case Done(data=result):
                        return cast(R, result)
                    case Failed(status=status, reason=reason, message=message):
                        raise _PROBLEMS[status](cast(Failure, reason), message)
        raise self._no_reply(heard, request.is_change)

    def _no_reply(self, event: int | None, is_change: bool) -> Problem:
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            message = f"The daemon does not list the key {self._key_path}. See `fvdevice keys`."
            return Refused("key_refused", message)
        if event == zmq.EVENT_CONNECT_RETRIED:
            trouble = "is not running. Start it with `fvdevice run` or `systemctl start fvdevice`"
        elif event is None:
            trouble = "does not answer. Look at its log"
        else:
            trouble = f"hung up. Try again, and check that {self._key_path} was made for it"
        if is_change and event != zmq.EVENT_CONNECT_RETRIED:
            trouble += ". The change may have been made all the same: see `fvdevice audit`"
        return Unavailable("no_daemon", f"The daemon at {self._sockets.requests} {trouble}.")

    def listen(self, feed: Literal["verdicts", "prompts"]) -> "Subscription":
        def subscribe() -> zmq.Socket[bytes]:
            socket = self._socket(zmq.SUB)
            socket.subscribe(b"")
            self._connect(socket, getattr(self._sockets, feed))
            return socket

        return Subscription(subscribe)

    def _socket(self, kind: int) -> zmq.Socket[bytes]:
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        socket.linger = 0
        socket.reconnect_ivl = _RECONNECT_MS
        socket.curve_publickey = self._key.public.encode()
        socket.curve_secretkey = self._key.secret.encode()
        socket.curve_serverkey = self._key.device_public.encode()
        return socket

    @staticmethod
    def _connect(socket: zmq.Socket[bytes], address: str) -> None:
        try:
            socket.connect(endpoint(address))
        except zmq.ZMQError as error:
            socket.close()
            raise bad_address(address) from error


class _Link:
    """A request's socket, watched so that a refusal or an absent daemon is known at once."""

    def __init__(self, socket: zmq.Socket[bytes], cancel: threading.Event | None) -> None:
        self._socket = socket
        self._cancel = cancel
        self._tries = 0
        self._monitor = socket.get_monitor_socket(
            zmq.EVENT_CONNECT_RETRIED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_DISCONNECTED,
            f"inproc://monitor-{secrets.token_hex(8)}",
        )

    def send(self, request: Request[Any, Any]) -> None:
        data, size = msgspec.json.encode(request), MAX_FRAME_BYTES // 2  # CURVE adds to it
        self._socket.send_multipart([data[at : at + size] for at in range(0, len(data), size)])

    def wait(self, patience_s: float) -> Reply | int | None:
        """A reply, or the event that ends all hope of one, or None after silence."""
        for _ in range(math.ceil(patience_s / _GLANCE_S)):
            if self._cancel and self._cancel.is_set():
                self._cancel = None
                self.send(_CANCEL)
            if not zmq.select([self._socket, self._monitor], [], [], _GLANCE_S)[0]:
                continue
            if self._socket.poll(0):
                reply: Reply = _REPLIES.decode(self._socket.recv())
                if reply.id != _CANCEL.id:
                    return reply
                continue
            # Not pyzmq's parser, which imports asyncio and adds a fifth to `fvdevice status`.
            event = int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder)
            self._tries += 1
            if event != zmq.EVENT_CONNECT_RETRIED or self._tries >= _CONNECTION_TRIES:
                return event
        return None

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.disable_monitor()
        self._monitor.close(0)


class Subscription:
    """One feed's messages, as JSON. A silent connection is replaced by a new one."""

    def __init__(self, subscribe: Callable[[], zmq.Socket[bytes]]) -> None:
        self._subscribe = subscribe
        self._socket = subscribe()
        self._silent_ms = 0
        self._looked_ms = now_ms()

    def receive(self, timeout_s: float) -> bytes | None:
        timeout_ms = round(timeout_s * 1000)
        heard = self._socket.poll(timeout_ms)
        before_ms, self._looked_ms = self._looked_ms, now_ms()
        if heard:
            self._silent_ms = 0
            return self._socket.recv()
        # A long gap is this process's own pause, and what came during it has yet to be read.
        self._silent_ms += min(self._looked_ms - before_ms, timeout_ms + _LONGEST_LOOK_MS)
        # ZeroMQ does not come back after a refused key, nor notice a cable that was pulled.
        if self._silent_ms > LIFE_MS:
            self._socket.close()
            self._socket, self._silent_ms = self._subscribe(), 0
        return None

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
