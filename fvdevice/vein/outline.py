"""Where the finger lies in a frame: its axis, its two sides and its ends."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from fvdevice.vein.bits import kernel
from fvdevice.vein.frame import WIDTH_PX, Floats, Mask, Unusable, working_frame
from fvdevice.vein.pictures import Pixels

Line = NDArray[np.float64]
Path = NDArray[np.int64]

# The sides are traced on a thumbnail, in steps of 4 pixels along the finger and 2 across it.
STEP_ALONG, STEP_ACROSS = 4, 2
MIN_WIDTH_STEPS = 10
MIN_SUPPORT = 0.08
_SHOULDERS = np.array([[-1] * 7 + [0] + [1] * 7], np.float32) / 7


@dataclass(frozen=True)
class Outline:
    """The finger in its own axes, in pixels: `along` towards the tip, `across` downwards."""

    origin: complex  # x + iy in the frame
    heading: complex  # of length 1
    along: Line  # from the visible base to the visible tip
    top: Line
    bottom: Line
    span_px: float  # the length that a code covers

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
        return Outline(origin, self.heading, along, top, bottom, self.span_px * scale)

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
    """The outline of a picture that shows nothing but finger."""
    rows, columns = frame.shape
    along, side = np.array([-0.5, 0.5]) * columns, np.full(2, (rows - 1) / 2)
    return Outline(complex(columns - 1, rows - 1) / 2, 1, along, -side, side, columns)


def find_outline(frame: Floats) -> Outline:
    """The finger in a working frame, if it lies within about 35 degrees of level."""
    rows, columns = frame.shape
    size = columns // STEP_ALONG, rows // STEP_ACROSS
    small = cv2.resize(frame[: size[1] * STEP_ACROSS], size, interpolation=cv2.INTER_AREA)
    levels = np.sort(small[::2, ::2], axis=None)
    black, white = levels[len(levels) // 50], levels[-len(levels) // 50]
    if white < 12:
        raise Unusable.because("too_dark")
    if black > 200:
        raise Unusable.because("too_bright")
    # The root lifts a dark finger's edge; the offset keeps it from lifting the noise as well.
    root = np.sqrt(np.maximum(cv2.transpose(small) - black, 0) / max(white - black, 4) + 0.15)
    # Most scanners show a bright finger in the dark, and some a dark one against the light.
    outline = _bright_band(root) or _bright_band(root.max() - root)
    if outline is None:
        raise Unusable.because("no_finger")
    return outline


def _bright_band(root: Floats) -> Outline | None:
    """`root` is a thumbnail, (along, across). Find the axis, level it, and trace again."""
    origin, heading = _axis(root)
    columns = len(root) * STEP_ALONG
    steps, lanes = round(len(root) * 1.1), round(len(root) * 0.875) * 2
    along = (np.arange(steps) - (steps - 1) / 2) * STEP_ALONG
    corner = origin + heading * complex(along[0], 1 - lanes)
    cos, sin = heading.real, heading.imag
    move = [[cos, 2 * sin, (corner.imag - 0.5) / 2], [-sin / 2, cos, (corner.real - 1.5) / 4]]
    level = cv2.warpAffine(
        root,
        np.array(move),
        (lanes, steps),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    edges = _edges(level)
    top = lanes // 2 - 1 - _outward(-edges[:, lanes // 2 - 1 :: -1])
    bottom = lanes // 2 + _outward(edges[:, lanes // 2 :])
    step = np.arange(steps)
    supports = edges[step, top], -edges[step, bottom]

    in_frame = np.abs(along * cos) < columns / 2
    inside = level[step, (3 * top + bottom) // 4] + level[step, (top + 3 * bottom) // 4]
    shown = in_frame & ~_padding(root, origin.real + along * cos)
    edged = shown & (supports[0] + supports[1] > 3 * MIN_SUPPORT)
    if edged.sum() < 12:
        return None
    lit = inside > 0.6 * _middle(inside[edged]) + 0.8 * level.min()
    seen = _longest(edged | (shown & lit))
    width = _middle((bottom - top)[seen])
    length = (seen.stop - seen.start) * STEP_ALONG
    finger_shaped = width >= MIN_WIDTH_STEPS and 1.1 < length / (width * STEP_ACROSS) < 8
    edged_enough = min(_middle(support[seen]) for support in supports) > MIN_SUPPORT
    if not (finger_shaped and edged_enough):
        return None

    upper, lower = (
        _smooth(_refine(sign * edges, path)[seen] * STEP_ACROSS + 1 - lanes, support[seen])
        for sign, path, support in ((1, top, supports[0]), (-1, bottom, supports[1]))
    )
    # A scanner's frame is the steadiest yardstick, since a finger's width changes as it rolls.
    # It will not do if the finger shows through a window that is much smaller than the frame.
    framed = in_frame[: seen.start].sum() > 1 and in_frame[seen.stop :].sum() > 1
    span = length if framed or length < 0.6 * columns else columns
    return Outline(origin, heading, along[seen], upper, lower, span)


def _axis(root: Floats) -> tuple[complex, complex]:
    """A point on the midline, halfway across the frame, and the midline's heading."""
    edges = _edges(root)
    step, lane = np.arange(len(edges)), np.arange(edges.shape[1])
    top, bottom = _trace(edges, 0.05), _trace(-edges, 0.05)
    if (bottom - top).min() < MIN_WIDTH_STEPS:  # they are of different objects: trust the stronger
        if edges[step, top].sum() > -edges[step, bottom].sum():
            bottom = _trace(np.where(lane > top[:, None] + MIN_WIDTH_STEPS, -edges, -2), 0.05)
        else:
            top = _trace(np.where(lane < bottom[:, None] - MIN_WIDTH_STEPS, edges, -2), 0.05)
    weight = np.maximum(np.minimum(edges[step, top], -edges[step, bottom]), 0.01) ** 4
    x = (step - step.mean()) * STEP_ALONG
    slope, y = _fit(np.vander(x, 2), top + bottom + 0.5, weight)
    return complex((len(edges) * STEP_ALONG - 1) / 2, y), np.exp(1j * np.arctan(slope))


def _padding(root: Floats, x: Line) -> Mask:
    """Which of the frame's columns `x` merely repeat its first or last, as in a padded picture."""
    like_first, like_last = (np.abs(root - root[end]).max(axis=1) < 1e-3 for end in (0, -1))
    first, last = np.argmin(like_first), len(root) - np.argmin(like_last[::-1])
    return np.asarray((x < (first - 1) * STEP_ALONG) | (x > (last + 1) * STEP_ALONG))


def _edges(root: Pixels) -> Floats:
    """Sharp steps across the finger, from -1 (into the dark) to 1. Gentle shading counts less."""
    smooth = cv2.GaussianBlur(root, (1, 3), 0)
    sharp = cv2.Sobel(smooth, -1, 1, 0, ksize=1, borderType=cv2.BORDER_REPLICATE)
    gentle = cv2.filter2D(smooth, -1, _SHOULDERS, borderType=cv2.BORDER_REPLICATE)
    edges = sharp / (np.abs(sharp) + 0.3) - 0.2 * gentle / (np.abs(gentle) + 0.3)
    return np.asarray(edges, np.float32)


def _outward(edges: Floats) -> Path:
    """The first strong step into the dark, going outward from the axis at lane 0.

    A finger has no sharp edge inside it, so whatever lies beyond one is housing or a neighbour.
    """
    crossed = np.maximum.accumulate(np.maximum(np.abs(edges[:, :-4]) - 0.24, 0), axis=1)
    gain = np.minimum(-edges, 0.45, order="C")
    gain[:, 4:] -= 1.2 * crossed
    return _trace(gain, 0.25)


@kernel
def _trace(gain: Floats, bend: float) -> Path:
    """The path of greatest total gain, which pays `bend` for each move to a neighbouring lane."""
    steps, lanes = gain.shape
    total = gain.copy()
    for x in range(steps):
        total[x, 0] = total[x, lanes - 1] = -1e9
        for y in range(1, lanes - 1 if x else 0):
            aside = max(total[x - 1, y - 1], total[x - 1, y + 1]) - np.float32(bend)
            total[x, y] += max(total[x - 1, y], aside)
    path = np.empty(steps, np.int64)
    y = 1
    for lane in range(lanes):
        y = lane if total[-1, lane] > total[-1, y] else y
    for x in range(steps - 1, -1, -1):
        path[x] = y
        other = y + 1 if total[x - 1, y + 1] > total[x - 1, y - 1] else y - 1
        y = other if total[x - 1, other] - bend > total[x - 1, y] else y
    return path


def _refine(gain: Floats, path: Path) -> Line:
    """The path to a fraction of a lane, by a parabola through each peak."""
    before, peak, after = (gain[np.arange(len(path)), path + lane] for lane in (-1, 0, 1))
    nudge = (after - before) / np.maximum(2 * (2 * peak - before - after), 0.2)
    return np.asarray(path + np.clip(nudge, -0.5, 0.5))


def _smooth(side: Line, support: Floats) -> Line:
    """A cubic through a side, which ignores stretches that are faint or stray from it."""
    powers = np.vander(np.linspace(-1, 1, len(side)), 4)
    weight = trust = np.clip(support, 0.02, 0.5)
    for _ in range(3):
        curve = powers @ _fit(powers, side, weight)
        weight = trust / (1 + ((curve - side) / 2) ** 2)
    return curve


def _fit(terms: NDArray[Any], values: Line, weight: NDArray[Any]) -> Line:
    weighted = terms.T * weight
    return np.asarray(np.linalg.solve(weighted @ terms, weighted @ values), np.float64)


def _longest(present: Mask) -> slice:
    """The stretch in which True most outnumbers False."""
    lead = np.concatenate([[0], np.cumsum(np.where(present, 1, -1))])
    stop = int(np.argmax(lead - np.minimum.accumulate(lead)))
    return slice(int(np.argmin(lead[:stop])), stop)


def _middle(values: NDArray[Any]) -> float:
    return float(np.sort(values)[len(values) // 2])  # np.median is ten times slower on so few
