from contextlib import closing

import pytest

from fvdevice.capture.frame_feed import FrameFeed
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.timing import Timing
from fvdevice.config import Config
from fvdevice.hardware.board import LEASE_MS
from fvdevice.sim.scene import NOMINAL_LEVEL, Thing
from fvdevice.sim.world import World
from harness.unit import wait_for
from tests.capture.bench import FAST


@pytest.fixture
def camera(tmp_path):
    with closing(World(Config(state_dir=tmp_path, camera=FAST))) as world:
        world.set({"tone": "linear", "black": 0, "readout_ms": 10, "delay_ms": 20, "jitter_ms": 0})
        world.lay(Thing(float(NOMINAL_LEVEL)))  # so that a frame's brightness is the LEDs' level
        with (
            closing(world.open_board()) as board,
            closing(FrameFeed(world.open_camera(), FAST.fps)) as feed,
        ):
            camera = LitCamera(FAST, feed, board, lambda: None)
            camera.timing = Timing(-0.020, -0.007, readout_s=0.010)
            wait_for(camera.frames)
            yield camera


def level_seen(camera, setting):
    return camera.collect(setting).frame.pixels.mean()


def test_each_of_a_run_of_settings_gets_a_frame_of_its_own_light(camera):
    levels = [200, 20, 150, 0, 100, 50]
    settings = [camera.light_next((level,) * 4 + (0, 0)) for level in levels]
    assert [level_seen(camera, setting) for setting in settings] == pytest.approx(
        levels, rel=0.03, abs=5
    )


def test_a_light_replaced_too_soon_is_set_again(camera):
    setting = camera.light((100,) * 4 + (0, 0))
    camera.light((10,) * 6)
    assert level_seen(camera, setting) == pytest.approx(100, rel=0.03)


def test_frames_from_while_the_lease_had_lapsed_do_not_count(camera):
    setting = camera.light((100,) * 4 + (0, 0))
    wait_for(lambda: camera.frames()[-1].exposed_at > setting.sent + 2 * LEASE_MS / 1000)
    camera.wait(0)
    assert level_seen(camera, setting) == pytest.approx(100, rel=0.03)
