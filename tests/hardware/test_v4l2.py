"""MJPG, exposure and focus, which vivid lacks, on an imitated USB camera. See also tests/kiosk."""

import errno
import struct
import time

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fvdevice.config import CameraConfig
from fvdevice.hardware import v4l2, video_node
from fvdevice.hardware.decoding import Buffer, Decoder
from fvdevice.hardware.faults import HardwareFault
from fvdevice.hardware.v4l2 import V4l2Camera
from fvdevice.hardware.video_node import Control
from fvdevice.hardware.video_stream import Format
from fvdevice.sim.fingers import synthetic_finger

PICTURE = cv2.resize(synthetic_finger(1), (640, 480))
AUTOMATIC_EXPOSURE = 3


def jpeg(picture, *options):
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR), options)[1].tobytes()


class UsbCamera:
    """Stands in for both the stream and the kernel's controls."""

    def __init__(self):
        self.controls = {Control.EXPOSURE_MODE: AUTOMATIC_EXPOSURE, Control.EXPOSURE: 156}
        self.controls |= {Control.VARIABLE_FRAME_RATE: 1, Control.AUTO_FOCUS: 1, Control.FOCUS: 0}
        self.limits = {Control.EXPOSURE: (3, 500)}
        self.queue, self.lag_s = [], 0.02
        self.streaming, self.taken_while_streaming = False, {}

    def ioctl(self, _descriptor, request, data):
        if len(data) == 20:  # VIDIOC_REQBUFS
            return data
        control, value = struct.unpack_from("Ii", data)
        if control not in self.controls:
            raise OSError(errno.EINVAL, "no such control")
        if request & 0xFF == 28:  # VIDIOC_S_CTRL
            automatic = self.controls[Control.EXPOSURE_MODE] == AUTOMATIC_EXPOSURE
            if control == Control.EXPOSURE and automatic:
                raise OSError(errno.EACCES, "inactive")
            self.controls[control] = int(np.clip(value, *self.limits.get(control, (0, 255))))
            if self.streaming:
                self.taken_while_streaming[control] = value
        return struct.pack("Ii", control, self.controls[control])

    def next(self, _patience_s):
        self.streaming, self.stamp = True, time.monotonic() - self.lag_s
        return Buffer(self.queue.pop(0) if self.queue else jpeg(PICTURE), self.stamp)

    def set_format(self, *asked):
        return Format(*asked, 0)

    def set_rate(self, fps):
        return fps

    def start(self):
        pass

    close = start


@pytest.fixture
def usb(monkeypatch):
    usb = UsbCamera()
    monkeypatch.setattr(v4l2, "VideoStream", lambda _: usb)
    monkeypatch.setattr(video_node, "fcntl", usb)
    return usb


@pytest.fixture
def open_camera(tmp_path):
    (tmp_path / "video").touch()
    usual = {"device": str(tmp_path / "video"), "format": "MJPG"}
    return lambda **settings: V4l2Camera(CameraConfig(**usual | settings))


@pytest.mark.parametrize("options", [(), (cv2.IMWRITE_JPEG_RST_INTERVAL, 40)], ids=str)
def test_mjpg_is_decoded_and_damaged_frames_are_passed_over(usb, open_camera, options):
    camera, other = open_camera(), jpeg(255 - PICTURE, *options)
    usb.queue = [b"", other[100:], other[: len(other) // 2], jpeg(PICTURE[:240])]
    usb.queue += [other[:at] + other[at + 3000 :] for at in range(1000, len(other) - 4000, 997)]
    assert cv2.absdiff(camera.read().pixels, PICTURE).mean() < 1
    assert usb.queue == []


@pytest.mark.parametrize("marker", [b"\xff\xd3", b"\xff\xd9"])
def test_a_sound_frame_with_a_few_spare_bytes_is_kept(marker):
    padded = jpeg(PICTURE, cv2.IMWRITE_JPEG_RST_INTERVAL, 40).replace(marker, bytes(9) + marker)
    frame = Decoder(CameraConfig(format="MJPG")).decode(Buffer(padded, 0))
    assert cv2.absdiff(frame.pixels, PICTURE).mean() < 1


@given(st.integers(0, 900), st.integers(0, 400), st.binary(max_size=8))
@settings(max_examples=1500)
def test_no_damage_to_a_jpeg_is_more_than_a_lost_frame(at, lost, garbage):
    data = jpeg(PICTURE[:120, :160])
    decoder = Decoder(CameraConfig(width_px=160, height_px=120, format="MJPG"))
    frame = decoder.decode(Buffer(data[:at] + garbage + data[at + lost :], 0))
    assert frame is None or frame.pixels.shape == (120, 160)


def test_padded_rows_are_cut_and_y16s_depth_only_grows():
    decoder = Decoder(CameraConfig(width_px=160, height_px=120, format="Y16"), stride_bytes=384)
    rows, depths = np.full((120, 192), 65535, "<u2"), []
    for brightest in (0, 900, 1024, 30):
        rows[:, :160] = brightest
        depths.append(decoder.decode(Buffer(rows.tobytes(), 0)).bits)
    assert depths == [8, 10, 12, 12]


def test_nothing_but_damaged_frames_is_a_stall(usb, open_camera):
    camera = open_camera()
    usb.next = lambda _: Buffer(bytes(99), 0)
    with pytest.raises(HardwareFault, match="sends no pictures"):
        camera.read()


def test_exposure_and_focus_are_made_manual_and_set_again_once_streaming(usb, open_camera):
    open_camera(exposure_us=8000, focus=200)
    assert list(usb.controls.values()) == [1, 80, 0, 0, 200]
    assert usb.taken_while_streaming == usb.controls


def test_a_control_that_another_program_changes_is_put_back(usb, open_camera):
    camera = open_camera()
    usb.controls |= {Control.EXPOSURE_MODE: AUTOMATIC_EXPOSURE, Control.EXPOSURE: 333}
    camera.controls()
    assert list(usb.controls.values())[:2] == [1, 100]


def test_an_exposure_that_was_clamped_is_refused(usb, open_camera):
    with pytest.raises(HardwareFault, match="exposure_us as 50000, not 60000"):
        open_camera(exposure_us=60_000)


def test_a_camera_stuck_on_automatic_is_refused(usb, open_camera):
    usb.limits[Control.EXPOSURE_MODE] = (AUTOMATIC_EXPOSURE, AUTOMATIC_EXPOSURE)
    with pytest.raises(HardwareFault, match="automatic exposure"):
        open_camera(exposure_us=None)


def test_a_frame_is_dated_an_exposure_before_its_stamp(usb, open_camera):
    camera = open_camera(exposure_us=10_000)
    assert camera.read().exposed_at == pytest.approx(usb.stamp - 0.01, abs=1e-6)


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
