"""Keys, roles, and clients that misbehave."""

import json
import random
import stat
from contextlib import contextmanager

import pytest
import zmq

from fvdevice.api.addresses import endpoint
from fvdevice.api.keys import ClientKey, read_key
from fvdevice.api.maintenance import SetLeds
from fvdevice.api.requests import Enroll, ListUsers, RemoveUser, Status, UpdateUser, Verify
from fvdevice.config import Config
from fvdevice.errors import Refused
from harness.unit import Unit, picture, wait_for
from harness.watching import Lines, audit, heard, open_door


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    with Unit(tmp_path_factory.mktemp("unit")) as unit:
        unit.start()
        unit.enrol("alice", 1)
        yield unit


@contextmanager
def raw_socket(unit, key_name, kind=zmq.DEALER, name="requests"):
    with zmq.Context.instance().socket(kind) as socket:
        socket.linger, socket.rcvtimeo = 0, 20_000
        if key_name:
            key = read_key(unit.config.secret(f"{key_name}.key"), ClientKey)
            socket.curve_publickey = key.public.encode()
            socket.curve_secretkey = key.secret.encode()
            socket.curve_serverkey = key.device_public.encode()
        if kind == zmq.SUB:
            socket.subscribe(b"")
        socket.connect(endpoint(getattr(unit.config.sockets, name)))
        yield socket


def test_an_unlisted_key_gets_nothing_and_the_log_says_why(unit):
    public, secret = (key.decode() for key in zmq.curve_keypair())
    key = json.loads(unit.config.secret("admin.key").read_text())
    unit.config.secret("stray.key").write_text(
        json.dumps(key | {"public": public, "secret": secret})
    )
    with pytest.raises(Refused, match="does not list"):
        unit.client("stray").request(Status())
    for key_name in ("stray", None):
        for name in ("verdicts", "prompts"):
            with raw_socket(unit, key_name, zmq.SUB, name) as socket:
                assert not socket.poll(700)
    assert f"its key {public} is not listed" in unit.log()
    unit.config.secret("stray.key").unlink()


@pytest.mark.parametrize("role", ["door", "screen", "technician"])
def test_each_role_may_do_only_its_own_work(unit, role):
    forbidden = [
        Enroll("mallory", "left-ring"),
        Enroll("mallory", "left-ring", (picture(5),)),
        ListUsers(),
        RemoveUser("alice"),
        UpdateUser("alice", enabled=False),
        *[Verify("alice")] * (role != "door"),
        *[SetLeds(levels=(9,) * 6)] * (role != "technician"),
    ]
    for request in forbidden:
        with pytest.raises(Refused, match=f"role {role}"):
            unit.client(role).request(request)
    assert unit.client(role).request(Status())["fingers"] == 1


def test_a_screen_hears_prompts_but_no_verdicts(unit):
    screen = unit.client("screen")
    with screen.listen("verdicts") as verdicts, screen.listen("prompts") as prompts:
        assert heard(prompts)
        unit.present(1)
        assert heard(prompts, lambda prompt: prompt["show"] == "welcome")
        assert heard(verdicts, seconds=1) is None
    assert "verdicts socket: the key screen has the role screen" in unit.log()


def test_revoking_cuts_an_open_connection_and_spares_the_others(unit):
    assert unit.cli("keys", "add", "lobby", "--role", "door").status == 0
    assert "lobby" in [line["name"] for line in unit.cli("keys", "list").lines]
    door = open_door(unit)
    with raw_socket(unit, "lobby", zmq.SUB, "verdicts") as lobby:
        assert lobby.recv()
        assert unit.cli("keys", "revoke", "lobby", "--why", "stolen").status == 0
        wait_for(lambda: "Revoked lobby" in unit.log())
        assert unit.present(1)["outcome"] == "match"
        assert door.next("verdict")["unlock"]
        while lobby.poll(1000):
            assert json.loads(lobby.recv())["type"] == "health"
    assert [event.why for event in audit(unit, "key_revoke")] == ["stolen"]


def test_secrets_are_private_and_nothing_listens_beyond_this_machine(unit):
    secrets = [*unit.config.keys_dir.glob("*.key"), unit.config.store_path]
    assert len(secrets) >= 8
    assert {stat.S_IMODE(path.stat().st_mode) for path in secrets} == {0o600}
    assert stat.S_IMODE(unit.config.state_dir.stat().st_mode) == 0o700
    sockets = Config().sockets
    for address in (sockets.requests, sockets.verdicts, sockets.prompts):
        assert address.startswith("tcp://127.0.0.1:")


def test_malformed_requests_are_answered_and_never_stop_scanning(unit):
    generator = random.Random(0)
    nonsense = [b"", b"[" * 4000, b'{"type": "open"}', b'{"type": "status", "extra": 1}']
    nonsense += [b'{"type": "verify", "user": "a\\n"}', b'{"type": "verify", "user": "\xff"}']
    nonsense += [b'{"type": "verify", "user": "alice", "seconds": 1e999}']
    nonsense += [b'{"type": "enroll", "user": "x", "finger": "left-ring", "images": ["AAAA"]}']
    nonsense += [generator.randbytes(generator.randrange(200)) for _ in range(50)]
    with raw_socket(unit, "admin") as socket:
        for data in nonsense:
            socket.send(data)
            while (reply := socket.recv_json())["type"] == "working":
                pass
            assert (reply["type"], reply["status"]) == ("failed", 2), data
        socket.send_multipart([b'{"type": "verify",', b'"user": " "}'])
        assert socket.recv_json()["reason"] == "bad_name"
    assert unit.present(1)["user"] == "alice"


def test_a_flood_is_limited_and_the_door_still_opens(unit):
    with raw_socket(unit, "screen") as socket:
        socket.send(b" " * 5000)
        assert socket.recv_json()["reason"] == "too_large"
        for _ in range(900):
            socket.send(b'{"type": "status"}')
        assert unit.present(1)["user"] == "alice"
        while socket.recv_json().get("reason") != "too_fast":
            pass


def test_a_client_that_dies_in_mid_enrolment_frees_the_scanner_and_leaves_nothing(unit):
    enrolment = Lines(unit, "enroll", "bob", "--finger", "left-ring")
    enrolment.next()
    with unit.admin.listen("prompts") as prompts:
        unit.present(2, 0)
        assert enrolment.next()["taken"] == 1
        assert unit.cli("enroll", "carol", "--finger", "left-ring").lines[0]["error"] == "busy"
        enrolment.process.kill()
        assert heard(prompts, lambda prompt: prompt["show"] == "not_enrolled")
    assert unit.present(1)["user"] == "alice"
    assert [line["user"] for line in unit.cli("users", "list").lines] == ["alice"]
