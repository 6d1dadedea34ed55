import json
import os
from html.parser import HTMLParser

import msgspec
import numpy as np
import pytest

from fvdevice.access.events import HardwareUp
from fvdevice.capture.calibration import procedure
from fvdevice.capture.calibration.file import load_calibration
from fvdevice.capture.calibration.report import as_page, as_text
from fvdevice.capture.optics import Optics
from fvdevice.errors import Refused
from fvdevice.sim.scene import DIFFUSER, Build
from fvdevice.vein.pictures import read_picture
from tests.capture.bench import FAST, Bench, shows
from tests.capture.test_scanner import stamped_late


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    with Bench(tmp_path_factory.mktemp("calibrated")) as bench:
        bench.ready()
        bench.result = bench.calibrate()
        bench.file = bench.config.state_dir / "calibration.json"
        bench.saved = bench.file.read_bytes()
        yield bench


def findings(result):
    return [(finding["reason"], finding["part"]) for finding in result["findings"]]


def test_a_sound_scanner_is_calibrated_and_recognises_as_before(calibrated):
    assert calibrated.result["ok"]
    assert [e.warnings for e in calibrated.seen if isinstance(e, HardwareUp)][:2] == [
        ("not_calibrated",),
        (),
    ]
    assert all(shows(calibrated.scan(calibrated.finger(seed)), seed) for seed in range(3))


@pytest.mark.parametrize(
    ("fault", "part", "named"),
    [
        ("dead_led", "2", [("dead_led", 2)]),
        ("dead_led", "5", [("dead_led", 5)]),
        ("weak_led", "0", [("weak_led", 0)]),
        ("miswired_led", "1", [("miswired_led", 1), ("miswired_led", 2)]),
        ("miswired_led", "3", [("miswired_led", 3), ("miswired_led", 4)]),
        ("stuck_sensor", "tip", [("stuck_sensor", "tip")]),
        ("dead_sensor", "base", [("dead_sensor", "base")]),
        ("banding", None, [("banding", None)]),
        ("stray_light", None, [("stray_light", None)]),
        ("dirty_window", None, [("dirty_window", None)]),
        ("frozen_camera", None, [("frozen_camera", None)]),
        ("replayed_video", None, [("not_live", None)]),
        ("glowing_screen", None, [("not_live", None), ("stray_light", None)]),
    ],
)
def test_each_fault_is_named_and_the_old_calibration_kept(
    calibrated, monkeypatch, fault, part, named
):
    if fault.endswith("sensor"):
        monkeypatch.setattr(procedure, "CLEAR_S" if "stuck" in fault else "SECOND_SENSOR_S", 1)
    calibrated.world.fault(fault, True, part)
    result = calibrated.calibrate()
    calibrated.world.fault(fault, False)
    assert (result["ok"], findings(result)) == (False, named)
    assert result["findings"][0]["message"] in as_text(result)
    assert calibrated.file.read_bytes() == calibrated.saved


def test_a_finger_is_never_saved_as_the_window(calibrated):
    assert findings(calibrated.calibrate(calibrated.finger(1))) == [("not_a_diffuser", None)]
    assert calibrated.file.read_bytes() == calibrated.saved


def test_nor_is_a_real_one(calibrated, sdumla):
    picture = read_picture(min(sdumla.glob("*/*/*_1.*")))
    assert not calibrated.calibrate(calibrated.world.scene.fit(picture))["ok"]


def test_a_full_disk_keeps_the_old_calibration(calibrated, monkeypatch):
    def full(_):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "fsync", full)
    assert calibrated.calibrate().reason == "calibration_not_saved"
    assert calibrated.file.read_bytes() == calibrated.saved


def test_another_board_is_noticed(calibrated):
    calibrated.world.fault("another_board")
    assert "calibration_other_board" in calibrated.ready().warnings
    calibrated.world.fault("another_board", False)
    assert calibrated.ready().warnings == ()


def test_an_unusual_build_is_measured(tmp_path):
    """Mounted the other way round, behind a slot, with a late camera that has a tone curve."""
    build = Build(gains=(1.3, 0.85, 1.2, 0.9, 1, 1), spill=0.4, gamma=1.8, dirt=0.009)
    bench = Bench(tmp_path, build=build, wrap_camera=stamped_late(0.011))
    bench.world.scene._tip = "left"
    slot = np.zeros((240, 320), np.float32)
    slot[48:216, :288] = DIFFUSER
    with bench:
        bench.ready()
        result = bench.calibrate(slot)
        assert findings(result) == []
        optics = Optics.measured(load_calibration(bench.config))
        assert optics.tip == "left"
        assert optics.window == pytest.approx((0.1, 1.0, 0.1, 0.8), abs=0.02)
        assert optics.gamma == pytest.approx(1.8, abs=0.1)
        assert optics.opens_s < -0.0105 and optics.closes_s > -0.0085
        assert result["after"]["zone_error"] < 0.05 < result["before"]["zone_error"]
        assert result["after"]["marks"] < 0.7 * result["before"]["marks"]
        assert "direction has changed" in as_text(result)
        assert shows(bench.scan(bench.finger(1)[::-1, ::-1]), 1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda saved: saved[:1000], "calibration_damaged"),
        (lambda saved: saved.replace(b'"gamma":1', b'"gamma":2'), "calibration_damaged"),
        (lambda saved: json.dumps({"format": 2, "else": 1}).encode(), "calibration_newer"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(calibrated, tmp_path, change, reason):
    (tmp_path / "calibration.json").write_bytes(change(calibrated.saved))
    with pytest.raises(Refused) as refusal:
        load_calibration(msgspec.structs.replace(calibrated.config, state_dir=tmp_path))
    assert refusal.value.reason == reason


def test_other_camera_settings_are_noticed(calibrated):
    camera = msgspec.structs.replace(FAST, exposure_us=5000)
    with pytest.raises(Refused, match="other camera settings"):
        load_calibration(msgspec.structs.replace(calibrated.config, camera=camera))


def test_the_report_has_plots_and_keeps_a_name_as_text(calibrated):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(as_page(calibrated.result, "<script>"))
    assert (tags.count("svg"), tags.count("polyline"), tags.count("img")) == (2, 8, 1)
    assert "script" not in tags
