"""Exposure and the checks, on the simulator's optics without its clock."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvdevice.capture.checks import first_failure
from fvdevice.capture.exposure import solve
from fvdevice.capture.lit_camera import Interrupted
from fvdevice.capture.optics import ZONES, Optics
from fvdevice.capture.scan import CAREFUL, FIRST_LEVEL, QUICK, photograph, scan
from fvdevice.config import CameraConfig
from fvdevice.hardware.board import DARK
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.sim.pictures import pointing
from fvdevice.sim.scene import EMPTY, Build
from fvdevice.vein.pictures import read_picture
from fvdevice.vein.sample import Poor, Sample
from harness import scan_trials
from harness.instant_camera import MAX_LEVEL, InstantCamera
from tests.capture.bench import shows

NOMINAL = (48, 48, 48, 48, 0, 0)


@pytest.fixture
def camera():
    return InstantCamera(scan_trials.SMALL)


def finger(camera, seed):
    return camera.scene.fit(synthetic_finger(seed, 1))


def result(camera, *placement, **options):
    camera.place(*placement, **options)
    return scan(camera, Random(0))[1]


@given(st.lists(st.floats(1, 600), min_size=ZONES, max_size=ZONES))
def test_each_zone_gets_its_light_or_its_led_is_at_a_limit(wanted):
    response = Optics.assumed(CameraConfig()).response
    levels = solve(response, np.array(wanted), MAX_LEVEL)
    for sent, goal, level in zip(response @ levels, wanted, levels, strict=False):
        assert abs(sent - goal) < 1 + 0.03 * goal or level == (0 if sent > goal else MAX_LEVEL)


def test_two_corrections_expose_thick_and_thin_fingers_under_uneven_and_stray_light():
    assert scan_trials.convergence(60)["within 2"] >= 0.95


def test_a_usual_finger_takes_three_frames(camera):
    assert shows(result(camera, finger(camera, 1)), 1)
    assert len(camera.lit) == 3


def test_a_burst_holds_every_frame_with_its_light(camera):
    camera.place(finger(camera, 1) / 7)
    burst, hint = photograph(camera, Random(0), FIRST_LEVEL, CAREFUL)
    frames = [burst.unlit, burst.even, *burst.challenges, *burst.corrections]
    assert [frame.levels for frame in frames] == [DARK, *camera.lit]
    assert (len(burst.challenges), len(burst.corrections) > 1, hint) == (3, True, None)


def test_the_checks_need_nothing_but_the_burst(camera):
    bursts = []
    for seed in (1, 2):
        camera.place(finger(camera, seed))
        bursts.append(photograph(camera, Random(seed), FIRST_LEVEL, QUICK)[0])
    burst, other = bursts
    mislabelled = replace(burst.challenges[0], levels=other.challenges[0].levels)
    assert first_failure(burst) is None
    assert first_failure(replace(burst, challenges=(mislabelled,))) == "not_live"
    assert first_failure(replace(burst, corrections=other.corrections)) == "hold_still"


def test_a_failed_light_check_stops_the_corrections(camera):
    dim = finger(camera, 1) / 3
    camera.place(dim, film=scan_trials.replaying(dim, [NOMINAL]))
    burst, hint = photograph(camera, Random(0), FIRST_LEVEL, QUICK)
    assert (hint, len(burst.corrections)) == ("not_live", 1)


def test_the_auxiliary_leds_help_a_finger_too_thick_for_the_main_array(camera):
    assert shows(result(camera, finger(camera, 1) / 7), 1)
    assert camera.lit[-1][ZONES] > 0


@pytest.mark.parametrize(
    "build",
    [
        Build(gains=(1, 0, 1, 1, 1, 1)),
        Build(gains=(1, 1, 1, 0.3, 1, 1)),
        Build(gamma=2.2),
        Build(spill=0.85),
        Build(stray_level=25),
    ],
    ids=["dead LED", "weak LED", "gamma", "wide spill", "daylight"],
)
def test_an_odd_scanner_works_uncalibrated(camera, build):
    assert all(shows(result(camera, finger(camera, seed), build), seed) for seed in range(3))


@pytest.mark.parametrize("tip", ["left", "up", "down"])
def test_any_direction_and_sixteen_bits(tip):
    size = (320, 240) if tip == "left" else (240, 320)
    camera = InstantCamera(CameraConfig(width_px=size[0], height_px=size[1], format="Y16", tip=tip))
    assert shows(result(camera, camera.scene.fit(pointing(synthetic_finger(2, 1), tip))), 2)


@pytest.mark.parametrize("kind", ["black", "white", "noise", "empty"])
def test_a_picture_with_no_finger_is_poor_and_always_for_the_same_reason(camera, kind):
    noise = np.random.default_rng(0).uniform(0, 255, (240, 320)).astype(np.float32)
    camera.place({"black": 0.0, "white": 255.0, "noise": noise, "empty": EMPTY}[kind])
    (hint,) = {scan(camera, Random(seed))[1].hint for seed in range(4)}
    assert hint in ({"too_dark"} if kind == "black" else {"no_finger", "no_veins", "too_bright"})


def test_a_picture_that_ignores_the_light_never_passes(camera):
    for seed in range(40):
        picture = finger(camera, seed % 4)
        camera.place(picture, film=scan_trials.replaying(picture, [NOMINAL]))
        for profile in (QUICK, CAREFUL):
            assert photograph(camera, Random(seed), FIRST_LEVEL, profile)[1] == "not_live"
    assert scan(camera, Random(0))[1] == Poor("not_live")


def test_a_recording_of_a_true_scan_fails():
    figures = scan_trials.replay(recordings=5, plays=20)
    assert figures["quick passed"] <= 1
    assert figures["careful passed"] == 0


def test_leaving_during_the_second_try_does_not_hide_a_failed_check(camera):
    def film(frame, _):
        if frame > 3:
            raise Interrupted
        return camera.thing, NOMINAL

    assert result(camera, finger(camera, 1), film=film) == Poor("not_live")


@pytest.mark.parametrize("profile", [QUICK, CAREFUL])
def test_a_picture_of_another_finger_than_the_one_challenged_is_not_used(camera, profile):
    first, second = finger(camera, 1), finger(camera, 2)
    camera.place(
        first, film=lambda n, levels: (first if n <= profile.challenges else second, levels)
    )
    assert photograph(camera, Random(0), FIRST_LEVEL, profile)[1] == "hold_still"


def test_a_finger_that_settles_is_scanned_again_and_not_refused(camera):
    settled = finger(camera, 1)
    sliding = np.roll(settled, 9, axis=0)
    assert shows(result(camera, settled, film=lambda n, lit: (settled if n else sliding, lit)), 1)


def test_real_fingers_pass_the_checks(camera, sdumla):
    paths = sorted(sdumla.glob("*/*/*_4.*"))[::8]
    results = [result(camera, camera.scene.fit(read_picture(path))) for path in paths]
    assert sum(not isinstance(each, Sample) for each in results) <= 1
