import stat
import time

import numpy as np
import pytest

from fvdevice.capture.optics import png
from fvdevice.config import CameraConfig, Config
from fvdevice.errors import BadInput, Unavailable
from fvdevice.hardware.board import DARK
from fvdevice.sim.control import SimControl
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.sim.scene import BLACK, Build, Scene
from fvdevice.sim.simulator import Simulator

CAMERA = CameraConfig(width_px=320, height_px=240)


@pytest.fixture
def config(tmp_path):
    folder = tmp_path / ("longer than a socket's address may be " * 4)
    folder.mkdir()
    return Config(simulated=True, state_dir=folder, camera=CAMERA)


def zones(levels):
    frame = Scene(CAMERA, np.random.default_rng(0)).render(100.0, levels, Build())
    return np.array([zone.mean() for zone in np.hsplit(frame, 4)]) - BLACK


def test_each_led_lights_its_zone_and_spills_into_the_next():
    assert zones(DARK) == pytest.approx(0, abs=0.1)
    left, own, right, far = zones((0, 48, 0, 0, 0, 0))
    assert own > 3 * left > 30 and own > 3 * right > 30 and far < 3
    assert zones((0, 96, 0, 0, 0, 0))[1] == pytest.approx(2 * own, rel=0.01)
    assert zones((240,) * 6) == pytest.approx(255 - BLACK)


def test_frames_are_noisy_and_arrive_a_frame_late(config):
    with Simulator(config) as simulator:
        camera, board = simulator.open_camera(), simulator.open_board()
        SimControl(config).place(png(synthetic_finger(1)))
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


def test_the_control_socket_is_private_single_and_gone_afterwards(config):
    control = SimControl(config)
    with Simulator(config):
        assert stat.S_IMODE((config.state_dir / "simulator.sock").stat().st_mode) == 0o600
        with pytest.raises(Unavailable, match="running already"), Simulator(config):
            pass
        with pytest.raises(BadInput):
            control.place(b"not a picture")
        assert control.fault("dead_led", part=3).faults == ["dead_led 3"]
    assert list(config.state_dir.iterdir()) == []
    with pytest.raises(Unavailable, match="fvdevice run"):
        control.lift()


def test_a_real_scanner_has_no_controls():
    with pytest.raises(BadInput, match="--simulated"):
        SimControl(Config())
