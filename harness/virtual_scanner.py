"""The real scan and calibration on the simulator, by a clock of its own.

Nothing waits, so thousands of scans take minutes. Time passes only while the scanner waits for the
camera or the board, so its own computing is not counted.
"""

import math
import tempfile
from collections import deque
from pathlib import Path
from random import Random

import numpy as np

from firmware_protocol.messages import DEBOUNCE_MS
from fvdevice.capture.calibration.file import load_calibration
from fvdevice.capture.calibration.procedure import calibrate
from fvdevice.capture.frame_feed import KEPT_S
from fvdevice.capture.lit_camera import Interrupted, LitCamera
from fvdevice.capture.optics import Optics
from fvdevice.capture.photograph import photograph
from fvdevice.capture.placements import Placements
from fvdevice.capture.pulse import take_pulse
from fvdevice.capture.scan import FIRST_LEVEL, Scan, doubting
from fvdevice.config import CameraConfig, Config
from fvdevice.hardware.board import DARK, BoardInfo, Sensors
from fvdevice.hardware.decoding import Decoder
from fvdevice.sim.filming import Filming
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.sim.hand import Contact, bouncing
from fvdevice.sim.pictures import pointing
from fvdevice.sim.scene import DIFFUSER, EMPTY, Build, Thing
from fvdevice.sim.settings import Settings

MAX_LEVEL = 240
SMALL = CameraConfig(width_px=320, height_px=240)
ROUND_TRIP_S = 0.002


class VirtualScanner:
    """It is the scanner's Feed and its Board at once."""

    info = BoardInfo("1.0.0", "VIRTUAL", MAX_LEVEL)

    def __init__(self, camera=SMALL, build=None, seed=0, **settings):
        self.rng, self.challenges = np.random.default_rng(seed), Random(seed)
        self.time, self.lit = 100.0, []
        self._lights = deque([(0.0, DARK)], maxlen=24)
        self.filming = Filming(camera, self.rng, lambda: self._lights)
        self.filming.settings, self.filming.build = Settings(**settings), build or Build()
        self._decoder, self._next = Decoder(camera), self.filming.schedule(self.time)
        self._coming, self._frames = deque(), deque(maxlen=max(round(KEPT_S * camera.fps), 24))
        self._contacts, self._sensors = deque(), Sensors(False, False, 0)
        self.placements, self.scan = Placements(), None
        self.optics = Optics.assumed(camera)
        self.camera = LitCamera(camera, self, self, self._poll)
        self.shown = lambda levels: levels  # a forger may show another light than was set
        self._levels = DARK
        while not self._frames:
            self.wait(0.1, None)

    def finger(self, picture, transmission=1.0):
        return self.filming.finger(self.filming.scene.fit(picture) * transmission)

    def place(self, thing, settles=True):
        """After the scanner has been empty for a moment."""
        self.lift()
        self.camera.pause(0.25 + self.filming.settings.delay_ms / 1000 + self.rng.uniform(0, 0.04))
        settings, self.placed_at, self.lit = self.filming.settings, self.time, []
        thing = thing if isinstance(thing, Thing) else self.filming.finger(thing)
        self.filming.lay(thing, self.time, settles * settings.settle_ms / 1000)
        self.touch(True, True)
        self._contacts += bouncing(self.time, settings.bounce_ms / 1000, self.rng)

    def lift(self):
        self.scan = None
        self._contacts.clear()
        self.touch(False, False)
        self.filming.lay(EMPTY, self.time)

    def touch(self, base, tip, after_s=0.0):
        self._contacts.append(Contact(self.time + after_s, base, tip))

    def present(self, thing):
        """The scan's result. `scan.tries` and `took_s` say how it came about."""
        self.place(thing)
        while self.placements.present is None:
            self.camera.wait(0.004)
        self.scan = Scan(self.camera, self.optics, self.challenges, self.placements.rests_since)
        try:
            return self.scan.run()
        except Interrupted:
            self.camera.light(DARK)
            return self.scan.abandoned()
        finally:
            self.took_s = self.time - self.placed_at

    def take_pulse(self):
        """Of the finger that was just presented. `took_s` is then the wait for it."""
        began = self.time
        hint = take_pulse(self.camera, self.scan.tries[-1].burst)
        self.took_s = self.time - began
        return hint

    def photograph(self, thing, profile, level=FIRST_LEVEL):
        """One try: its burst and its figures."""
        self.place(thing, settles=False)
        optics = self.optics if profile.trusts_camera else doubting(self.optics)
        return photograph(self.camera, optics, profile, level, self.challenges)

    def replay(self, tape):
        """From now on the camera shows that run of lights, in perfect step with the LEDs."""
        self.shown = lambda _: tape[min(len(self.lit), len(tape)) - 1]

    def calibrate(self, thing=DIFFUSER, folder=None, finger=True):
        """The result of `calibrate`. What it saved is in use afterwards."""
        self.lift()
        with tempfile.TemporaryDirectory() as scratch:
            config = Config(state_dir=folder or Path(scratch), camera=self.camera.config)

            def guide(progress):
                if progress["step"] == "diffuser":
                    self.place(thing, settles=False)
                if progress["step"] == "finger" and finger:
                    self.lift()
                    own = self.finger(pointing(synthetic_finger(0), self.filming.scene.tip))
                    self.filming.lay(own, self.time + 1, self.filming.settings.settle_ms / 1000)
                    self.touch(True, True, after_s=1)

            result = calibrate(config, self.camera, {}, guide)
            self.camera.light(DARK)
            if result["saved"]:
                self.optics = Optics.measured(load_calibration(config))
        return result

    def _poll(self):
        self.placements.follow(self.sensors(), self.time)
        if self.scan and self.placements.present is None:
            raise Interrupted

    def sensors(self):
        while self._contacts and self._contacts[0].at + DEBOUNCE_MS / 1000 <= self.time:
            at, base, tip = self._contacts.popleft()
            if not self._contacts or self._contacts[0].at - at > DEBOUNCE_MS / 1000:
                edges = (base != self._sensors.base) + (tip != self._sensors.tip)
                self._sensors = Sensors(base, tip, self._sensors.changes + edges)
        return self._sensors

    def light(self, levels):
        self._run(self.time + ROUND_TRIP_S / 2)
        if levels != self._levels:
            self._levels = levels
            self.lit += [levels] * any(levels)
            self._lights.append((self.time, self.shown(levels) if any(levels) else DARK))
        self._run(self.time + ROUND_TRIP_S / 2)
        return self.time

    def now(self):
        return self.time

    def frames(self):
        return list(self._frames)

    def wait(self, seconds, last):
        end = self.time + max(seconds, 1e-5)
        while self.time < end and (not self._frames or self._frames[-1] is last or last is None):
            self._run(min(end, self._next.closed, self._coming[0][0] if self._coming else math.inf))

    def _run(self, until):
        while self._next.closed <= until:
            frame = self._next
            if buffer := self.filming.film(frame):
                self._coming.append((frame.delivered, buffer))
            self._next = self.filming.schedule(frame.opens + self.filming.period_s)
        while self._coming and self._coming[0][0] <= until:
            if frame := self._decoder.decode(self._coming.popleft()[1]):
                self._frames.append(frame)
        self.time = until
