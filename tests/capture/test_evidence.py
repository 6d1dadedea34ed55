"""Recordings and support bundles, from the command line."""

import io
import json
import stat
import zipfile

import pytest

from fvdevice.api.requests import UpdateUser
from fvdevice.capture.recording import Recorder
from fvdevice.capture.replay import read_recording, replay
from fvdevice.config import Config
from harness.unit import Unit, fvdevice, wait_for
from harness.virtual_scanner import SMALL, VirtualScanner
from tests.capture.test_scan import finger


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    with Unit(tmp_path_factory.mktemp("evidence") / "unit") as unit:
        unit.start()
        yield unit


@pytest.fixture(scope="module")
def recording(unit):
    file = unit.config_path.with_name("scan.zip")
    unit.cli("sim", "place", "--hold", "--synthetic", 1)
    assert unit.cli("capture", "--record", file).lines[0]["files"] == [str(file)]
    unit.control.lift()
    return file


@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize(
    "settings", [{}, {"readout_ms": 0}, {"delay_ms": 50, "settle_ms": 500, "sun": 15}], ids=str
)
def test_a_replay_gives_the_figures_of_the_scan(tmp_path, calibrated, settings):
    scanner = VirtualScanner(**settings)
    if calibrated:
        scanner.calibrate(folder=tmp_path)
    with Recorder(scanner.camera) as recorder:
        recorder.keep_frames()
        scanner.present(finger(scanner, 1))
    file = tmp_path / "scan.zip"
    file.write_bytes(recorder.save(Config(state_dir=tmp_path, camera=SMALL), scanner.scan.tries))
    replayed = [each.report() for each in replay(*read_recording(file))]
    assert replayed == [each.report() for each in scanner.scan.tries]


def test_a_recording_is_private_and_replays_with_no_configuration(unit, recording):
    assert stat.S_IMODE(recording.stat().st_mode) == 0o600
    index = json.loads(zipfile.ZipFile(recording).read("scan.json"))
    assert len(index["frames"]) > 8 and len(index["lights"]) >= 4 and index["sensors"]
    ran = fvdevice("replay", recording, "--json")
    assert (ran.status, ran.lines[-1]["ok"]) == (0, True)
    assert ran.lines[-1]["stillness"] == ran.lines[-1]["recorded"]["stillness"]
    assert "Light check's chance" in fvdevice("replay", recording).out
    assert unit.cli("capture", "--record", recording).lines[0]["error"] == "file_exists"


@pytest.mark.parametrize("harm", ["cut", "no index", "no frame", "newer", "no frames"])
def test_a_harmed_recording_is_named(recording, tmp_path, harm):
    files = {
        name: zipfile.ZipFile(recording).read(name)
        for name in zipfile.ZipFile(recording).namelist()
    }
    index = json.loads(files["scan.json"])
    index |= {"newer": {"format": 2}, "no frames": {"frames": []}}.get(harm, {})
    files["scan.json"] = json.dumps(index)
    files.pop({"no index": "scan.json", "no frame": "frames/003.png"}.get(harm), None)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    (tmp_path / "harmed.zip").write_bytes(data.getvalue()[: 50_000 if harm == "cut" else None])
    ran = fvdevice("replay", tmp_path / "harmed.zip", "--json")
    assert "Traceback" not in ran.err
    assert (ran.status, ran.lines[0]["ok"]) == (1 if harm == "no frames" else 2, False)


def test_a_support_bundle_has_the_scanners_story_and_nobodys_name(unit, tmp_path):
    def parts():
        assert unit.cli("support", tmp_path / "support.zip").status == 0
        archive = zipfile.ZipFile(tmp_path / "support.zip")
        assert not any(b"ebulon" in archive.read(name) for name in archive.namelist())
        return {name: json.loads(archive.read(name)) for name in archive.namelist()}

    unit.enrol("zebulon", 1)
    unit.admin.request(UpdateUser("zebulon", name="Zebulon"))
    assert unit.cli("calibrate").status == 0 and unit.who(1) == "zebulon"
    unit.control.fault("camera_reset")
    wait_for(lambda: "Recovered from camera_missing" in unit.log())
    found = parts()
    assert found["controls.json"] == {"Brightness": 0} and found["calibration.json"]["format"] == 2
    assert {"Tried", "HardwareDown"} <= {entry["event"] for entry in found["log.json"]}
    assert "numpy" in found["versions.json"]
    unit.stop()
    found = parts()
    assert [each["event"] for each in found["faults.json"]] == ["fault", "recovered"]
    assert "no_daemon" in found["missing.json"][0]
