"""`sim` and the technician's verbs, as typed, against a running daemon."""

import os
import pty
import stat
import subprocess
import sys
from typing import get_args

import cv2
import msgspec
import numpy as np
import pytest

from fvdevice.api import maintenance
from fvdevice.sim.fingers import synthetic_finger
from harness.unit import Unit, picture, wait_for


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    with Unit(tmp_path_factory.mktemp("verbs") / "unit") as unit:
        unit.start()
        unit.people = unit.config.state_dir.parent / "people"
        assert unit.cli("sim", "fingers", unit.people, "--people", 2).status == 0
        assert unit.cli("enroll", "--folder", unit.people).status == 0
        yield unit


@pytest.fixture(autouse=True)
def tidy(unit):
    yield
    unit.control.lift()
    wait_for(lambda: unit.status()["ready"])


def outcomes(ran):
    return [(line["outcome"], line["user"]) for line in ran.lines]


def test_place_gives_a_line_for_each_picture(unit):
    file = unit.people / "person-1/right-index/4.png"
    ran = unit.cli("sim", "place", file, "--synthetic", 2, "--synthetic", 3)
    assert outcomes(ran) == [("match", "person-1"), ("match", "person-2"), ("no_match", None)]
    assert (ran.status, ran.lines[0]["image"]) == (1, str(file))


def test_place_takes_any_size_depth_colour_and_direction(unit, tmp_path):
    finger = synthetic_finger(1, 4)
    pictures = {
        "deep.png": cv2.resize(finger, (1280, 960)).astype(np.uint16) * 257,
        "COLOUR.BMP": cv2.cvtColor(finger, cv2.COLOR_GRAY2BGR),
        "narrow.png": finger[20:230],
    }
    for name, each in pictures.items():
        cv2.imwrite(str(tmp_path / name), np.rot90(each, 3))
    ran = unit.cli("sim", "place", "--tip", "down", *(tmp_path / name for name in pictures))
    assert (ran.status, outcomes(ran)) == (0, [("match", "person-1")] * 3)


def test_bad_input_is_named(unit, tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    for words, named in [
        (["place", tmp_path / "notes.png"], "notes.png"),
        (["fault", "gremlins"], "dead_led"),
        (["fault", "dead_led", "9"], "0, 1, 2"),
        (["fingers", unit.people], "not empty"),
    ]:
        ran = unit.cli("sim", *words)
        assert ran.status == 2 and named in ran.err


def test_a_fault_from_the_command_line_is_named_and_calibration_then_passes(unit, tmp_path):
    assert unit.cli("sim", "fault", "Weak-LED", 1).lines[0]["faults"] == ["weak_led 1"]
    ran = unit.cli("calibrate", "--report", tmp_path / "report.html")
    (result,) = ran.lines
    assert (ran.status, result["ok"], result["findings"][0]["reason"]) == (1, False, "weak_led")
    assert "LED 1" in (tmp_path / "report.html").read_text()

    assert unit.cli("sim", "fault", "--off").lines[0]["faults"] == []
    ran = unit.cli("calibrate")
    assert (ran.status, ran.lines[0]["ok"]) == (0, True), ran.lines[0]["findings"]
    assert unit.present(1)["user"] == "person-1"


def test_an_unplugged_camera_is_a_fault(unit):
    unit.cli("sim", "fault", "camera_unplugged")
    placed, calibrated = unit.cli("sim", "place", "--synthetic", 1), unit.cli("calibrate")
    unit.cli("sim", "fault", "camera_unplugged", "--off")
    assert (placed.status, outcomes(placed)) == (3, [("fault", None)])
    assert calibrated.status == 3


def test_a_sweep_moves_the_light_from_base_to_tip(unit):
    steps = unit.cli("leds", "sweep").lines
    assert [np.argmax(step["zones"]) for step in steps[:4]] == [0, 1, 2, 3]
    assert not any(unit.control.status()["levels"])


def test_leds_off_ends_a_light_left_on(unit):
    holder = unit.spawn("leds", "set", 0, 9, 0, 0, "--seconds", 55, stdout=subprocess.DEVNULL)
    wait_for(lambda: unit.control.status()["levels"] == [0, 9, 0, 0, 0, 0])
    assert unit.cli("leds", "off").status == 0
    assert not any(unit.control.status()["levels"])
    assert holder.wait(30) == 1


@pytest.mark.parametrize(
    "task",
    [
        maintenance.Calibrate(),
        maintenance.SetLeds(levels=(9,) * 6, seconds=1),
        maintenance.LedsOff(),
        maintenance.SweepLeds(),
        maintenance.WatchSensors(seconds=0.2),
        maintenance.CaptureFrame(record=True),
        maintenance.LiveView(seconds=1),
    ],
    ids=lambda task: type(task).__name__,
)
def test_a_task_answers_with_the_types_that_it_declares(unit, task):
    progress_type, result_type = get_args(type(task).__orig_bases__[0])
    steps = []

    def follow(step):
        steps.append(step)
        if step.get("step") == "diffuser" or isinstance(task, maintenance.CaptureFrame):
            unit.control.place_diffuser()
        if step.get("step") == "finger":
            unit.control.place(picture(1))

    result = unit.admin.request(task, follow)
    assert msgspec.convert(result, result_type) == result
    assert msgspec.convert(steps, list[progress_type]) == steps


def test_help_and_the_clients_types_load_nothing_heavy():
    program = """
import sys, fvdevice.api.folders, fvdevice.api.maintenance, fvdevice.sim.control
from fvdevice.cli import main
main(["--help"], standalone_mode=False)
sys.exit(sorted({"fvdevice.daemon", "jinja2", "numpy"} & set(sys.modules)) or None)
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")


def test_sensors_ends_by_itself(unit):
    unit.cli("sim", "touch", "base")
    ran = unit.cli("sensors", "--seconds", 1)
    assert (ran.status, ran.lines[-1]["base"], ran.lines[-1]["tip"]) == (0, True, False)


def test_capture_saves_private_pictures(unit, tmp_path):
    unit.cli("sim", "place", "--hold", "--synthetic", 1)
    (result,) = unit.cli("capture", tmp_path / "shots").lines
    files = sorted((tmp_path / "shots").iterdir())
    assert result["quality"] > 0 and len(files) > 3
    assert cv2.imread(str(files[0])).shape[:2] == (480, 640)
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


def test_live_draws_in_a_terminal(unit):
    unit.cli("sim", "place", "--hold", "--synthetic", 1)
    near, far = pty.openpty()
    command = [sys.executable, "-m", "fvdevice", "live", "--seconds", "2"]
    settings = {"FVDEVICE_CONFIG": str(unit.config_path), "TERM": "xterm-256color"}
    with subprocess.Popen(command, stdout=far, env=os.environ | settings) as live:
        os.close(far)
        with os.fdopen(near, "rb", 0) as terminal:
            shown = b""
            try:
                while part := terminal.read(1 << 16):
                    shown += part
            except OSError:  # how a pty says that the other end has closed
                pass
    assert live.returncode == 0
    assert all(word in shown.decode() for word in ("▀", "zones", "quality"))


def test_a_run_that_cannot_start_leaves_no_old_report_standing(unit, tmp_path):
    report = tmp_path / "report.html"
    report.write_text("Calibrated and saved")
    assert unit.cli("calibrate", "--report", report, "--key", tmp_path / "absent.key").status
    assert "Not finished" in report.read_text() and "saved" not in report.read_text()
