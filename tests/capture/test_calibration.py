import json
import os
import shutil
from html.parser import HTMLParser
from pathlib import Path

import msgspec
import numpy as np
import pytest

from fvdevice.access.events import HardwareUp
from fvdevice.capture.calibration import procedure
from fvdevice.capture.calibration.file import load_calibration
from fvdevice.capture.calibration.report import as_page, as_text
from fvdevice.capture.optics import Optics
from fvdevice.config import CameraConfig, Config
from fvdevice.errors import Refused
from fvdevice.sim.scene import DIFFUSER, Build, Thing
from fvdevice.vein.pictures import read_picture
from harness.random_scanners import OMNIVISION
from harness.virtual_scanner import SMALL, VirtualScanner
from tests.capture.bench import FAST, Bench, shows
from tests.capture.test_scan import NOMINAL, finger, profiles, recognises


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


def saved_in(folder):
    return load_calibration(Config(state_dir=folder, camera=SMALL))


def test_a_sound_scanner_is_calibrated_and_recognises_as_before(calibrated):
    assert calibrated.result["ok"] and calibrated.result["proof"]["passed"] >= 3
    assert [e.warnings for e in calibrated.seen if isinstance(e, HardwareUp)][:2] == [
        ("not_calibrated",),
        (),
    ]
    assert all(shows(calibrated.scan(calibrated.finger(seed)), seed) for seed in range(3))


@pytest.mark.parametrize(
    ("fault", "part", "named"),
    [
        ("stuck_sensor", "tip", [("stuck_sensor", "tip")]),
        ("dead_sensor", "base", [("dead_sensor", "base")]),
        ("chattering_sensor", "base", [("chattering_sensor", None)]),
        ("frozen_camera", None, [("frozen_camera", None)]),
        ("replayed_video", None, [("not_live", None)]),
        ("glowing_screen", None, [("not_live", None), ("stray_light", None)]),
    ],
)
def test_a_fault_that_leaves_nothing_to_measure_is_named_and_the_old_calibration_kept(
    calibrated, monkeypatch, fault, part, named
):
    if fault.endswith("sensor"):
        monkeypatch.setattr(procedure, "SECOND_SENSOR_S" if "dead" in fault else "CLEAR_S", 1.5)
    calibrated.world.fault(fault, True, part)
    result = calibrated.calibrate()
    calibrated.world.fault(fault, False)
    assert (result["ok"], result["saved"], findings(result)) == (False, False, named)
    assert result["findings"][0]["message"] in as_text(result)
    assert calibrated.file.read_bytes() == calibrated.saved


@pytest.mark.parametrize(
    ("build", "settings", "named", "kept"),
    [
        (Build(gains=(1, 1, 0, 1, 1, 1)), {}, [("dead_led", 2)], "profiles"),
        (Build(gains=(1, 1, 1, 1, 1, 0)), {}, [("dead_led", 5)], "profiles"),
        (Build(gains=(0.3, 1, 1, 1, 1, 1)), {}, [("weak_led", 0)], "profiles"),
        (
            Build(wiring=(0, 2, 1, 3, 4, 5)),
            {},
            [("miswired_led", 1), ("miswired_led", 2)],
            "profiles",
        ),
        (
            Build(wiring=(0, 1, 2, 4, 3, 5)),
            {},
            [("miswired_led", 3), ("miswired_led", 4)],
            "profiles",
        ),
        (Build(banding=0.04), {}, [("banding", None)], "pattern_png"),
        (Build(dirt=0.03), {}, [("dirty_window", None)], "pattern_png"),
        (Build(), {"sun": 10}, [("stray_light", None)], "tone"),
        (Build(), {"sun": 20, "sun_flicker": 0.3}, [("stray_light", None)], "profiles"),
    ],
)
def test_a_defect_is_named_and_costs_only_what_it_spoils(tmp_path, build, settings, named, kept):
    assert VirtualScanner(delay_ms=0).calibrate(folder=tmp_path)["ok"]
    before = saved_in(tmp_path)
    result = VirtualScanner(build=build, delay_ms=60, **settings).calibrate(folder=tmp_path)
    after = saved_in(tmp_path)
    assert (result["ok"], result["saved"], findings(result)) == (False, True, named)
    assert getattr(after, kept) == getattr(before, kept)
    assert after.opens_s == pytest.approx(before.opens_s - 0.06, abs=0.015)
    assert after.defects == [named[0][0]]


def test_with_a_dead_led_the_report_shows_the_others_whole_and_no_marks():
    sound = np.array(VirtualScanner().calibrate()["profiles"])
    gains = list(Build().gains)
    gains[2] = 0
    result = VirtualScanner(build=Build(gains=tuple(gains))).calibrate()
    others = [0, 1, 3, 4, 5]
    beams = np.array(result["profiles"])
    assert (
        beams[others] == pytest.approx(sound[others], rel=0.1, abs=0.03) and beams[2].max() < 0.05
    )
    page = as_page(result, "scanner")
    assert "<img" not in page
    assert page.count(">not judged<") == 5


@pytest.mark.parametrize(
    "settings",
    [
        {"readout_ms": 0, "delay_ms": 0, "jitter_ms": 0, "tone": "linear", "black": 30},
        {"readout_ms": 30, "delay_ms": 70, "jitter_ms": 0, "tone": OMNIVISION, "black": -8},
        {"readout_ms": 15, "delay_ms": 240, "jitter_ms": 0, "tone": "srgb", "range": "video"},
    ],
    ids=["global", "rolling", "late"],
)
def test_timing_black_and_tone_are_measured(settings):
    scanner = VirtualScanner(settle_ms=0, **settings)
    assert findings(scanner.calibrate()) == []
    timing, delay_s, readout_s = (
        scanner.optics.timing,
        *(settings[k] / 1e3 for k in ("delay_ms", "readout_ms")),
    )
    assert timing.readout_s == pytest.approx(readout_s, abs=0.003)
    assert timing.opens_s == pytest.approx(-delay_s - 0.001, abs=0.003)
    assert timing.closes_s == pytest.approx(0.01 + readout_s - delay_s + 0.001, abs=0.003)
    scanner.place(DIFFUSER)
    frames = [scanner.camera.shoot((level,) * 4 + (0, 0)).frame for level in (0, 8, 24, 64)]
    black, *lights = (scanner.optics.light(frame).mean() for frame in frames)
    assert (lights - black) / (lights[1] - black) == pytest.approx([1 / 3, 1, 8 / 3], rel=0.04)
    assert recognises(scanner, [1]) and profiles(scanner) == ["quick"]


@pytest.mark.parametrize(
    ("build", "settings", "reason"),
    [
        (Build(), {"tone": "linear", "black": -70}, "poor_tone"),
        (Build(), {"tone": "0,120,121,122,255"}, "poor_tone"),
        (Build(), {"dropped": 0.6}, "lost_frames"),
        (Build(), {"delay_ms": 450}, "not_live"),
        (Build(spill=1.2), {"scatter_mm": 20}, "not_live"),
        (Build(), {"sun": 200}, "stray_light"),
        (Build(gains=(0.04,) * 6), {"tone": "linear"}, "too_dark"),
        (Build(gains=(60,) * 6), {}, "too_bright"),
    ],
    ids=str,
)
def test_a_scanner_that_could_not_match_is_no_success(build, settings, reason):
    result = VirtualScanner(build=build, **settings).calibrate()
    assert not result["ok"] and (reason, None) in findings(result)


def test_a_scanner_that_fails_the_proof_is_not_saved():
    scanner = VirtualScanner()
    scanner.shown = lambda levels: NOMINAL if len({*levels[:4]}) > 2 else levels
    result = scanner.calibrate()
    assert (result["saved"], findings(result)) == (False, [("not_live", None)])


@pytest.mark.parametrize("sun", [0, 10])
def test_a_finger_is_never_saved_as_the_window(sun):
    scanner = VirtualScanner(sun=sun)
    result = scanner.calibrate(finger(scanner, 1))
    assert ("not_a_diffuser", None) in findings(result) and not result["saved"]
    assert "window_png" not in result


def test_nor_is_a_real_one(sdumla):
    for path in sorted(sdumla.glob("*/*/*_1.*"))[::60]:
        scanner = VirtualScanner()
        result = scanner.calibrate(scanner.finger(read_picture(path)))
        assert not result["ok"] and "window_png" not in result
        assert scanner.optics.pattern == 1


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
    assert "calibration_other_board" not in calibrated.ready().warnings


def test_an_unusual_build_is_measured():
    """Mounted the other way round, behind a slot."""
    build = Build(gains=(1.3, 0.85, 1.2, 0.9, 1, 1), spill=0.4, dirt=0.008)
    scanner = VirtualScanner(build=build)
    scanner.filming.scene.tip = "left"
    slot = np.zeros((240, 320), np.float32)
    slot[48:216, :288] = DIFFUSER.picture
    result = scanner.calibrate(Thing(slot))
    assert (findings(result), scanner.optics.tip) == ([], "left")
    assert scanner.optics.window == pytest.approx((0.1, 1.0, 0.1, 0.8), abs=0.02)
    assert result["after"]["zone_error"] < 0.06 < result["before"]["zone_error"]
    assert "direction has changed" in as_text(result)
    backwards = scanner.filming.finger(finger(scanner, 1).picture[::-1, ::-1].copy())
    assert shows(scanner.present(backwards), 1)


def test_a_calibration_of_the_first_release_loads_and_scans(tmp_path):
    """It was made on a simulated YUYV camera with a gamma of 1.8, whose luma was stretched."""
    shutil.copy(Path(__file__).with_name("a681098") / "calibration.json", tmp_path)
    camera = CameraConfig(width_px=160, height_px=120)
    optics = Optics.measured(load_calibration(Config(state_dir=tmp_path, camera=camera)))
    tone = ",".join(f"{255 * (n / 64) ** (1 / 1.8):.1f}" for n in range(65))
    same = {"tone": tone, "range": "video", "readout_ms": 0, "delay_ms": 0, "jitter_ms": 0}
    for settings in (same, {"delay_ms": 40}):
        scanner = VirtualScanner(camera, settle_ms=0, **settings)
        scanner.optics = optics
        assert recognises(scanner, [1]) and (profiles(scanner) == ["quick"]) == (settings is same)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda saved: saved[:1000], "calibration_damaged"),
        (lambda saved: saved.replace(b'"bits":8', b'"bits":9'), "calibration_damaged"),
        (lambda saved: saved.replace(b'"format":2', b'"format":1'), "calibration_damaged"),
        (lambda saved: json.dumps({"format": 3, "else": 1}).encode(), "calibration_newer"),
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


def test_the_report_has_a_verdict_a_date_limits_and_plots_and_keeps_a_name_as_text(calibrated):
    tags, page = [], as_page(calibrated.result, "<script>")
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.feed(page)
    assert (tags.count("svg"), tags.count("polyline"), tags.count("img")) == (3, 9, 1)
    assert "script" not in tags
    assert all(
        part in page for part in ("<h1>Passed", "at most 0.9%", calibrated.result["made_at"][:4])
    )
