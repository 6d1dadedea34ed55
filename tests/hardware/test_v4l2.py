"""MJPG and exposure, which vivid lacks, on an imitation of a USB camera. See also tests/kiosk."""

import errno
import struct
import time

import cv2
import numpy as np
import pytest

from fvdevice.config import CameraConfig
from fvdevice.hardware import v4l2, video_node
from fvdevice.hardware.faults import HardwareFault
from fvdevice.hardware.v4l2 import V4l2Camera
from fvdevice.hardware.video_node import Control

PICTURE = np.add.outer(np.arange(480) // 4, np.arange(640) // 5).astype(np.uint8)
AUTOMATIC_EXPOSURE = 3


def jpeg(picture):
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))[1].reshape(1, -1)


class UsbCamera:
    """Stands in for both cv2.VideoCapture and the kernel."""

    def __init__(self):
        self.controls = {Control.EXPOSURE_MODE: AUTOMATIC_EXPOSURE, Control.EXPOSURE: 156}
        self.controls[Control.VARIABLE_FRAME_RATE] = 1
        self.limits = {Control.EXPOSURE: (3, 500)}
        self.queue, self.lag_s, self.properties = [], 0.02, {}
        self.set, self.get = self.properties.__setitem__, self.properties.get

    def ioctl(self, _descriptor, request, data):
        if len(data) != 8:
            return data
        control, value = struct.unpack("Ii", data)
        if control not in self.controls:
            raise OSError(errno.EINVAL, "no such control")
        if request & 0xFF == 28:  # VIDIOC_S_CTRL
            automatic = self.controls[Control.EXPOSURE_MODE] == AUTOMATIC_EXPOSURE
            if control == Control.EXPOSURE and automatic:
                raise OSError(errno.EACCES, "inactive")
            self.controls[control] = int(np.clip(value, *self.limits.get(control, (0, 255))))
        return struct.pack("Ii", control, self.controls[control])

    def read(self):
        self.stamp = time.monotonic() - self.lag_s
        self.properties[cv2.CAP_PROP_POS_MSEC] = self.stamp * 1000
        return True, self.queue.pop(0) if self.queue else jpeg(PICTURE)

    def isOpened(self):
        return True

    def release(self):
        pass


@pytest.fixture
def usb(monkeypatch):
    usb = UsbCamera()
    monkeypatch.setattr(v4l2.cv2, "VideoCapture", lambda *_: usb)
    monkeypatch.setattr(video_node, "fcntl", usb)
    return usb


@pytest.fixture
def open_camera(tmp_path):
    (tmp_path / "video").touch()
    usual = {"device": str(tmp_path / "video"), "format": "MJPG"}
    return lambda **settings: V4l2Camera(CameraConfig(**usual | settings))


def test_mjpg_is_decoded_and_damaged_frames_are_passed_over(usb, open_camera):
    camera, other = open_camera(), jpeg(255 - PICTURE)
    usb.queue = [other[:, :0], other[:, 100:], other[:, : other.size // 2], jpeg(PICTURE[:240])]
    assert cv2.absdiff(camera.read().pixels, PICTURE).max() <= 2
    assert usb.queue == []


def test_nothing_but_damaged_frames_is_a_stall(usb, open_camera):
    camera = open_camera()
    usb.read = lambda: (True, np.zeros((1, 99), np.uint8))
    with pytest.raises(HardwareFault, match="sends no pictures"):
        camera.read()


def test_exposure_is_made_manual_and_set(usb, open_camera):
    open_camera(exposure_us=8000)
    assert list(usb.controls.values()) == [1, 80, 0]


def test_an_exposure_that_was_clamped_is_refused(usb, open_camera):
    with pytest.raises(HardwareFault, match="exposure_us as 50000, not 60000"):
        open_camera(exposure_us=60_000)


def test_a_camera_stuck_on_automatic_is_refused(usb, open_camera):
    usb.limits[Control.EXPOSURE_MODE] = (AUTOMATIC_EXPOSURE, AUTOMATIC_EXPOSURE)
    with pytest.raises(HardwareFault, match="automatic exposure"):
        open_camera(exposure_us=None)


def test_a_frame_is_never_dated_later_than_its_exposure_can_have_begun(usb, open_camera):
    camera = open_camera(exposure_us=10_000)
    assert camera.read().exposed_at == pytest.approx(usb.stamp - 0.01, abs=1e-6)
    usb.lag_s = -0.5
    assert camera.read().exposed_at <= time.monotonic() - 0.01


def test_a_camera_without_timestamps_is_refused(usb, open_camera):
    usb.lag_s = time.monotonic()
    with pytest.raises(HardwareFault, match="does not stamp"):
        open_camera()


@pytest.mark.parametrize(
    ("name", "reason"),
    [("absent", "camera_missing"), ("video", "camera_unsupported"), ("", "camera_unsupported")],
)
def test_what_is_no_camera_is_named(tmp_path, open_camera, name, reason):
    with pytest.raises(HardwareFault) as caught:
        open_camera(device=str(tmp_path / name))
    assert caught.value.reason == reason
