from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fvdevice.api.requests import MAX_IMAGES_BYTES
from fvdevice.config import CameraConfig, Config
from fvdevice.errors import BadInput, Unavailable
from fvdevice.hardware.board import DARK
from fvdevice.hardware.decoding import Decoder
from fvdevice.sim.control import SimControl
from fvdevice.sim.filming import Filming
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.sim.hand import bouncing
from fvdevice.sim.scene import Thing
from fvdevice.sim.settings import MEANINGS, Settings, changed
from fvdevice.sim.world import World

EVEN = (48, 48, 48, 48, 0, 0)
IDEAL = {"tone": "linear", "black": 0, "readout_ms": 0, "delay_ms": 0, "jitter_ms": 0}


class Film:
    """The frame that opens at 10 s, of a thing that came at 9 s."""

    def __init__(self, thing=100.0, lights=((0, EVEN),), settle_s=0, format="GREY", **settings):
        self.camera = CameraConfig(width_px=320, height_px=240, format=format)
        self.filming = Filming(self.camera, np.random.default_rng(0), lambda: lights)
        self.filming.settings = Settings(**IDEAL | settings)
        self.filming.lay(thing if isinstance(thing, Thing) else Thing(thing), 9, settle_s)

    def frame(self, opens=10):
        buffer = self.filming.film(self.filming.schedule(opens))
        return buffer and Decoder(self.camera).decode(buffer)

    def grey(self, opens=10):
        return self.frame(opens).pixels.astype(float)


def zones(levels, thing=100.0):
    return np.array([zone.mean() for zone in np.hsplit(Film(thing, [(0, levels)]).grey(), 4)])


def test_each_led_lights_its_zone_and_spills_into_the_next():
    assert zones(DARK) == pytest.approx(0, abs=0.4)
    left, own, right, far = zones((0, 48, 0, 0, 0, 0))
    assert own > 3 * left > 30 and own > 3 * right > 30 and far < 3
    assert zones((0, 96, 0, 0, 0, 0))[1] == pytest.approx(2 * own, rel=0.01)
    assert zones((240,) * 6) == pytest.approx(255)


def test_flesh_spreads_the_light_and_loses_none():
    sheet, flesh = (zones((0, 48, 0, 0, 0, 0), Thing(100.0, mm)) for mm in (0, 6))
    assert flesh[1] < 0.85 * sheet[1] and flesh.sum() == pytest.approx(sheet.sum(), rel=0.02)


def test_a_rolling_shutter_shows_a_change_of_light_down_the_frame():
    rows = Film(lights=[(0, DARK), (10.02, EVEN)], readout_ms=30).grey().mean(axis=1)
    assert rows[[20, 76, 120, 165, 230]] == pytest.approx([0, 0, 50, 100, 100], abs=3)


def test_a_frame_is_stamped_with_its_first_row_and_delivered_with_its_last():
    film = Film(readout_ms=30, delay_ms=40)
    frame = film.filming.schedule(10)
    assert (frame.stamp, frame.delivered) == pytest.approx((10.05, 10.08))
    assert film.frame().exposed_at == pytest.approx(10.04)


@pytest.mark.parametrize(
    ("settings", "dark", "middle", "white"),
    [
        ({"tone": "srgb"}, 3.4, 168, 255),
        ({"tone": "rec709"}, 1.3, 159, 255),
        ({"tone": "0,90,150,205,255"}, 0.3, 124, 255),
        ({"range": "video", "format": "YUYV"}, 16.2, 102, 235),
        ({"black": 30, "format": "MJPG"}, 30.2, 130, 255),
        ({"black": -8}, 0, 92, 247),
        ({"bits": 10, "format": "Y16"}, 1.2, 401, 1023),
    ],
)
def test_tone_range_black_and_depth(settings, dark, middle, white):
    seen = [Film(light, **settings).grey().mean() for light in (0.0, 100.0, 900.0)]
    assert seen == pytest.approx([dark, middle, white], rel=0.02, abs=0.5)


def test_sun_is_like_led_light_and_wavers():
    steady, wavering = (Film(lights=[(0, DARK)], sun=48, sun_flicker=f) for f in (0, 0.3))
    assert steady.grey().mean() == pytest.approx(125, abs=2)  # a fifth of it goes round the finger
    means = [wavering.grey(10 + n / 30).mean() for n in range(60)]
    assert 0.1 < np.std(means) / 125 < 0.3


@pytest.mark.parametrize("format", ["GREY", "YUYV", "MJPG", "Y16"])
def test_the_real_decoding_drops_every_damaged_frame(format):
    finger = synthetic_finger(1).astype(np.float32)
    film = Film(finger, format=format, damaged=1)
    assert not any(film.frame() for _ in range(60))
    assert Film(finger, format=format).frame() and not Film(format=format, dropped=1).frame()


def test_a_finger_moves_until_it_has_settled_and_then_lies_as_its_picture_does():
    finger = synthetic_finger(1).astype(np.float32)
    film, still = Film(finger, settle_s=1.5), Film(finger).grey()
    moved = [np.abs(film.grey(at) - still).mean() for at in (9.1, 10.2, 10.5)]
    assert moved[0] > moved[1] > 1.5 > moved[2]


def test_switches_bounce_briefly_and_end_closed():
    contacts = list(bouncing(5, 0.3, np.random.default_rng(0)))
    assert len(contacts) > 10 and contacts == sorted(contacts) and contacts[-1].at <= 5.3
    assert contacts[-1][1:] == (True, True) and (False, False) in [c[1:] for c in contacts]


@given(st.sampled_from([*MEANINGS, "other"]), st.text() | st.floats().map(str))
def test_any_setting_is_taken_or_refused_by_name(key, value):
    try:
        film = Film()
        film.filming.settings = changed(Settings(), {key: value})
    except BadInput as refusal:
        assert key in refusal.message
    else:
        film.frame()


def test_set_from_the_command_line_is_all_or_nothing(unit):
    ran = unit.cli("sim", "set", "Tone=sRGB", "delay-ms=40", "range=video")
    assert [ran.lines[0][key] for key in ("tone", "delay_ms", "range")] == ["srgb", 40, "video"]
    for bad in ["sun=-1", "sun=nan", "tone=0,200,100", "tone=7", "bits=9.5", "moon=1", "sun"]:
        assert unit.cli("sim", "set", "black=9", bad).status == 2
    assert unit.control.status()["settings"]["black"] == Settings().black


def test_a_change_of_depth_holds_at_once_even_with_frames_on_their_way(tmp_path):
    camera = CameraConfig(width_px=160, height_px=120, format="Y16")
    with closing(World(Config(simulated=True, state_dir=tmp_path, camera=camera))) as world:
        world.set({"delay_ms": 100, "sun": 100})
        opened = world.open_camera()
        assert opened.read().bits == 16
        world.set({"bits": 10})
        assert [opened.read().bits for _ in range(8)][-1] == 10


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
    assert set(control.status()) == {"at", "levels", "lamp", "faults", "settings"}
    assert unit.stop() == 0
    with pytest.raises(Unavailable, match="fvdevice run"):
        control.lift()


def test_the_controls_take_an_admins_key(unit):
    verbs = (
        ["lift"],
        ["touch"],
        ["status"],
        ["set"],
        ["fault", "banding"],
        ["place", "--synthetic", 1],
    )
    for words in verbs:
        ran = unit.cli("sim", *words, "--key", unit.config.secret("door.key"))
        assert (ran.status, ran.lines[0]["error"]) == (1, "forbidden")
    moved = unit.config.secret("admin.key").rename(unit.config_path.with_name("moved.key"))
    assert unit.cli("sim", "status", "--key", moved).lines[0]["faults"] == []


def test_a_real_scanner_has_no_controls():
    with pytest.raises(BadInput, match="--simulated"):
        SimControl(Config())
