"""Prints and pulses, on the simulator by a virtual clock."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from msgspec import structs

from fvdevice.capture.calibration.report import as_text
from fvdevice.capture.heartbeat import beat
from fvdevice.capture.scan import CAREFUL
from fvdevice.sim.fakes import printed
from fvdevice.sim.scene import Build
from fvdevice.vein.sample import Poor, Sample
from harness.pulses import heartbeat, sine
from harness.random_scanners import random_scanner
from harness.virtual_scanner import VirtualScanner
from tests.capture.bench import shows
from tests.capture.test_calibration import findings
from tests.capture.test_scan import after_light, finger, profiles


@pytest.fixture(scope="module")
def optics():
    scanner = VirtualScanner()
    assert scanner.calibrate()["ok"]
    return scanner.optics


@pytest.fixture
def scanner(optics):
    scanner = VirtualScanner(settle_ms=0)
    scanner.optics = optics
    return scanner


def print_of(scanner, seed, kind="paper"):
    return printed(finger(scanner, seed).picture, kind, np.random.default_rng(seed))


def change(scanner, **settings):
    scanner.filming.settings = structs.replace(scanner.filming.settings, **settings)


@pytest.mark.parametrize("kind", ["paper", "film"])
def test_a_print_would_match_and_is_refused(scanner, kind):
    results = [scanner.present(print_of(scanner, seed, kind)) for seed in range(6)]
    assert results == [Poor("not_flesh")] * 6
    scanner.optics = replace(scanner.optics, shadow=None)
    assert shows(scanner.present(print_of(scanner, 1, kind)), 1)


@pytest.mark.parametrize(("scatter_mm", "transmission"), [(2, 1.6), (4, 1), (8, 0.4)])
def test_thin_and_thick_fingers_pass_with_no_frame_added(scanner, scatter_mm, transmission):
    change(scanner, scatter_mm=scatter_mm)
    assert shows(scanner.present(finger(scanner, 1, transmission)), 1)
    assert len(scanner.lit) == 3


@pytest.mark.parametrize("seed", range(1000, 1006))
def test_a_random_scanner_learns_its_own_limit(seed):
    camera, build, settings = random_scanner(seed)
    build = replace(build, bar_at=0.3 + seed % 4 / 10, bar_mm=2 + seed % 3)
    scanner = VirtualScanner(
        structs.replace(camera, width_px=320, height_px=240), build, **settings
    )
    scanner.calibrate()
    assert scanner.optics.shadow.column == pytest.approx(160 * build.bar_at, abs=5)
    assert scanner.present(print_of(scanner, 1)) == Poor("not_flesh")
    assert shows(scanner.present(finger(scanner, 1)), 1)


@pytest.mark.parametrize("settings", [{"delay_ms": 80}, {"tone": "srgb"}, {"sun": 20}], ids=str)
def test_a_print_gains_nothing_from_a_camera_that_has_changed(scanner, settings):
    change(scanner, **settings)
    assert all(isinstance(scanner.present(print_of(scanner, seed)), Poor) for seed in range(4))


@pytest.mark.parametrize("level", [0, 2000])
def test_a_print_that_hides_the_shadow_does_not_pass(scanner, level):
    sheet = print_of(scanner, 1)
    sheet.picture[:, 132:156] = level
    _, figures = scanner.photograph(sheet, replace(CAREFUL, trusts_camera=True))
    assert (figures.sheet, figures.failure) == (None, "not_flesh")


@pytest.mark.parametrize("sides", [(0, 1), (0.6, 0.6), (0.3, 0.3), (0, 0)], ids=str)
def test_a_print_gains_nothing_from_auxiliary_leds_that_are_dead_or_covered(scanner, sides):
    scanner.filming.build = Build(gains=(*Build().gains[:4], *sides))
    assert all(isinstance(scanner.present(print_of(scanner, seed)), Poor) for seed in range(12))


def test_a_finger_still_passes_with_one_auxiliary_led(scanner):
    scanner.filming.build = Build(gains=(*Build().gains[:4], 0, 1))
    assert all(shows(scanner.present(finger(scanner, seed)), seed) for seed in range(4))


def test_a_print_that_is_pulled_away_after_the_first_try_still_counts(scanner):
    after_light(scanner, 5, lambda: scanner.touch(False, False))
    assert scanner.present(print_of(scanner, 1)) == Poor("not_flesh")
    assert profiles(scanner) == ["quick"]


@pytest.mark.parametrize(
    ("build", "settings"),
    [(Build(bar_mm=0), {}), (Build(penumbra_mm=4), {}), (None, {"scatter_mm": 0.5})],
)
def test_a_build_that_cannot_tell_them_apart_says_so_and_still_scans(build, settings):
    scanner = VirtualScanner(build=build, **settings)
    result = scanner.calibrate()
    assert (result["saved"], findings(result)) == (True, [("no_shadow", None)])
    assert "shadow bar" in as_text(result) and scanner.optics.shadow is None
    assert shows(scanner.present(finger(scanner, 1)), 1)


def test_without_a_finger_the_diffuser_alone_sets_the_limit():
    scanner = VirtualScanner()
    result = scanner.calibrate(finger=False)
    assert result["ok"] and "No finger came" in as_text(result)
    assert scanner.present(print_of(scanner, 1)) == Poor("not_flesh")
    assert shows(scanner.present(finger(scanner, 1)), 1)


def pulse_of(scanner, trace=(), seed=1):
    assert isinstance(scanner.present(replace(finger(scanner, seed), pulse=trace)), Sample)
    return scanner.take_pulse()


@pytest.mark.parametrize("per_minute", [48, 72, 132])
@pytest.mark.parametrize("settings", [{}, {"sun": 15}, {"dropped": 0.05, "jitter_ms": 6}], ids=str)
def test_a_heartbeat_is_evident_within_seconds(scanner, per_minute, settings):
    change(scanner, **settings)
    assert pulse_of(scanner, heartbeat(per_minute)) is None
    assert 2 < scanner.took_s < 3.5


def test_it_is_evident_uncalibrated_too():
    assert pulse_of(VirtualScanner(), heartbeat()) is None


@pytest.mark.parametrize(
    "trace",
    [(), sine(1.2), sine(10), sine(1.5, 5), heartbeat(swing=10), tuple(-np.array(heartbeat()))],
    ids=["wax", "sine", "mains", "large sine", "too large", "upside down"],
)
def test_what_is_no_heartbeat_is_refused_within_five_seconds(scanner, trace):
    assert pulse_of(scanner, trace) == "no_pulse"
    assert scanner.took_s < 5 and not any(scanner.camera.present.levels)


def test_no_sine_is_ever_evident():
    for hz, start in product(np.arange(0.4, 4, 0.13), (0, 4, 9, 17)):
        trace = np.array(sine(hz)[start:])
        assert not any(beat(trace[:length]).evident for length in range(60, 136, 6)), hz


@pytest.mark.parametrize(
    "settings",
    [
        {"sun": 10, "sun_flicker": 0.02},
        {"sun": 10, "sun_flicker": 0.02, "rhythm_hz": 1.2},
        {"ripple": 0.004, "rhythm_hz": 1.2},
        {"ripple": 0.03, "rhythm_hz": 121},
        {"wiggle_mm": 0.15, "rhythm_hz": 1.2},
    ],
    ids=str,
)
def test_light_or_a_wiggle_of_the_very_same_shape_is_no_pulse(scanner, settings):
    change(scanner, **settings)
    assert all(pulse_of(scanner, seed=seed) for seed in range(4))


def test_the_pulse_must_be_that_of_the_finger_that_matched(scanner):
    assert shows(scanner.present(finger(scanner, 1)), 1)
    scanner.filming.lay(replace(finger(scanner, 2), pulse=heartbeat()), scanner.time + 0.5)
    assert scanner.take_pulse() == "hold_still"
