"""Puts a recording through this release's timing, checks and recogniser."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from fvdevice.capture.burst import Burst
from fvdevice.capture.checks import measure
from fvdevice.capture.optics import Optics
from fvdevice.capture.recording import FORMAT, INDEX, MOST_BYTES, RecordedTry, Recording
from fvdevice.capture.timing import LightSetting, Shot, Timing, shot_under, timing_from_edge
from fvdevice.capture.tries import Try
from fvdevice.errors import BadInput
from fvdevice.hardware.board import LEDS
from fvdevice.hardware.camera import Frame
from fvdevice.vein.pictures import decode_picture


class _Versioned(msgspec.Struct):
    format: int


def read_recording(path: Path) -> tuple[Recording, list[Frame]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > 2 * MOST_BYTES:
                raise ValueError(f"it holds more than {2 * MOST_BYTES // 10**6} MB")
            index = archive.read(INDEX)
            if msgspec.json.decode(index, type=_Versioned).format > FORMAT:
                raise ValueError("it comes from a later release")
            recording = msgspec.json.decode(index, type=Recording)
            shape = recording.camera.height_px, recording.camera.width_px
            if len(recording.frames) * shape[0] * shape[1] > MOST_BYTES:
                raise ValueError("it has too many frames")
            frames = []
            for each in recording.frames:
                pixels = decode_picture(archive.read(each.file), each.file)
                if pixels.shape != shape or not 8 <= each.bits <= 16:
                    raise ValueError(f"{each.file} is not one of this camera's frames")
                frames.append(Frame(pixels, each.exposed_at, each.bits))
    except (zipfile.BadZipFile, zlib.error, LookupError, ValueError, msgspec.DecodeError) as error:
        message = f"Cannot replay {path}: {error}. Use a file from `fvdevice capture --record`."
        raise BadInput("bad_recording", message) from error
    return recording, frames


def replay(recording: Recording, frames: Sequence[Frame]) -> list[Try | None]:
    """Each try, or None if no frames are found for one of its lights."""
    calibration = recording.calibration
    optics = Optics.measured(calibration) if calibration else Optics.assumed(recording.camera)
    return [_again(each, recording, frames, optics) for each in recording.tries]


def _again(
    then: RecordedTry, recording: Recording, frames: Sequence[Frame], optics: Optics
) -> Try | None:
    def shot(light: LightSetting, whole: bool = False) -> Shot | None:
        # The light was held until its frame had come, unless a frame is known to be earlier.
        held = replace(light, until=math.inf)
        found = shot_under(light, frames, timing, whole) or shot_under(held, frames, timing, whole)
        return found if len(light.levels) == LEDS else None

    optics = optics if then.profile.trusts_camera else optics.doubting_the_camera()
    timing = optics.timing or Timing.cautious(recording.camera, then.profile.delay_s)
    if not (unlit := shot(then.unlit)):
        return None
    if then.profile.finds_timing and not optics.timing:
        later = (light for light in recording.lights if light.sent > unlit.frame.exposed_at)
        edge = next((light for light in later if any(light.levels)), then.even)
        timing = timing_from_edge(unlit.frame, edge, frames, recording.camera) or timing
    even = shot(then.even)
    challenges = [found for light in then.challenges if (found := shot(light))]
    corrections = [found for light in then.corrections if (found := shot(light, whole=True))]
    if not (even and corrections) or len(corrections) < len(then.corrections):
        return None
    burst = Burst.begin(optics, then.profile, timing, unlit, even)
    for found in challenges:
        burst = burst.with_challenge(found)
    for found in corrections:
        burst = burst.with_correction(found)
    return Try(burst, measure(burst))
