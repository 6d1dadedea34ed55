"""`fvdevice doctor` names each thing that is wrong, with the daemon down or up."""

import os
import shutil
import signal
import socket
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from firmware_protocol import messages
from fvdevice.api.client import Client
from fvdevice.capture.calibration.file import (
    Calibration,
    SavedShadow,
    camera_settings,
    save_calibration,
)
from fvdevice.config import load_config
from fvdevice.hardware import v4l2
from fvdevice.hardware.camera import Frame
from fvdevice.hardware.serial_board import SerialBoard
from fvdevice.provision.doctor import examine
from fvdevice.provision.initialise import initialise
from fvdevice.provision.keys import revoke_key
from fvdevice.sim.board import SimulatedBoard
from harness.unit import Unit, fvdevice, wait_for

CHECKS = """configuration permissions keys store people duplicates risk clock audit
    daemon ports camera board firmware calibration"""


def found(path, result="failed"):
    findings = examine(path, lambda: Client.from_config(load_config(path), "technician"))
    return {finding.check: finding.reason for finding in findings if finding.result == result}


def calibrate(path, serial):
    config = load_config(path)
    settings, window = camera_settings(config.camera), (0, 1, 0, 1)
    shadow = SavedShadow(72, 0.1, 0.01, [])
    save_calibration(
        config, Calibration("now", serial, settings, "right", window, 0, 0, [], shadow=shadow)
    )


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def simulated(tmp_path):
    return initialise(tmp_path / "unit", simulated=True)


@pytest.fixture
def board(tmp_path):
    with closing(SimulatedBoard(tmp_path / "port", "UNIT-7")) as board:
        yield board


@pytest.fixture
def real(simulated, board):
    """A unit with the real drivers, a simulated board and no camera."""
    devices = f"board: {{port: {board.link}}}\ncamera: {{device: {board.link}.absent}}"
    edit(simulated, "simulated: true", devices)
    calibrate(simulated, "UNIT-7")
    return simulated


def test_a_fresh_simulated_unit_passes(simulated):
    ran = fvdevice("doctor", "--config", simulated, "--json")
    [report] = ran.lines
    assert (ran.status, report["ok"]) == (0, True)
    assert [check["check"] for check in report["checks"]] == CHECKS.split()


def test_a_bad_configuration_fails_with_the_key(simulated):
    edit(simulated, "simulated:", "simulatd:")
    ran = fvdevice("doctor", "--config", simulated)
    assert ran.status == 1 and "FAILED" in ran.out and "simulatd" in ran.out
    assert fvdevice("doctor", "--config", simulated, "--json").lines[0]["ok"] is False
    assert found(simulated.with_name("absent.yaml")) == {"configuration": "no_configuration"}


@pytest.mark.parametrize(
    ("name", "mode"), [("keys/store.key", 0o644), ("state", 0o755), ("keys/clients.json", 0o666)]
)
def test_loose_permissions_are_mended_by_the_remedy(tmp_path, name, mode):
    path = initialise(tmp_path / "it's mine", simulated=True)
    (path.parent / name).chmod(mode)
    assert found(path) == {"permissions": "bad_permissions"}
    finding = fvdevice("doctor", "--config", path, "--json").lines[0]["checks"][1]
    assert os.system(finding["message"].partition("Run: ")[2]) == 0
    assert found(path) == {}


@pytest.mark.parametrize(
    ("name", "harm", "failures"),
    [
        ("keys/device.key", "remove", {"keys": "no_key"}),
        ("keys/device.key", "garble", {"keys": "bad_key"}),
        ("keys/device.key", "swap", {"keys": "foreign_key"}),
        ("keys/door.key", "swap", {"keys": "foreign_key"}),
        ("keys/store.key", "swap", {"store": "store_key"}),
        ("state/store.db", "remove", {"store": "store_missing"}),
        ("state/store.db", "garble", {"store": "store_damaged"}),
        ("state/calibration.json", "garble", {"calibration": "calibration_damaged"}),
    ],
)
def test_a_harmed_file_is_named(tmp_path, simulated, name, harm, failures):
    path = simulated.parent / name
    if harm == "remove":
        path.unlink()
    elif harm == "garble":
        path.write_bytes(b"\xff garbled" * 1000)
    else:
        shutil.copy(initialise(tmp_path / "other", simulated=True).parent / name, path)
    assert found(simulated) == failures


def test_a_unit_with_no_door_key_is_warned(simulated):
    for name in ("door", "osdp"):
        revoke_key(simulated.parent / "keys", name)
    assert found(simulated, "warning")["keys"] == "no_key"


def test_a_taken_port_is_named(simulated):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        edit(simulated, "ipc://state/verdicts", f"tcp://127.0.0.1:{squatter.getsockname()[1]}")
        assert found(simulated) == {"ports": "cannot_listen"}
    assert found(simulated) == {}


def test_hardware_is_tried_directly_when_the_daemon_is_down(real, board, monkeypatch):
    camera = {"camera": "camera_missing"}
    assert found(real) == camera
    with closing(SerialBoard(str(board.link))):
        assert found(real) == camera | {"board": "board_busy"}
    calibrate(real, "ANOTHER")
    assert found(real) == camera | {"calibration": "calibration_other_board"}
    (real.parent / "state/calibration.json").unlink()
    board.set_sensors(False, True)
    assert found(real) == camera | {"board": "stuck_sensor", "calibration": "not_calibrated"}
    monkeypatch.setattr(messages, "FIRMWARE", (0, 9, 0))
    assert found(real, "warning")["firmware"] == "firmware_differs"


@pytest.mark.parametrize(("fps", "result"), [(30, "ok"), (15, "warning")])
def test_the_cameras_real_rate_is_measured(real, monkeypatch, fps, result):
    frames = (Frame(np.zeros((1, 1)), time.monotonic() + n / fps) for n in range(99))
    camera = SimpleNamespace(read=frames.__next__, close=frames.close)
    monkeypatch.setattr(v4l2, "V4l2Camera", lambda _: camera)
    assert "camera" in found(real, result)


@pytest.mark.parametrize(
    ("told", "expected"),
    [
        ({"site_stale_s": 600}, ("daemon", "warning", "site_behind")),
        ({"faults": {"store_full": "Make room."}}, ("daemon", "failed", "store_full")),
        ({"advice": {"maintenance": "Wait."}}, ("daemon", "warning", "maintenance")),
        ({"advice": {"clean_window": "Clean it."}}, ("camera", "failed", "clean_window")),
        ({"advice": {"clock_wrong": "Set it."}}, ("clock", "failed", "clock_wrong")),
        ({"faults": {"camera_busy": "Free it."}}, ("camera", "failed", "camera_busy")),
    ],
)
def test_what_the_daemon_reports_is_passed_on(simulated, told, expected):
    status = {"device": load_config(simulated).device, "door": "front", "simulated": True}
    status |= {"fault": None, "message": None, "warnings": [], "site_stale_s": None}
    status |= {"faults": {}, "advice": {}}
    status |= {"board_serial": "UNIT-7", "firmware": "1.0.0", "fingers": 0} | told
    findings = examine(simulated, lambda: SimpleNamespace(request=lambda *_, **__: status))
    assert expected in [(finding.check, finding.result, finding.reason) for finding in findings]


def test_a_running_daemon_is_asked(tmp_path):
    with Unit(tmp_path) as unit:
        path = unit.config_path
        unit.start()
        assert (found(path), found(path, "warning")) == ({}, {"calibration": "not_calibrated"})
        for part in ("camera", "board"):
            unit.control.fault(f"{part}_unplugged", True)
            wait_for(lambda part=part: found(path) == {part: f"{part}_missing"})
            unit.control.fault(f"{part}_unplugged", False)
        wait_for(lambda: found(path) == {})

        calibrate(path, "ANOTHER")
        edit(path, 'door: "front"', "door: back")
        assert found(path) == {"daemon": "restart_needed", "calibration": "calibration_other_board"}

        unit.daemon.send_signal(signal.SIGSTOP)
        try:
            assert found(path)["ports"] == "cannot_listen"
        finally:
            unit.daemon.send_signal(signal.SIGCONT)
