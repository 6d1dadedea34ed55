"""The door's rule against a real daemon, through real sockets."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.unit import wait_for
from harness.watching import audit, open_door

EXAMPLE = Path(__file__).parents[2] / "docs/examples/relay_door.py"


@pytest.fixture
def unit(unit):
    unit.enrol("alice", 1)
    return unit


def test_a_verdict_held_up_by_a_paused_controller_does_not_unlock(unit):
    door = open_door(unit)
    door.process.send_signal(signal.SIGSTOP)
    assert unit.present(1)["outcome"] == "match"
    time.sleep(2.1)
    door.process.send_signal(signal.SIGCONT)
    verdict = door.next("verdict")
    assert (verdict["unlock"], verdict["reason"]) == (False, "expired")
    unit.present(1)
    assert door.next("verdict")["unlock"]


def test_a_restart_of_either_side_replays_nothing(unit):
    door = open_door(unit)
    unit.present(1)
    assert door.next("verdict")["unlock"]
    door.process.kill()
    door = open_door(unit)
    unit.stop(kill=True)
    door.next("dead")
    unit.start()
    door.next("ready")
    unit.present(2)
    assert door.next("verdict")["reason"] == "no_match"
    unit.present(1)
    assert door.next("verdict")["unlock"]


def test_quiet_is_told_from_dead(unit):
    door = open_door(unit)
    time.sleep(3)
    unit.present(1)
    assert door.next()["event"] == "verdict"
    unit.daemon.send_signal(signal.SIGSTOP)
    assert door.next(seconds=3) == {"event": "dead"}
    unit.daemon.send_signal(signal.SIGCONT)
    door.next("ready")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("simulated: true", "", "simulated"), ('door: "front"', "door: back", "other_door")],
)
def test_a_real_door_or_another_door_stays_shut(unit, old, new, reason):
    other = unit.config_path.with_name("other.yaml")
    other.write_text(unit.config_path.read_text().replace(old, new))
    door = open_door(unit, "--config", other)
    assert unit.present(1)["outcome"] == "match"
    verdict = door.next("verdict")
    assert (verdict["unlock"], verdict["user"], verdict["reason"]) == (False, None, reason)
    wait_for(lambda: "Nothing will unlock" in unit.log())


def test_a_wall_clock_that_jumps_changes_nothing(unit, tmp_path, monkeypatch):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
    if library is None:
        pytest.skip("needs Debian's libfaketime")
    offset = tmp_path / "offset"
    offset.write_text("+0")
    with monkeypatch.context() as environment:
        environment.setenv("LD_PRELOAD", str(library))
        environment.setenv("FAKETIME_TIMESTAMP_FILE", str(offset))
        environment.setenv("FAKETIME_NO_CACHE", "1")
        environment.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        door = open_door(unit)
    door.process.send_signal(signal.SIGSTOP)
    unit.present(1)
    time.sleep(2.1)
    offset.write_text("-3")  # by the wall, no time has passed
    door.process.send_signal(signal.SIGCONT)
    assert door.next("verdict")["reason"] == "expired"
    offset.write_text("+400d")
    unit.present(1)
    assert door.next("verdict")["unlock"]


def test_messages_lost_in_a_reconnection_are_noticed(unit):
    door = open_door(unit)
    door.process.send_signal(signal.SIGSTOP)
    unit.cli("keys", "revoke", "osdp")  # cuts every connection
    wait_for(lambda: "Revoked osdp" in unit.log())
    unit.present(1)
    door.process.send_signal(signal.SIGCONT)
    assert door.next("missed")["messages"] >= 1
    assert len(audit(unit, "verdict")) == 1
    assert not any(line.get("unlock") for line in door.seen)


def test_the_example_controller_works_a_relay(unit, tmp_path):
    relay = tmp_path / "relay"
    with subprocess.Popen([sys.executable, EXAMPLE, unit.config_path, relay]) as controller:
        try:
            wait_for(relay.exists)
            unit.present(2)
            assert wait_for(relay.read_text) == "0"
            unit.present(1)
            wait_for(lambda: relay.read_text() == "1")
        finally:
            controller.terminate()
    assert relay.read_text() == "0"
