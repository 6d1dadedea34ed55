from contextlib import closing

import pytest

from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.optics import Optics
from fvdevice.config import Config
from fvdevice.hardware.board import LEASE_MS
from fvdevice.sim.scene import BLACK, NOMINAL_LEVEL
from fvdevice.sim.world import World
from harness.unit import wait_for
from tests.capture.bench import FAST


@pytest.fixture
def rig(tmp_path):
    with closing(World(Config(state_dir=tmp_path, camera=FAST))) as world:
        world.lay(float(NOMINAL_LEVEL))  # so that a frame's brightness is the LEDs' level
        with closing(world.open_board()) as board:
            rig = LitCamera(
                world.open_camera(), board, Optics.assumed(FAST), FAST.fps, lambda: None
            )
            with closing(rig):
                wait_for(rig.frames)
                yield rig


def level_seen(rig, order):
    return rig.collect(order).pixels.mean() - BLACK


def test_each_of_a_run_of_orders_gets_a_frame_of_its_own_light(rig):
    levels = [200, 20, 150, 0, 100, 50]
    orders = [rig.order((level,) * 4 + (0, 0)) for level in levels]
    assert [level_seen(rig, order) for order in orders] == pytest.approx(levels, rel=0.03, abs=0.2)


def test_a_light_replaced_too_soon_is_ordered_again(rig):
    order = rig.light((100,) * 4 + (0, 0))
    rig.light((10,) * 6)
    assert level_seen(rig, order) == pytest.approx(100, rel=0.03)


def test_frames_from_while_the_lease_had_lapsed_do_not_count(rig):
    order = rig.light((100,) * 4 + (0, 0))
    wait_for(lambda: rig.frames()[-1].exposed_at > order.sent + 2 * LEASE_MS / 1000)
    rig.wait(0)
    assert level_seen(rig, order) == pytest.approx(100, rel=0.03)
