"""The camera driver against the kernel's vivid. test_camera.py runs this in the virtual machine."""

import os
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fvdevice.config import CameraConfig
from fvdevice.hardware.faults import HardwareFault
from fvdevice.hardware.v4l2 import V4l2Camera

DEVICE = "/dev/v4l/by-path/platform-vivid.0-video-index0"
BLACK, WHITE = 5, 6  # test patterns


def shell(command):
    return subprocess.check_output(command, shell=True, text=True)


def control(setting):
    shell(f"v4l2-ctl -d {DEVICE} -c {setting}")


def camera(**settings):
    usual = {"device": DEVICE, "width_px": 320, "height_px": 180, "exposure_us": None}
    return closing(V4l2Camera(CameraConfig(**usual | settings)))


def fault(**settings):
    with pytest.raises(HardwareFault) as caught, camera(**settings):
        pass
    return caught.value


def read_until_fault(opened):
    for _ in range(20):
        started = time.monotonic()
        try:
            opened.read()
        except HardwareFault as error:
            return error.reason, time.monotonic() - started
    raise AssertionError("frames kept coming")


@pytest.fixture(scope="module", autouse=True)
def vivid():
    shell("modprobe vivid && udevadm settle")
    control("osd_text_mode=2")


@pytest.mark.parametrize(
    ("name", "depth"),
    [("GREY", np.uint8), ("YUYV", np.uint8), ("Y10", np.uint16), ("Y16", np.uint16)],
)
def test_each_format_gives_its_own_values(name, depth):
    brightness = {}
    for pattern in (BLACK, WHITE):
        control(f"test_pattern={pattern}")
        with camera(format=name) as opened:
            frame = opened.read()
        pixels = frame.pixels
        assert (pixels.shape, pixels.dtype) == ((180, 320), depth)
        brightness[pattern] = np.median(pixels) / (2**frame.bits - 1)
    video_range = name == "YUYV"
    assert brightness[BLACK] == pytest.approx(16 / 255 * video_range, abs=0.01)
    assert brightness[WHITE] == pytest.approx(235 / 255 if video_range else 1, abs=0.01)


def test_a_buffer_that_the_driver_flags_is_passed_over():
    with camera() as opened:
        decode, seen = opened._decoder.decode, []
        opened._decoder.decode = lambda buffer: seen.append(buffer.flagged) or decode(buffer)
        control("inject_v4l2_buf_flag_error=1")
        for _ in range(12):
            opened.read()
    assert (len(seen), seen.count(True)) == (13, 1)


def test_controls_are_listed_and_its_own_are_put_back():
    with camera(gain=77) as opened:
        control("brightness=99,gain=5")
        controls = opened.controls()
        assert shell(f"v4l2-ctl -d {DEVICE} -C gain").split() == ["gain:", "77"]
    control("brightness=128")
    assert controls["Brightness"] == 99


def test_frames_that_queued_during_a_pause_say_how_old_they_are():
    with camera() as opened:
        time.sleep(1.5)
        resumed = time.monotonic()
        stamps = [opened.read().exposed_at for _ in range(10)]
    assert stamps[0] < resumed - 0.5
    assert stamps == sorted(stamps)
    assert resumed < stamps[-1] < time.monotonic()


def test_gain_is_made_manual_and_read_back():
    control("gain_automatic=1")
    with camera(gain=77):
        shown = shell(f"v4l2-ctl -d {DEVICE} -C gain_automatic,gain")
    assert shown.split() == ["gain_automatic:", "0", "gain:", "77"]
    assert "camera.gain as 255" in str(fault(gain=300))


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"format": "MJPG"}, "camera.format"),
        ({"width_px": 333}, "camera.width_px"),
        ({"fps": 200}, "camera.fps"),
        ({"exposure_us": 10_000}, "camera.exposure_us to null"),
    ],
)
def test_a_setting_that_was_not_applied_is_refused(settings, remedy):
    error = fault(**settings)
    assert error.reason == "camera_unsupported" and remedy in str(error)


def test_busy_is_named_and_leaves_the_owner_undisturbed():
    with camera(gain=10) as owner:
        assert fault(gain=99).reason == "camera_busy"
        assert shell(f"v4l2-ctl -d {DEVICE} -C gain").split() == ["gain:", "10"]
        owner.read()


def test_forbidden():
    os.seteuid(65534)
    try:
        assert fault().reason == "camera_forbidden"
    finally:
        os.seteuid(0)


def test_a_stall_is_named_in_a_second_and_then_it_opens_again():
    with camera() as opened:
        control("percentage_of_dropped_buffers=100")
        reason, took_s = read_until_fault(opened)
    assert reason == "camera_stalled" and took_s < 5
    assert fault().reason == "camera_stalled"
    control("percentage_of_dropped_buffers=0")
    with camera() as opened:
        opened.read()


def test_unplug_and_replug():
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    with camera() as opened:
        subprocess.run(["v4l2-ctl", "-d", DEVICE, "-c", "disconnect=1"])
        assert read_until_fault(opened)[0] == "camera_missing"
        assert fault().reason == "camera_missing"
    shell("modprobe -r vivid && modprobe vivid && udevadm settle")
    with camera() as opened:
        opened.read()
    assert len(list(Path("/proc/self/fd").iterdir())) == descriptors
