"""Measures a scanner on which the diffuser lies, step by step."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from msgspec import structs

from fvdevice.api.maintenance import Calibrated, Step
from fvdevice.capture.calibration import diagnosis, proof
from fvdevice.capture.calibration.camera import average, frames_under, measure_timing, measure_tone
from fvdevice.capture.calibration.diagnosis import NOT_LIVE, Found, finding
from fvdevice.capture.calibration.file import (
    DARK_SCALE,
    PATTERN_SCALE,
    Calibration,
    camera_settings,
)
from fvdevice.capture.calibration.shadow import measure_shadow
from fvdevice.capture.lit_camera import LitCamera
from fvdevice.capture.liveness import even_light
from fvdevice.capture.optics import STRIPS, ZONES, Optics
from fvdevice.capture.scan import FIRST_LEVEL, LOWEST_LEVEL
from fvdevice.capture.timing import LONGEST_DELAY_S, Levels, Timing
from fvdevice.capture.tone import CLIPPED, UNMEASURED, Floats, Tone
from fvdevice.hardware.board import DARK, LEDS
from fvdevice.vein.pictures import png

_AVERAGED = 12


@dataclass
class Measuring:
    """Fills `result` in as it goes. What a defect spoils stays as it was, or as it is assumed."""

    camera: LitCamera
    previous: Calibration | None
    begin: Callable[[Step], None]
    result: Calibrated

    def run(self) -> Calibration:
        """Raises Found if there is nothing to save."""
        camera, findings = self.camera, self.result["findings"]
        camera.timing = Timing.cautious(camera.config)
        sensors = camera.board.sensors()

        self.begin("dark")
        bits = camera.shoot((camera.board.info.max_level,) * LEDS).frame.bits  # it clips, if it can
        camera.light(DARK)
        camera.pause(LONGEST_DELAY_S)  # or a camera that is too late would seem to see the sun
        unlit = frames_under(camera, DARK, _AVERAGED)
        dark = np.mean(unlit, axis=0)
        findings += diagnosis.lost_frames(camera.frames(), camera.period_s)
        level, rough = self._choose_level(dark)

        self.begin("delay")
        tries = (measure_timing(camera, level, diagnosis.lit_area(rough)) for _ in range(3))
        timing = next(filter(None, tries), None)  # a cloud may spoil one
        if timing is None:
            raise Found(*diagnosis.stray_light(dark, UNMEASURED) or [NOT_LIVE])
        camera.timing = timing
        calibration = self._with_timing(timing, bits)

        if wavering := diagnosis.wavering_light(unlit):
            findings += wavering
        else:
            calibration = self._measure_light(calibration, dark, rough)
        if camera.board.sensors() != sensors:
            raise Found(diagnosis.MOVED)
        if not findings:
            self.begin("trial")
            before = (
                Optics.measured(self.previous) if self.previous else Optics.assumed(camera.config)
            )
            self.result["before"] = proof.trial(camera, before, dark)
            # With an earlier run's shadow, the diffuser would be refused as the sheet that it is.
            after = Optics.measured(structs.replace(calibration, shadow=None))
            self.result["after"] = proof.trial(camera, after, dark)
            self.result["proof"], failures = proof.prove(camera, after)
            if failures:
                raise Found(*failures)
        return self._with_shadow(calibration)

    def _with_shadow(self, calibration: Calibration) -> Calibration:
        findings = self.result["findings"]
        if any(f["reason"] == "miswired_led" or f["part"] in range(ZONES, LEDS) for f in findings):
            return calibration
        shadow, failures = measure_shadow(self.camera, Optics.measured(calibration), self.begin)
        self.result["shadow"] = {"sheet": shadow.sheet, "flesh": shadow.flesh}
        findings += [f for f in failures if not findings or f["reason"] == "no_shadow"]
        reasons = {found["reason"] for found in findings}
        if reasons >= {"no_shadow", "stray_light"}:  # the sun may have hidden it
            return calibration
        return structs.replace(calibration, shadow=None if "no_shadow" in reasons else shadow)

    def _choose_level(self, dark: Floats) -> tuple[int, Floats]:
        """An even light that is bright and does not clip, and the grey levels that it adds."""
        level, most = FIRST_LEVEL, self.camera.board.info.max_level
        for _ in range(5):
            tried, lit = level, average(self.camera, even_light(level), 1)
            if np.abs(lit - dark).max() < 1e-3 and dark.std() > 0 and dark.mean() < CLIPPED:
                message = "The camera sends one picture again and again. Replug it, or replace it."
                raise Found(finding("frozen_camera", message))
            peak, added = (
                np.percentile(lit[::4, ::4], 99),
                np.percentile((lit - dark)[::4, ::4], 90),
            )
            room = 0.9 * CLIPPED - (peak - added)
            factor = 0.4 if peak >= CLIPPED else room / max(added, 1)
            level = int(np.clip(level * factor, 3, most))
            if 0.8 < factor < 1.6 or level == tried:
                break
        stray = diagnosis.stray_light(dark, UNMEASURED)
        if added < 20 and np.percentile(dark, 90) > 0.9 * CLIPPED:
            raise Found(*stray)
        if added < 20:  # a glowing screen and daylight look alike from here
            raise Found(NOT_LIVE, *stray)
        if peak >= CLIPPED and not stray:
            raise Found(diagnosis.TOO_BRIGHT)
        return tried, lit - dark

    def _with_timing(self, timing: Timing, bits: int) -> Calibration:
        config, assumed = self.camera.config, Optics.assumed(self.camera.config)
        start = self.previous or Calibration(
            made_at="",
            board_serial=self.camera.board.info.serial,
            camera=camera_settings(config),
            tip=assumed.tip,
            window=assumed.window,
            opens_s=0,
            closes_s=0,
            profiles=assumed.profiles.tolist(),
        )
        return structs.replace(
            start,
            opens_s=timing.opens_s,
            closes_s=timing.closes_s,
            readout_s=timing.readout_s,
            bits=bits,
        )

    def _measure_light(self, calibration: Calibration, dark: Floats, rough: Floats) -> Calibration:
        camera, findings = self.camera, self.result["findings"]
        self.begin("tone")
        response = measure_tone(camera, rough, diagnosis.lit_area(rough))
        if response is None:
            raise Found(*diagnosis.stray_light(dark, UNMEASURED) or [NOT_LIVE])
        tone = Tone.through(response.points)
        self.result["tone"] = [list(point) for point in response.points]
        stray = diagnosis.stray_light(dark, tone)
        if not stray:  # which would hide the curve's dark end
            dark_png = png((dark * DARK_SCALE).astype(np.uint16))
            calibration = structs.replace(calibration, tone=response.points, dark_png=dark_png)
        findings += stray
        if not stray and (poor := diagnosis.poor_tone(response.points, response.crushed)):
            findings += poor  # through which the LEDs and the window cannot be judged
            return calibration
        if response.per_level * LOWEST_LEVEL > 0.6 * CLIPPED:
            raise Found(diagnosis.TOO_BRIGHT)

        self.begin("window")
        level = int(np.clip(0.6 * CLIPPED / response.per_level, 2, camera.board.info.max_level))
        flats = self._lights(even_light(level), _AVERAGED, tone, dark)
        flat = np.mean(flats, axis=0)

        self.begin("leds")
        alone = [tuple(level * (other == led) for other in range(LEDS)) for led in range(LEDS)]
        means = [np.mean(self._lights(levels, 2, tone, dark), axis=0) for levels in alone]
        lights = [np.maximum(cv2.blur(mean, (5, 5)), 1e-3) for mean in means]
        if not (findings or diagnosis.adds_up(lights, flat)):
            raise Found(NOT_LIVE)
        return self._with_beams(calibration, lights, flat, flats[0], level)

    def _with_beams(
        self, saved: Calibration, lights: list[Floats], flat: Floats, single: Floats, level: int
    ) -> Calibration:
        findings, tip = self.result["findings"], diagnosis.direction(lights, range(ZONES))
        optics = replace(Optics.assumed(self.camera.config), tip=tip)
        area = diagnosis.reach([optics.small(light) for light in lights])
        optics = replace(optics, window=diagnosis.bounds(area))
        profiles = [optics.means(optics.small(light), area, STRIPS) / level for light in lights]
        self.result["profiles"] = np.round(profiles, 3).tolist()

        faulty = diagnosis.faulty_leds(lights)  # whose shadow would pass for dirt
        spoilt = [] if faulty or findings else diagnosis.spoiled_window(flat, single)
        if (faulty or spoilt or findings) and diagnosis.is_finger(flat, tip):
            self.result.pop("profiles")
            message = "That looks like a finger, and none may be saved here. Use a clean diffuser."
            raise Found(finding("not_a_diffuser", message))
        if not (faulty or findings):
            pattern, _ = diagnosis.marks(flat)
            shown = np.clip(128 + 2000 * (optics.small(pattern) - 1), 0, 255).astype(np.uint8)
            self.result["window_png"] = b64encode(png(shown)).decode()
            if not spoilt:
                scaled = np.clip(pattern, 0.8, 1.25) * PATTERN_SCALE
                saved = structs.replace(saved, pattern_png=png(scaled.astype(np.uint16)))
        findings += faulty + spoilt
        if faulty:
            return saved
        beams = np.maximum(profiles, 1e-4).tolist()
        return structs.replace(saved, tip=tip, window=optics.window, profiles=beams)

    def _lights(self, levels: Levels, count: int, tone: Tone, dark: Floats) -> list[Floats]:
        """What the LEDs add to each of that many frames."""
        unlit = tone.light(dark)
        return [tone.light(frame) - unlit for frame in frames_under(self.camera, levels, count)]
