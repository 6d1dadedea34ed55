"""Where the finger lies in a frame: its axis, its two sides and its ends."""

from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np

from fvdevice.vein.bands import (
    LANE_PX,
    STEP_PX,
    Band,
    bands_in,
    between_ends,
    crossing,
    slanting_side,
    standout,
)
from fvdevice.vein.frame import WIDTH_PX, Floats, Mask, Unusable, working_frame
from fvdevice.vein.pictures import Pixels
from fvdevice.vein.tracing import Line, refine, smooth

RIM = 0.08  # of its height: how far inside a side a crop usually lies
SURE = 0.35  # a band with this merit needs no rival to be compared with


@dataclass(frozen=True)
class Outline:
    """The finger in its own axes, in pixels: `along` towards the tip, `across` downwards."""

    origin: complex  # x + iy in the frame
    heading: complex  # of length 1
    along: Line  # from the visible base to the visible tip
    top: Line
    bottom: Line
    span_px: float  # the length that a code covers
    standout: float  # its best stretch of side, over the edges between the sides
    crossing: float  # the strongest edge across its middle

    def to_frame(self, along: Line, across: Line) -> tuple[Floats, Floats]:
        """The frame's x and y for points in the finger's axes."""
        cos, sin = self.heading.real, self.heading.imag
        x = self.origin.real + along * cos - across * sin
        y = self.origin.imag + along * sin + across * cos
        return x.astype(np.float32), y.astype(np.float32)

    def placed(self, scale: float, corner: complex) -> "Outline":
        """The same outline, once its frame is scaled and laid at `corner` of another."""
        origin = corner + (self.origin + 0.5 + 0.5j) * scale - 0.5 - 0.5j
        along, top, bottom = self.along * scale, self.top * scale, self.bottom * scale
        span_px = self.span_px * scale
        return replace(self, origin=origin, along=along, top=top, bottom=bottom, span_px=span_px)

    def mask(self, shape: tuple[int, ...], zoom: float = 1, inset_px: float = 0) -> Mask:
        """The finger's pixels in a picture `zoom` times the size of the frame."""
        across = np.concatenate([self.top + inset_px, self.bottom[::-1] - inset_px])
        rim = np.column_stack(self.to_frame(np.concatenate([self.along, self.along[::-1]]), across))
        canvas = np.zeros(shape[:2], np.uint8)
        cv2.fillPoly(canvas, [np.rint((rim + 0.5) * zoom - 0.5).astype(np.int32)], (1,))
        return canvas.view(np.bool_)


def finger_mask(image: Pixels) -> Mask:
    """Which pixels of a frame (tip to the right) show the finger. Raises Unusable."""
    return find_outline(working_frame(image)).mask(image.shape, image.shape[1] / WIDTH_PX)


def whole_frame(frame: Floats) -> Outline:
    """The outline of a picture that should show nothing but finger.

    One that was cut askew shows a side after all. The same cut is then made along that side.
    """
    rows, columns = frame.shape
    origin, heading = complex(columns - 1, rows - 1) / 2, 1 + 0j
    if found := slanting_side(_root(_thumbnail(frame) / (frame.max() + 1e-6))):
        point, heading, inward = found
        origin = point + heading * (np.conj(heading) * (origin - point)).real
        origin += heading * 1j * inward * (0.5 + RIM) * rows
    along, side = np.array([-0.5, 0.5]) * columns, np.full(2, (rows - 1) / 2)
    return Outline(origin, heading, along, -side, side, columns, np.inf, 0)


def find_outline(frame: Floats) -> Outline:
    """The finger in a working frame, if it lies within about 35 degrees of level."""
    small = _thumbnail(frame)
    levels = np.sort(small[::2, ::2], axis=None)
    black, white = levels[len(levels) // 50], levels[-len(levels) // 50]
    if white < 12:
        raise Unusable.because("too_dark")
    if black > 200:
        raise Unusable.because("too_bright")
    shade = np.maximum(small - black, 0) / max(white - black, 4)
    best = None
    # Most scanners show a bright finger in the dark, and some a dark one against the light.
    for band in chain.from_iterable(bands_in(_root(each)) for each in (shade, 1 - shade)):
        if best is None or band.merit > best.merit:
            best = band
        if best.merit > SURE:
            break
    if best is None:
        raise Unusable.because("no_finger")
    return _outline_of(best, frame.shape[1])


def _thumbnail(frame: Floats) -> Floats:
    size = frame.shape[1] // STEP_PX, len(frame) // LANE_PX
    small = cv2.resize(frame[: size[1] * LANE_PX], size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(small.T, np.float32)


def _root(shade: Floats) -> Floats:
    """The root lifts a dim finger's edge; the offset keeps it from lifting the noise as well."""
    return np.sqrt(np.maximum(shade, 0) + 0.15)


def _outline_of(band: Band, columns: int) -> Outline:
    kept, step = between_ends(band), np.arange(len(band.edges))
    top, bottom = (
        smooth(refine(gain, side)[kept] * LANE_PX + 1 - gain.shape[1], gain[step, side][kept])
        for gain, side in ((band.edges, band.top), (-band.edges, band.bottom))
    )
    # A scanner's frame is the steadiest yardstick, since a finger's width changes as it rolls.
    # It will not do if the finger shows through a window that is much smaller than the frame.
    base, tip = band.along[band.seen][[0, -1]]
    length = tip - base + STEP_PX
    margin = max(min(columns / 2 + base, columns / 2 - tip) - 2 * STEP_PX, 0)
    span = np.interp(length / columns, (0.55, 0.7), (length, columns - 2 * margin))
    return Outline(
        band.origin,
        band.heading,
        band.along[kept],
        top,
        bottom,
        float(span),
        standout(band),
        crossing(band),
    )
