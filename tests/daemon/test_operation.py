"""Faults, supervision and metrics, in a real daemon."""

import os
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest

from fvdevice.api.requests import Status
from harness.unit import Unit, picture, wait_for
from harness.watching import audit, open_door


@pytest.mark.parametrize("fault", ["camera_unplugged", "board_unplugged"])
def test_lost_hardware_is_a_fault_and_scanning_resumes_when_it_returns(unit, fault):
    unit.enrol("alice", 1)
    door = open_door(unit)
    unit.control.place(picture(1))
    unit.control.fault(fault)
    reason = wait_for(lambda: unit.status()["fault"])
    assert unit.cli("status").status == 3
    assert unit.present(1)["outcome"] == "fault"
    assert audit(unit, "fault")[0].why == reason
    unit.control.fault(fault, False)
    wait_for(lambda: unit.status()["ready"])
    assert unit.present(2)["outcome"] == "no_match"
    while door.next("verdict")["reason"] != "no_match":
        assert door.seen[-1]["reason"] in ("fault", "retry")


def test_doctor_recalls_a_dead_led_until_a_calibration_succeeds(unit):
    unit.control.fault("dead_led", part=2)
    assert unit.cli("calibrate").status == 1
    doctor = unit.cli("doctor")
    assert (doctor.status, doctor.lines[0]["checks"][-1]["reason"]) == (1, "dead_led")
    unit.control.fault("dead_led", False, part=2)
    assert unit.cli("calibrate").status == 0
    assert unit.cli("doctor").status == 0


def test_a_full_disk_is_a_named_fault_with_a_shut_door(unit):
    unit.enrol("alice", 1)
    door = open_door(unit)
    with unit.full_disk():
        assert unit.present(1)["outcome"] == "fault"
        verdict = door.next("verdict")
        assert (verdict["unlock"], verdict["user"]) == (False, None)
        assert unit.status()["fault"] == verdict["detail"] == "store_full"
    wait_for(lambda: unit.status()["ready"])
    assert unit.present(1)["user"] == "alice"


def test_a_locked_store_is_a_named_fault_and_the_daemon_goes_on_answering(unit):
    unit.enrol("alice", 1)
    with closing(sqlite3.connect(unit.config.store_path)) as hog:
        hog.execute("BEGIN IMMEDIATE")
        assert unit.present(1)["outcome"] == "fault"
        for _ in range(3):
            time.sleep(1)
            assert unit.admin.request(Status(), patience_s=2)["fault"] == "store_busy"
    wait_for(lambda: unit.status()["ready"])


def test_systemd_is_told_and_no_core_can_be_dumped(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, Unit(tmp_path) as unit:
        systemd.bind(f"\0fvdevice-test-{id(unit)}")
        systemd.settimeout(120)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@fvdevice-test-{id(unit)}")
        unit.log_path.touch()
        journal = unit.log_path.stat()
        monkeypatch.setenv("JOURNAL_STREAM", f"{journal.st_dev}:{journal.st_ino}")
        daemon, notices = unit.spawn("run"), []
        while "STATUS=ready" not in notices:
            notices += systemd.recv(4096).decode().split()
        assert notices.index("READY=1") < notices.index("WATCHDOG=1")
        limits = Path(f"/proc/{daemon.pid}/limits").read_text()
        assert "Max core file size 0 0" in " ".join(limits.split())
        daemon.terminate()
        while systemd.recv(4096) != b"STOPPING=1":
            pass
        assert daemon.wait(30) == 0
        assert unit.log().splitlines()[-1].startswith("<6>Stopped")


HUNG_SCANNER = """
import pathlib, sys, threading
from fvdevice.config import load_config
from fvdevice.daemon.run import run_daemon
run_daemon(load_config(pathlib.Path(sys.argv[1])), threading.Event().wait, None)
"""


def test_the_watchdog_goes_unfed_if_the_scanner_hangs_though_requests_are_served(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd, Unit(tmp_path) as unit:
        systemd.bind(f"\0fvdevice-test-{id(unit)}")
        environment = os.environ | {"NOTIFY_SOCKET": f"@fvdevice-test-{id(unit)}"}
        command = [sys.executable, "-c", HUNG_SCANNER, unit.config_path]
        with subprocess.Popen(command, env=environment) as daemon:
            try:
                while systemd.recv(4096) != b"READY=1":
                    pass
                systemd.settimeout(3)
                with pytest.raises(TimeoutError):
                    for _ in range(20):
                        systemd.recv(4096)
                assert unit.status()["fault"] == "starting"
            finally:
                daemon.kill()


def test_a_bad_address_is_a_bad_configuration_which_systemd_does_not_retry(tmp_path):
    with Unit(tmp_path) as unit:
        text = unit.config_path.read_text()
        unit.config_path.write_text(text.replace("ipc://state/verdicts", "localhost:7451"))
        ran = unit.cli("run")
    assert (ran.status, ran.lines[0]["error"]) == (2, "bad_address")


def test_metrics_count_outcomes_and_name_nobody(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with Unit(tmp_path, f"metrics: {{port: {port}}}") as unit:
        unit.start()
        unit.enrol("alice", 1)
        unit.present(1)
        unit.control.fault("board_unplugged")
        wait_for(lambda: unit.status()["fault"])
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
            text = page.read().decode()
    assert 'fvdevice_verdicts_total{outcome="match",reason="recognised"} 1.0' in text
    assert "fvdevice_latency_seconds_count 1.0" in text
    assert "fvdevice_picture_quality_count 1.0" in text
    assert 'fvdevice_faults_total{reason="board_' in text
    assert "alice" not in text
