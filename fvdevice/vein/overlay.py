"""Two pictures laid over each other as the camera saw them, whatever their fingers' poses.

Marks on the scanner's window coincide in this view and in no other. They cancel in the
difference of the two pictures, and can be regressed out of either.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from fvdevice.vein.frame import Floats, Mask, Unusable, blur
from fvdevice.vein.lines import Lines, find_lines
from fvdevice.vein.outline import Outline, find_outline
from fvdevice.vein.template import Template, keep_signs
from fvdevice.vein.unroll import Skin, View, unroll

_MOST_GAIN = 3.0


@dataclass(frozen=True, eq=False)
class Layer:
    """A frame, unrolled along some outline."""

    view: View
    skin: Skin
    lines: Lines

    @classmethod
    def of(cls, view: View) -> "Layer":
        skin = unroll(view)
        return cls(view, skin, find_lines(skin))


@dataclass(frozen=True, eq=False)
class Overlay:
    """Both layers follow the probe's outline, so a cell is the same spot of the window in each."""

    probe: Layer
    other: Layer

    @classmethod
    def of(cls, probe: Layer, frame: Floats) -> "Overlay | None":
        """None if the frame is black wherever the probe's finger lies."""
        resized = cv2.resize(frame, probe.view.frame.shape[::-1], interpolation=cv2.INTER_AREA)
        try:
            return cls(probe, Layer.of(replace(probe.view, frame=np.asarray(resized, np.float32))))
        except Unusable:
            return None

    @cached_property
    def _valid(self) -> Mask:
        return self.probe.lines.valid & self.other.lines.valid

    @cached_property
    def shared(self) -> float:
        """How far the codes agree in place: 0.05 for strangers behind a clean window, at most 1."""
        agreement = np.sign(self.probe.lines.fine * self.other.lines.fine)[:, self._valid]
        return float(agreement.sum() / max(agreement.size, self.probe.lines.fine.size / 2))

    def remainder(self) -> Template:
        """The probe's template, less all that the other picture shows in the same place."""
        probe, other = _evened(self.probe.lines), _evened(self.other.lines)
        # Each direction and each region has its own slope, since a scratch is in few of them.
        slope = blur(probe * other, 8) / (blur(other * other, 8) + 1e-6)
        left = probe - np.maximum(slope, 0) * other
        # Where the other picture is masked, nothing says that the probe's lines are no marks.
        lines = replace(self.probe.lines, fine=left.transpose(2, 0, 1), valid=self._valid)
        return keep_signs(lines)[0]

    def vein_gap(self) -> float:
        """The median difference of the line responses, in thousandths."""
        probe, other = (layer.lines.coarse[:, self._valid] for layer in (self.probe, self.other))
        return 1000 * _gap(probe, other) if probe.size else np.inf

    def shade_gap(self) -> float:
        """The median difference of brightness in percent, less what the LEDs' levels explain."""
        probe, other = (
            np.log(s.grey + s.level / 4)[6:-6] for s in (self.probe.skin, self.other.skin)
        )
        return 100 * _gap(*(blur(shade - shade.mean(axis=0), 2) for shade in (probe, other)))

    def outline_gap(self) -> float:
        """The mean distance between the fingers' sides, in percent of the span."""
        view = self.other.view
        if view.cropped:
            return 0
        try:
            other = find_outline(view.frame)
        except Unusable:
            return np.inf
        own = view.outline
        columns = own.to_frame(own.along, own.top)[0][5:-10]  # the ends lie on the housing
        gaps = np.abs(_sides(own, columns) - _sides(other, columns))
        return 100 * float(gaps.mean()) / own.span_px if gaps.size else np.inf


def _gap(first: Floats, second: Floats) -> float:
    """The median difference, once the fainter has been raised to the other's contrast.

    A tone curve or a veil of sunlight takes contrast from all of a picture. Nothing is ever made
    fainter, so different fingers come no nearer.
    """
    contrasts = [float(np.median(np.abs(each))) + 1e-9 for each in (first, second)]
    gains = [min(max(contrasts) / contrast, _MOST_GAIN) for contrast in contrasts]
    return float(np.median(np.abs(gains[0] * first - gains[1] * second)))


def _sides(outline: Outline, columns: Floats) -> Floats:
    """(2, columns): the frame's rows at which the sides cross these columns."""
    sides = (outline.to_frame(outline.along, side) for side in (outline.top, outline.bottom))
    return np.array([np.interp(columns, x, y) for x, y in sides])


def _evened(lines: Lines) -> Floats:
    """(32, 64, 4) responses of even strength, so that no one edge rules a regression."""
    responses = np.ascontiguousarray(lines.fine.transpose(1, 2, 0))
    return np.asarray(responses / np.sqrt(blur(responses * responses, 1.5) + 1e-8))
