"""The simulator's optics without its clock, so that thousands of scans take a minute."""

from types import SimpleNamespace

import numpy as np

from fvdevice.capture.optics import Optics
from fvdevice.config import CameraConfig
from fvdevice.hardware.board import DARK, BoardInfo
from fvdevice.hardware.camera import Frame
from fvdevice.sim.scene import EMPTY, Build, Scene

MAX_LEVEL = 240


class InstantCamera:
    """Stands in for `capture.lit_camera.LitCamera`. Every light gets its frame at once."""

    period_s = 1 / 30
    present = SimpleNamespace(levels=DARK, shown=(EMPTY, DARK))
    board = SimpleNamespace(info=BoardInfo("", "", MAX_LEVEL))

    def __init__(self, camera: CameraConfig | None = None, seed: int = 0) -> None:
        camera = camera or CameraConfig()
        self.scene = Scene(camera, np.random.default_rng(seed))
        self.optics = Optics.assumed(camera)
        self.place(EMPTY)

    def place(self, thing, build: Build | None = None, film=None) -> None:
        """`film(lit_frames_so_far, levels)` may return another thing and light to show instead."""
        self.thing, self.build, self.lit = thing, build or Build(), []
        self._film = film or (lambda _, levels: (thing, levels))

    def light(self, levels, slack_s=0.0):
        levels = tuple(min(level, MAX_LEVEL) for level in levels)
        shown = self._film(len(self.lit), levels) if any(levels) else (self.thing, DARK)
        if any(levels):
            self.lit.append(levels)
        return SimpleNamespace(levels=levels, shown=shown)

    light_next = light

    def collect(self, setting):
        return Frame(self.scene.render(*setting.shown, self.build), 0.0)

    def latest(self):
        return self.collect(self.present)
