import time
from contextlib import closing

import numpy as np
import pytest

from fvdevice.api.requests import MAX_IMAGES_BYTES
from fvdevice.api.simulation import Place
from fvdevice.capture.optics import png
from fvdevice.config import CameraConfig, Config
from fvdevice.errors import BadInput, Unavailable
from fvdevice.hardware.board import DARK
from fvdevice.sim.actions import act
from fvdevice.sim.control import SimControl
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.sim.scene import BLACK, Build, Scene
from fvdevice.sim.world import World

CAMERA = CameraConfig(width_px=320, height_px=240)


def zones(levels):
    frame = Scene(CAMERA, np.random.default_rng(0)).render(100.0, levels, Build())
    return np.array([zone.mean() for zone in np.hsplit(frame, 4)]) - BLACK


def test_each_led_lights_its_zone_and_spills_into_the_next():
    assert zones(DARK) == pytest.approx(0, abs=0.1)
    left, own, right, far = zones((0, 48, 0, 0, 0, 0))
    assert own > 3 * left > 30 and own > 3 * right > 30 and far < 3
    assert zones((0, 96, 0, 0, 0, 0))[1] == pytest.approx(2 * own, rel=0.01)
    assert zones((240,) * 6) == pytest.approx(255 - BLACK)


def test_frames_are_noisy_and_arrive_a_frame_late(tmp_path):
    with closing(World(Config(simulated=True, state_dir=tmp_path, camera=CAMERA))) as world:
        camera, board = world.open_camera(), world.open_board()
        act(world, Place(png(synthetic_finger(1))))
        first = camera.read()
        sent = time.monotonic()
        board.light((48,) * 6)
        second = camera.read()
        assert second.exposed_at < sent <= second.exposed_at + 1 / 30 or second.pixels.mean() < 5
        assert time.monotonic() >= second.exposed_at + 1 / 30
        assert not np.array_equal(first.pixels, second.pixels)
        while camera.read().pixels.mean() < 40:
            board.light((48,) * 6)
        board.close()


def test_the_controls_are_requests_to_the_daemon(unit):
    control = SimControl(unit.config)
    for size, reason in [
        (MAX_IMAGES_BYTES, "unreadable_picture"),
        (MAX_IMAGES_BYTES + 1, "too_large"),
    ]:
        with pytest.raises(BadInput) as refusal:
            control.place(bytes(size))
        assert refusal.value.reason == reason
    assert control.fault("dead_led", part=3)["faults"] == ["dead_led 3"]
    assert control.fault("board_reset")["faults"] == ["dead_led 3"]
    assert set(control.status()) == {"at", "levels", "lamp", "faults"}
    assert unit.stop() == 0
    with pytest.raises(Unavailable, match="fvdevice run"):
        control.lift()


def test_the_controls_take_an_admins_key(unit):
    verbs = ["lift"], ["touch"], ["status"], ["fault", "banding"], ["place", "--synthetic", 1]
    for words in verbs:
        ran = unit.cli("sim", *words, "--key", unit.config.secret("door.key"))
        assert (ran.status, ran.lines[0]["error"]) == (1, "forbidden")
    moved = unit.config.secret("admin.key").rename(unit.config_path.with_name("moved.key"))
    assert unit.cli("sim", "status", "--key", moved).lines[0]["faults"] == []


def test_a_real_scanner_has_no_controls():
    with pytest.raises(BadInput, match="--simulated"):
        SimControl(Config())
