"""The daemon's end of the three sockets. One thread uses it."""

import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
import zmq
from zmq.utils import z85

from fvdevice.api import requests as rq
from fvdevice.api.addresses import bad_address, endpoint
from fvdevice.api.keys import DEVICE_KEY, KeyPair, Listing, read_key
from fvdevice.api.maintenance import Task
from fvdevice.api.messages import (
    LIFE_MS,
    VERSION,
    Done,
    Failed,
    Message,
    Prompt,
    Reply,
    now_ms,
)
from fvdevice.api.results import ClockReading, Result
from fvdevice.api.simulation import SimAction
from fvdevice.config import Config
from fvdevice.daemon.authenticator import Authenticator
from fvdevice.errors import BadInput, Problem, Refused, Unavailable

AnyRequest = (
    rq.Status | rq.Diagnose | rq.Clock | rq.Cancel | rq.Verify | rq.AdminRequest | Task | SimAction
)
M = TypeVar("M", bound=Message)

_DECODER = msgspec.json.Decoder(AnyRequest)
_TCP_PATIENCE_MS = 5000


@dataclass(frozen=True, eq=False)
class Caller:
    """Who sent a request, and where its replies go."""

    route: bytes
    key: Listing
    request_id: str = ""


class _Identified(msgspec.Struct):
    id: str = ""


class Server:
    def __init__(self, config: Config, wake_fd: int) -> None:
        """`poll` also returns when `wake_fd` is readable."""
        self._config = config
        self._wake_fd = wake_fd
        self._key = read_key(config.secret(DEVICE_KEY), KeyPair)
        self._authenticator = Authenticator(config.keys_dir)
        self._run = secrets.token_hex(16)
        self._sent: Counter[str] = Counter()
        self.newcomer = False  # someone has subscribed, and waits to hear how things stand
        self._open()

    def _open(self) -> None:
        self._context = zmq.Context()
        self._context.linger = 0
        # Bound first, and enforced below: without an authenticator CURVE admits any key.
        self._zap = self._context.socket(zmq.REP)
        self._zap.bind("inproc://zeromq.zap.01")
        self._requests = self._bind("requests", zmq.ROUTER)
        self._requests.router_mandatory = True
        self._feeds = {name: self._bind(name, zmq.XPUB) for name in ("verdicts", "prompts")}
        self._poller = zmq.Poller()
        for socket in (self._zap, self._requests, *self._feeds.values(), self._wake_fd):
            self._poller.register(socket, zmq.POLLIN)

    def _bind(self, name: str, kind: int) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        socket.curve_server = True
        socket.curve_secretkey = self._key.secret.encode()
        socket.zap_domain = name.encode()
        socket.zap_enforce_domain = True
        socket.maxmsgsize = rq.MAX_FRAME_BYTES
        socket.rcvhwm = 2
        socket.sndhwm = 100
        # Not ZeroMQ's heartbeats: with a full queue they abort the process (libzmq issue 3937).
        socket.tcp_maxrt = _TCP_PATIENCE_MS
        if kind == zmq.XPUB:
            socket.xpub_verbose = True
        address = getattr(self._config.sockets, name)
        try:
            socket.bind(endpoint(address))
        except zmq.ZMQError as error:
            self.close()
            if error.errno in (zmq.EINVAL, zmq.EPROTONOSUPPORT):
                raise bad_address(address) from error
            raise Unavailable(
                "cannot_listen",
                f"Cannot listen on {address}: {zmq.strerror(error.errno or 0)}. "
                f"Stop what uses it, or change sockets.{name}.",
            ) from error
        return socket

    def close(self, linger_ms: int = 0) -> None:
        self._context.destroy(linger_ms)

    def _honour_revocations(self) -> None:
        """ZeroMQ checks a key only as it connects, and cannot drop one peer alone."""
        if self._authenticator.refresh(now_ms()):
            self.close()
            self._open()

    def poll(self, timeout_s: float) -> Iterator[tuple[Caller, AnyRequest]]:
        """Yields a request that is well formed and allowed, if one comes. Refuses the others."""
        self._poller.poll(round(timeout_s * 1000))
        self._honour_revocations()
        if self._zap.poll(0):
            self._authenticate()
        for feed in self._feeds.values():
            if feed.poll(0):
                feed.recv()
                self.newcomer = True
        if self._requests.poll(0):
            frames = self._requests.recv_multipart(copy=False)
            caller = Caller(
                frames[0].bytes, self._authenticator.holder(str(frames[-1].get("User-Id")))
            )
            try:
                request = self._admit(caller.key, frames[1:])
            except Problem as problem:
                self.answer(Caller(caller.route, caller.key, _id_in(frames[1])), problem)
            else:
                yield Caller(caller.route, caller.key, request.id), request

    def _authenticate(self) -> None:
        """Answers one question of the ZeroMQ Authentication Protocol (RFC 27)."""
        version, question, domain, peer, _, _, key = self._zap.recv_multipart()
        public = z85.encode(key)
        admitted = self._authenticator.admits(
            public.decode(), domain.decode(), peer.decode(), now_ms()
        )
        self._zap.send_multipart(
            [version, question, b"200" if admitted else b"400", b"", public, b""]
        )

    def _admit(self, key: Listing, frames: list[zmq.Frame]) -> AnyRequest:
        if not self._authenticator.within_rate(key.public, now_ms()):
            raise Unavailable("too_fast", f"Send at most {rq.REQUESTS_PER_S} requests a second.")
        limit = rq.MAX_REQUEST_BYTES if key.role == "admin" else rq.MAX_PLAIN_REQUEST_BYTES
        if sum(map(len, frames)) > limit:
            raise Refused(
                "too_large",
                f"The role {key.role} may send at most {limit} bytes. Enrolling takes an admin.",
            )
        try:
            request: AnyRequest = _DECODER.decode(b"".join(frame.buffer for frame in frames))
        except (ValueError, RecursionError) as error:
            reason = (
                error.__cause__.reason if isinstance(error.__cause__, Problem) else "bad_request"
            )
            raise BadInput(reason, f"Bad request: {str(error)[:300]}") from error
        if key.role not in request.roles:
            raise Refused(
                "forbidden",
                f"The key {key.name} has the role {key.role}. Use a key with the role "
                f"{' or '.join(request.roles)}.",
            )
        return request

    def send(self, caller: Caller, reply: Reply) -> bool:
        """False if the caller has gone, or has stopped reading."""
        try:
            self._requests.send_multipart([caller.route, msgspec.json.encode(reply)], zmq.NOBLOCK)
        except zmq.ZMQError:
            return False
        return True

    def answer(self, caller: Caller, result: Result | Problem) -> None:
        if isinstance(result, Problem):
            failure = Failed(caller.request_id, result.exit_status, result.reason, result.message)
            self.send(caller, failure)
        else:
            self.send(caller, Done(caller.request_id, result))

    def clock(self) -> ClockReading:
        return {"run": self._run, "seq": self._sent["verdicts"], "at_ms": now_ms()}

    def publish(self, kind: type[M], at_ms: int, **fields: Any) -> M:
        """Prompts go to the prompt socket; verdicts and health to the verdict socket."""
        self._honour_revocations()
        feed = "prompts" if kind is Prompt else "verdicts"
        self._sent[feed] += 1
        message = kind(
            v=VERSION,
            device=self._config.device,
            door=self._config.door,
            simulated=self._config.simulated,
            run=self._run,
            seq=self._sent[feed],
            at_ms=at_ms,
            expires_ms=at_ms + LIFE_MS,
            **fields,
        )
        self._feeds[feed].send(msgspec.json.encode(message))
        return message


def _id_in(frame: zmq.Frame) -> str:
    """The id of a refused request, if it has one that is cheap to find."""
    try:
        data = frame.buffer[: rq.MAX_PLAIN_REQUEST_BYTES]
        return msgspec.json.decode(data, type=_Identified).id
    except (ValueError, RecursionError):
        return ""
