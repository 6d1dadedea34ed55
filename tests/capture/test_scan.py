"""Exposure, the checks and the tries of a scan, on the simulator by a virtual clock."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from fvdevice.capture.checks import measure
from fvdevice.capture.exposure import TARGET, meter, solve
from fvdevice.capture.liveness import challenge, chance, combined
from fvdevice.capture.optics import ZONES, Optics
from fvdevice.capture.scan import CAREFUL, FIRST_LEVEL, SLOW, UNCALIBRATED
from fvdevice.config import CameraConfig
from fvdevice.hardware.board import DARK
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.sim.pictures import pointing
from fvdevice.sim.scene import EMPTY, Build
from fvdevice.vein.pictures import read_picture
from fvdevice.vein.sample import Poor, Sample
from harness.random_scanners import OMNIVISION, random_scanner
from harness.virtual_scanner import MAX_LEVEL, SMALL, VirtualScanner
from tests.capture.bench import shows

NOMINAL = (48, 48, 48, 48, 0, 0)
STILL = {"settle_ms": 0, "bounce_ms": 0}


@pytest.fixture
def scanner():
    return VirtualScanner(**STILL)


@pytest.fixture(scope="module")
def optics():
    """Of the default simulated scanner."""
    scanner = VirtualScanner()
    assert scanner.calibrate()["ok"]
    return scanner.optics


def finger(scanner, seed, transmission=1.0):
    return scanner.finger(synthetic_finger(seed, 1), transmission)


def recognises(scanner, seeds=range(3)):
    return all(shows(scanner.present(finger(scanner, seed)), seed) for seed in seeds)


def profiles(scanner):
    return [each.burst.profile.name for each in scanner.scan.tries]


def after_light(scanner, number, action):
    """Does something as that lit setting of a placement comes on."""
    shown = scanner.shown

    def show(levels):
        if len(scanner.lit) == number:
            action()
        return shown(levels)

    scanner.shown = show


@given(st.lists(st.floats(1, 600), min_size=ZONES, max_size=ZONES))
def test_each_zone_gets_its_light_or_its_led_is_at_a_limit(wanted):
    response = Optics.assumed(CameraConfig()).response
    levels = solve(response, np.array(wanted), MAX_LEVEL)
    for sent, goal, level in zip(response @ levels, wanted, levels, strict=False):
        assert abs(sent - goal) < 1 + 0.03 * goal or level == (0 if sent > goal else MAX_LEVEL)


@pytest.mark.parametrize("transmission", [0.35, 1, 2])
def test_a_calibrated_scan_takes_three_lights_and_exposes_thick_and_thin_fingers(
    scanner, optics, transmission
):
    scanner.optics = optics
    assert shows(scanner.present(finger(scanner, 1, transmission)), 1)
    burst = scanner.scan.tries[-1].burst
    assert meter(optics, burst.last.view, burst.finger).zones == pytest.approx(TARGET, rel=0.2)
    assert len(scanner.lit) == 3 and scanner.camera.present.levels == DARK


def test_a_burst_holds_every_frame_with_its_light(scanner):
    burst, figures = scanner.photograph(finger(scanner, 1, 1 / 7), CAREFUL)
    frames = [burst.even, *burst.challenges, *burst.corrections]
    assert [frame.levels for frame in frames] == scanner.lit
    assert (len(burst.challenges), figures.failure) == (3, None)


def test_the_checks_need_nothing_but_the_burst(scanner):
    burst, other = (scanner.photograph(finger(scanner, seed), CAREFUL)[0] for seed in (1, 2))
    mislabelled = [
        replace(own, shot=replace(own.shot, light=theirs.shot.light))
        for own, theirs in zip(burst.challenges, other.challenges, strict=True)
    ]
    assert measure(burst).failure is None
    assert measure(replace(burst, challenges=tuple(mislabelled))).failure == "not_live"
    assert measure(replace(burst, corrections=other.corrections)).failure == "hold_still"


def test_an_answer_to_another_challenge_does_as_well_as_chance_and_no_better(scanner):
    burst, _ = scanner.photograph(finger(scanner, 1), CAREFUL)
    answer, rng, chances = burst.challenges[0], Random(1), []
    for _ in range(600):
        light = replace(answer.shot.light, levels=challenge(FIRST_LEVEL, rng))
        chances.append(chance(burst, replace(answer, shot=replace(answer.shot, light=light))))
    together = [combined(three) for three in np.reshape(chances, (-1, 3)).tolist()]
    for each in (chances, together):
        assert np.quantile(each, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.07)


def test_the_auxiliary_leds_help_a_finger_too_thick_for_the_main_array(scanner, optics):
    scanner.optics = optics
    assert shows(scanner.present(finger(scanner, 1, 1 / 7)), 1)
    assert scanner.lit[-1][ZONES] > 0


@pytest.mark.parametrize(
    "build",
    [Build(gains=(1, 0, 1, 1, 1, 1)), Build(gains=(1, 1, 1, 0.3, 1, 1)), Build(spill=0.85)],
    ids=["dead LED", "weak LED", "wide spill"],
)
def test_an_odd_build_works_uncalibrated(build):
    assert recognises(VirtualScanner(build=build))


ODD_SETTINGS = [
    {"readout_ms": 0},
    {"readout_ms": 33, "delay_ms": 70, "jitter_ms": 8},
    {"delay_ms": 250},
    {"tone": "linear", "black": -12},
    {"tone": OMNIVISION, "black": -8, "range": "video"},
    {"tone": "srgb", "black": 30},
    {"damaged": 0.1, "dropped": 0.1},
    {"bounce_ms": 900},
    {"settle_ms": 5000},
    {"scatter_mm": 9},
    {"sun": 25},
    {"sun": 15, "tone": "0,115,155,186,212,234,255"},
    {"sun": 15, "sun_flicker": 0.2},
]


@pytest.mark.parametrize("settings", ODD_SETTINGS, ids=lambda each: str(each)[:60])
def test_an_odd_camera_hand_or_light_works_uncalibrated_and_with_a_stale_calibration(
    optics, settings
):
    scanner = VirtualScanner(**settings)
    assert recognises(scanner)
    scanner.optics = optics
    assert recognises(scanner)


@pytest.mark.parametrize("seed", range(1000, 1008))
def test_a_random_scanner_works_before_and_after_calibration(seed):
    camera, build, settings = random_scanner(seed)
    small = structs.replace(camera, width_px=320, height_px=240)
    scanner = VirtualScanner(small, build, seed, **settings)
    assert recognises(scanner, [0, 1])
    result = scanner.calibrate()
    assert result["saved"] and {found["reason"] for found in result["findings"]} <= {"stray_light"}
    assert recognises(scanner, [2, 3])


@pytest.mark.parametrize(("tip", "bits"), [("left", 10), ("up", 12), ("down", 16)])
def test_any_direction_and_any_depth_from_the_first_scan(tip, bits):
    size = (320, 240) if tip == "left" else (240, 320)
    camera = CameraConfig(width_px=size[0], height_px=size[1], format="Y16", tip=tip)
    scanner = VirtualScanner(camera, bits=bits)
    thing = scanner.finger(pointing(synthetic_finger(2, 1), tip))
    assert shows(scanner.present(thing), 2)
    assert scanner.calibrate()["ok"] and shows(scanner.present(thing), 2)


@pytest.mark.parametrize("kind", ["black", "white", "noise", "empty"])
def test_a_picture_with_no_finger_is_poor_for_a_plain_reason(scanner, kind):
    noise = np.random.default_rng(0).uniform(0, 255, (240, 320)).astype(np.float32)
    thing = {"black": 0.0, "white": 255.0, "noise": noise, "empty": EMPTY}[kind]
    hints = {scanner.present(thing).hint for _ in range(4)}
    assert hints <= ({"too_dark"} if kind == "black" else {"no_finger", "no_veins", "too_bright"})


@pytest.mark.parametrize("settings", [STILL, {"settle_ms": 60_000}, {"bounce_ms": 1500}], ids=str)
@pytest.mark.parametrize("forgery", ["steady", "glowing", "frozen"])
def test_a_picture_that_ignores_the_light_is_not_live_however_it_moves(optics, forgery, settings):
    scanner = VirtualScanner(**settings)
    scanner.place(finger(scanner, 1))
    scanner.filming.glowing = forgery == "glowing"
    scanner.filming.freeze(forgery == "frozen")
    scanner.replay([NOMINAL])
    for known in (scanner.optics, optics):
        scanner.optics = known
        assert scanner.present(finger(scanner, 1)) == Poor("not_live")


def test_a_recording_of_a_true_scan_fails_even_in_perfect_step(scanner, optics):
    scanner.optics, thing = optics, finger(scanner, 1)
    assert shows(scanner.present(thing), 1)
    scanner.replay(scanner.lit)
    results = [scanner.present(thing) for _ in range(12)]
    assert results == [Poor("not_live")] * 12
    assert profiles(scanner) == ["quick", "careful", "slow"]


@pytest.mark.parametrize("escape", ["lift", "cover", "wiggle"])
def test_nothing_that_follows_a_failed_light_check_hides_it(scanner, escape):
    thing = finger(scanner, 1)
    ways = {
        "lift": lambda: scanner.touch(False, False),
        "cover": lambda: scanner.filming.lay(scanner.filming.finger(0.0), scanner.time),
        "wiggle": lambda: scanner.filming.lay(thing, scanner.time),
    }

    def escape_now():
        scanner.filming.settings = structs.replace(scanner.filming.settings, wiggle_mm=5)
        ways[escape]()

    scanner.shown = lambda levels: NOMINAL if len(scanner.lit) <= 4 else levels
    after_light(scanner, 5, escape_now)
    assert scanner.present(thing) == Poor("not_live")


@pytest.mark.parametrize("forgery", ["steady", "glowing"])
def test_a_moving_forgery_that_leaves_early_is_not_live(forgery):
    scanner = VirtualScanner(settle_ms=60_000, bounce_ms=0)
    scanner.filming.glowing = forgery == "glowing"
    scanner.replay([NOMINAL])
    after_light(scanner, 1, lambda: scanner.touch(False, False, after_s=1.5))
    results = [scanner.present(finger(scanner, seed)) for seed in range(8)]
    assert results.count(Poor("not_live")) >= 7


def test_a_true_finger_that_leaves_or_never_rests_is_no_forgery(scanner):
    after_light(scanner, 2, lambda: scanner.touch(False, False))
    assert scanner.present(finger(scanner, 1)) == Poor("hold_still")
    restless = VirtualScanner(settle_ms=60_000)
    result = restless.present(finger(restless, 1))
    assert result == Poor("hold_still") or shows(result, 1)


@pytest.mark.parametrize("profile", [UNCALIBRATED, CAREFUL, SLOW], ids=lambda each: each.name)
def test_a_picture_of_another_finger_than_the_one_challenged_is_not_used(scanner, profile):
    swap = lambda: scanner.filming.lay(finger(scanner, 2), scanner.time)  # noqa: E731
    after_light(scanner, profile.challenges + 2, swap)
    assert scanner.photograph(finger(scanner, 1), profile)[1].failure == "hold_still"


def test_a_finger_that_comes_in_a_blink_after_the_picture_does_not_get_it(scanner, optics):
    def swap():
        scanner.touch(False, False, after_s=0.001)
        scanner.touch(True, True, after_s=0.02)
        scanner.filming.lay(finger(scanner, 2), scanner.time + 0.075)  # once the picture is exposed

    scanner.optics = optics
    after_light(scanner, 3, swap)
    assert shows(scanner.present(finger(scanner, 1)), 2)


@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize(
    ("settings", "hints"),
    [
        ({"sun": 80}, ["sunlight"]),
        ({"sun": 200}, ["sunlight"]),
        ({"sun": 1000}, ["sunlight"]),
        ({"sun": 45, "sun_flicker": 0.6}, ["sunlight", "flicker"]),
        ({"sun": 80, "sun_flicker": 0.3}, ["sunlight", "flicker"]),
    ],
    ids=str,
)
def test_the_sun_takes_the_blame(optics, calibrated, settings, hints):
    scanner = VirtualScanner(**settings)
    scanner.optics = optics if calibrated else scanner.optics
    for seed in range(5):
        result = scanner.present(finger(scanner, seed))
        hint = result.hint if isinstance(result, Poor) else result.weakness
        assert hint in hints or (hint is None and shows(result, seed))


@pytest.mark.parametrize(("length", "beyond"), [(0.45, 0), (0.7, 0), (0.7, 15)])
def test_a_short_finger_takes_the_blame(scanner, length, beyond):
    for seed in range(3):
        picture = synthetic_finger(seed, 1)
        picture[:, round(320 * length) :] = beyond
        result = scanner.present(scanner.finger(picture))
        assert (result.hint if isinstance(result, Poor) else result.weakness) == "short_finger"


def test_real_fingers_pass_the_checks(sdumla):
    scanner = VirtualScanner(SMALL)
    paths = sorted(sdumla.glob("*/*/*_4.*"))[::8]
    results = [scanner.present(scanner.finger(read_picture(path))) for path in paths]
    assert sum(not isinstance(each, Sample) or bool(each.weakness) for each in results) <= 1
