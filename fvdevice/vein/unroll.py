"""The finger's skin laid flat, so that a roll of the finger is a plain shift."""

from dataclasses import dataclass

import cv2
import numpy as np

from fvdevice.vein.frame import WIDTH_PX, Floats, Mask, Unusable, blur, working_frame
from fvdevice.vein.outline import Outline, find_outline, whole_frame
from fvdevice.vein.pictures import Pixels
from fvdevice.vein.surround import inside_surround

ROWS, COLUMNS = 64, 128
# Where each row lies between the midline and a side: equal steps of angle round a cylinder.
# The rim is left out. A crop has lost it already, and spans less of the round.
_ACROSS = 0.96 * np.sin(np.linspace(-1.194, 1.194, ROWS))[:, None]
_ACROSS_CROP = 1.5 * np.sin(np.linspace(-0.72, 0.72, ROWS))[:, None]
_ALONG = (np.arange(COLUMNS) + 0.5) / COLUMNS - 0.5
# Shading that runs the length of the finger comes from its roundness, and all fingers share it.
# Most of it is near the rim, so a crop can keep more of its long veins.
SHADING_SIGMA, SHADING_SIGMA_CROP = 12, 45
# Every finger has creases and bright bands at its joints: this share of them is taken away.
CREASES = 0.35
PILED = 8  # the top levels of a clipped picture are this much commoner than those just below
STEEPEST = 0.13  # in log grey a point. Veins and shading stay under it
BLANK = 0.0003  # curvature across. Washed-out skin has 0.0002, and nine tenths of real skin 0.0004
_BOX = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class View:
    """A working frame and the finger in it."""

    frame: Floats
    outline: Outline
    cropped: bool


@dataclass(frozen=True, eq=False)
class Skin:
    """Each array is (ROWS, COLUMNS), with the tip to the right."""

    grey: Floats
    relief: Floats  # the logarithm of `grey`, less its shading: veins are negative
    valid: Mask  # False where there is only glare, blackness or no finger
    level: float  # the median grey
    glare: float  # the share of the skin that is clipped or washed out


def locate(image: Pixels, cropped: bool) -> View:
    """Find the finger in a picture whose tip points right."""
    frame = working_frame(image)
    if cropped:
        return View(frame, whole_frame(frame), cropped)
    outline = _inside_window(image, frame)
    windowed, outline = outline is not None, outline or find_outline(frame)
    if outline.span_px < 0.7 * WIDTH_PX and image.shape[1] > WIDTH_PX:  # small: look closer
        frame = working_frame(image, 2 * WIDTH_PX)
        outline = outline.placed(2, 0) if windowed else find_outline(frame)
    return View(frame, outline, cropped)


def _inside_window(image: Pixels, frame: Floats) -> Outline | None:
    """The outline in `frame`, traced at full size within a blank surround, if there is one."""
    if (window := inside_surround(frame)) is None:
        return None
    zoom = image.shape[1] / WIDTH_PX
    rows, columns = (slice(round(s.start * zoom), round(s.stop * zoom)) for s in window)
    try:
        outline = find_outline(working_frame(image[rows, columns]))
    except Unusable:
        return None
    scale = (columns.stop - columns.start) / image.shape[1]
    return outline.placed(scale, complex(columns.start, rows.start) / zoom)


def grid(view: View) -> tuple[Floats, Floats]:
    """The frame's x and y for each point of the skin. Beyond the finger's ends, x is negative."""
    outline = view.outline
    base, tip = outline.along[[0, -1]]
    along = (base + tip) / 2 + outline.span_px * _ALONG
    top, bottom = (np.interp(along, outline.along, side) for side in (outline.top, outline.bottom))
    across = (_ACROSS_CROP if view.cropped else _ACROSS) * (bottom - top) / 2
    middle = (top + bottom) / 2
    lean = (middle[-16] - middle[16]) / (along[-16] - along[16])
    x, y = outline.to_frame(along - lean * across, middle + across)
    x[:, (along < base - 3) | (along > tip + 3)] = -9
    return x, y


def unroll(view: View) -> Skin:
    """Sample the finger on its own grid, and take away the shading."""
    x, y = grid(view)
    smooth = blur(view.frame, view.outline.span_px / (160 if view.cropped else 400))
    grey = cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    rows, columns = view.frame.shape
    seen = (x > -1) & (x < columns) & (y > -1) & (y < rows)
    levels = np.sort(grey[::2, ::2][seen[::2, ::2]])
    if len(levels) < ROWS * COLUMNS / 16:
        raise Unusable.because("too_small")
    level = float(levels[len(levels) // 2])
    if level < 3:
        raise Unusable.because("too_dark")

    log = np.log(grey + np.float32(level / 4))
    glare, edges = _clipped(grey, levels), _sharp_edges(log)
    if not view.cropped:
        glare = glare | _washed_out(log, seen)
    valid = cv2.erode((seen & (grey > 0.08 * level)).view(np.uint8), _BOX) > (glare | edges)

    weight = valid.astype(np.float32)
    sigma = SHADING_SIGMA_CROP if view.cropped else SHADING_SIGMA
    relief = (log - blur(log * weight, sigma, 0) / (blur(weight, sigma, 0) + 1e-9)) * weight
    relief -= CREASES * weight * relief.sum(axis=0) / (weight.sum(axis=0) + 1e-9)
    # Fill the gaps smoothly, or their borders would be taken for veins.
    filling = cv2.blur(relief, (9, 9)) / (cv2.blur(weight, (9, 9)) + 1e-2)
    relief = np.where(valid, relief, filling)
    return Skin(np.asarray(grey, np.float32), relief, valid, level, float(glare.mean()))


def _clipped(grey: Pixels, levels: Floats) -> Pixels:
    """Many cameras clip well below white, so clipping is known by how levels pile up at the top."""
    top = levels[-len(levels) // 50]
    below, plateau = np.searchsorted(levels, top * np.array([0.925, 0.985], levels.dtype))
    if len(levels) - plateau < PILED * (plateau - below) / 4:
        return np.zeros(grey.shape, np.uint8)
    brightest = (grey > 0.985 * top).view(np.uint8)
    return cv2.morphologyEx(brightest, cv2.MORPH_OPEN, _BOX, iterations=2)


def _washed_out(log: Pixels, seen: Mask) -> Pixels:
    """What was clipped before the light was evened out: it has no vein, nor even a finger's curve.

    Its signs would be those of the scanner's own shading, and the same for every finger.
    """
    curve = cv2.blur(np.abs(cv2.Sobel(blur(log, 1.2), -1, 0, 2, scale=1 / 4)), (9, 5))
    strongest = np.sort(curve[::2, ::2], axis=None)[-ROWS * COLUMNS // 40]
    blank = seen & (curve < min(BLANK, strongest / 4))
    return cv2.dilate(cv2.erode(blank.view(np.uint8), _BOX), _BOX, iterations=3)


def _sharp_edges(log: Pixels) -> Pixels:
    """What is too sharp to lie under skin: the corner of a tip, a part of the housing."""
    slope = cv2.magnitude(*(cv2.Sobel(log, -1, *way, scale=1 / 8) for way in ((1, 0), (0, 1))))
    usual = np.sort(slope[::4, ::4], axis=None)[ROWS * COLUMNS // 32]  # in a noisy picture, steep
    return cv2.dilate((slope > max(STEEPEST, 4.5 * usual)).view(np.uint8), _BOX, iterations=2)
