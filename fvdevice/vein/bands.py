"""Bands in a thumbnail that might be the finger: smooth inside, with a sharp edge on each side.

A thumbnail is (steps along, lanes across), with the finger bright. The frame's own edge will do for
a side, though any real edge is better, so a finger may touch the frame or leave it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from fvdevice.vein.bits import kernel
from fvdevice.vein.frame import Floats, Mask
from fvdevice.vein.tracing import SHARP, SHARPEST, Line, Path, edges_of, fit, middle, trace

STEP_PX, LANE_PX = 4, 2
MIN_WIDTH_LANES = 10
FAINT = 0.08  # the least edge that counts, and what the frame's edge counts for
SLENDER = (1.1, 8)  # the range of a finger's length over its width
SLANT = 0.1  # a side slopes less than this by tapering alone
END = 0.26  # the least edge across the finger that ends it. A crease is fainter


@dataclass(frozen=True, eq=False)
class Band:
    """The arrays are of the thumbnail turned level, with the axis between its middle lanes."""

    origin: complex  # x + iy in the frame
    heading: complex  # of length 1
    shade: Floats
    edges: Floats
    top: Path
    bottom: Path
    seen: slice  # the steps that show it
    merit: float  # its sides' mean edge, less for any edge between them

    @property
    def along(self) -> Line:
        return _along(len(self.shade))


def bands_in(thumbnail: Floats) -> Iterator[Band]:
    """Those about the axis that the strongest edges suggest, and then about some level ones."""
    steps, lanes = thumbnail.shape
    x = (steps * STEP_PX - 1) / 2
    level_axes = [(complex(x, share * lanes * LANE_PX), 1 + 0j) for share in (0.5, 0.3, 0.7)]
    for origin, heading in _axis(thumbnail), *level_axes:
        if band := _band(thumbnail, origin, heading):
            yield band


def between_ends(band: Band) -> slice:
    """The steps short of any sharp edge across the band: the tip, or the end of a window."""
    reach = (band.seen.stop - band.seen.start) // 4
    base, tip = band.seen.start + reach, band.seen.stop - 1 - reach
    return slice(base - _free(band, base, -1, reach), tip + _free(band, tip, 1, reach) + 1)


def standout(band: Band) -> float:
    """The edge along the best tenth of the sides, over the mean edge between them."""
    step = np.arange(len(band.edges))[band.seen]
    top, bottom = band.top[step], band.bottom[step]
    sides = np.sort(np.concatenate([band.edges[step, top], -band.edges[step, bottom]]))
    between = np.rint(np.linspace(top, bottom, 13)[2:-2]).astype(int)
    return float(sides[-len(sides) // 10] / (np.abs(band.edges[step, between]).mean() + 1e-6))


def slanting_side(thumbnail: Floats) -> tuple[complex, complex, int] | None:
    """A point on a side that runs into a crop, its heading, and 1 if the finger lies below it."""
    edges, step = edges_of(thumbnail), np.arange(len(thumbnail))
    sides = [(trace(way * edges, 0.05), way) for way in (1, -1)]
    path, inward = max(sides, key=lambda side: side[1] * edges[step, side[0]].sum())
    sharp = inward * edges[step, path] > SHARP
    if sharp.mean() < 0.3:
        return None
    x = (step[sharp] + 0.5) * STEP_PX
    slope, y = fit(np.vander(x, 2), (path[sharp] + 0.5) * LANE_PX, np.ones(len(x)))
    return (1j * y, np.exp(1j * np.arctan(slope)), inward) if abs(slope) > SLANT else None


def _free(band: Band, start: int, way: int, reach: int) -> int:
    """How many steps one can go from `start` without coming near an end."""
    edges, end = _edge_across(band, start, way, reach + 4)
    if np.sort(edges)[len(end) // 2 :].mean() < END:
        return reach
    return min(reach, int(np.sort(end)[len(end) // 10]) - 2)


def crossing(band: Band) -> float:
    """The mean strength of the strongest edge across the band's middle half."""
    reach = (band.seen.stop - band.seen.start) // 4
    return float(_edge_across(band, band.seen.start + reach, 1, 2 * reach)[0].mean())


def _edge_across(band: Band, start: int, way: int, steps: int) -> tuple[Floats, Path]:
    """The strongest within so many steps of `start`: its strength and distance in each lane."""
    top, bottom = (middle(side[start - 3 : start + 4]) for side in (band.top, band.bottom))
    inset = (bottom - top) / 9
    shade = band.shade[start::way, round(top + inset) : round(bottom - inset) + 1][:steps]
    edges = np.abs(edges_of(np.ascontiguousarray(shade.T)))
    path = trace(np.minimum(edges, SHARPEST), 0.03)
    return edges[np.arange(len(path)), path], path


def _axis(thumbnail: Floats) -> tuple[complex, complex]:
    """A point on the midline, halfway across the frame, and the midline's heading."""
    edges = edges_of(thumbnail)
    step, lane = np.arange(len(edges)), np.arange(edges.shape[1])
    top, bottom = trace(edges, 0.05), trace(-edges, 0.05)
    if (bottom - top).min() < MIN_WIDTH_LANES:  # they are of different objects: trust the stronger
        if edges[step, top].sum() > -edges[step, bottom].sum():
            bottom = trace(np.where(lane > top[:, None] + MIN_WIDTH_LANES, -edges, -2), 0.05)
        else:
            top = trace(np.where(lane < bottom[:, None] - MIN_WIDTH_LANES, edges, -2), 0.05)
    weight = np.maximum(np.minimum(edges[step, top], -edges[step, bottom]), 0.01) ** 4
    slope, y = fit(np.vander(_along(len(step)), 2), top + bottom + 0.5, weight)
    return complex((len(edges) * STEP_PX - 1) / 2, y), np.exp(1j * np.arctan(slope))


def _band(thumbnail: Floats, origin: complex, heading: complex) -> Band | None:
    shade, inside = _levelled(thumbnail, origin, heading)
    edges = edges_of(shade) * inside
    half, step = shade.shape[1] // 2, np.arange(len(shade))
    top = half - 1 - _side(-edges[:, half - 1 :: -1], inside[:, half - 1 :: -1])
    bottom = half + _side(edges[:, half:], inside[:, half:])
    supports = np.array([edges[step, top], -edges[step, bottom]])
    off_frame = ~np.array([inside[step, top], inside[step, bottom]])

    shown = _shown(thumbnail, origin.real + _along(len(shade)) * heading.real)
    edged = shown & (supports.sum(axis=0) > 3 * FAINT)
    if edged.sum() < 8:
        return None
    flesh = shade[step, (3 * top + bottom) // 4] + shade[step, (top + 3 * bottom) // 4]
    lit = flesh > 0.6 * middle(flesh[edged]) + 0.8 * shade.min()
    seen = _longest(edged | (shown & (lit | off_frame.any(axis=0))))
    width, length = middle((bottom - top)[seen]), seen.stop - seen.start
    slender = length * STEP_PX / (width * LANE_PX)
    sides = np.where(off_frame, 1.25 * FAINT, np.minimum(supports, SHARPEST))[:, seen].mean(axis=1)
    finger_shaped = min(width, length) >= MIN_WIDTH_LANES + 2 and SLENDER[0] < slender < SLENDER[1]
    if not finger_shaped or min(sides) < FAINT:
        return None
    merit = sides.mean() - 0.3 * _roughness(edges[seen], top[seen], bottom[seen])
    # Neither a narrow gap in the housing nor a blank ground is a finger, however sharp its sides.
    shading = np.ptp(np.sort(flesh[seen])[length // 5 : -length // 5])
    merit *= min(1, 4 / slender) * min(1, 0.5 + shading / 0.04)
    return Band(origin, heading, shade, edges, top, bottom, seen, float(merit))


def _levelled(thumbnail: Floats, origin: complex, heading: complex) -> tuple[Floats, Mask]:
    """The thumbnail turned about an axis, and what lies between the frame's top and bottom."""
    steps, lanes = round(len(thumbnail) * 1.1), round(len(thumbnail) * 0.875) * 2
    corner = origin + heading * complex(_along(steps)[0], 1 - lanes)
    cos, sin = heading.real, heading.imag
    move = np.array(
        [[cos, 2 * sin, (corner.imag - 0.5) / 2], [-sin / 2, cos, (corner.real - 1.5) / 4]]
    )
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shade = cv2.warpAffine(
        thumbnail, move, (lanes, steps), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    lane = cos * np.arange(lanes) + move[0, 2] - (thumbnail.shape[1] - 1) / 2
    from_middle = lane.astype(np.float32) + 2 * sin * np.arange(steps, dtype=np.float32)[:, None]
    return np.asarray(shade, np.float32), np.abs(from_middle) <= thumbnail.shape[1] / 2


def _side(edges: Floats, inside: Mask) -> Path:
    return trace(_outward(edges.copy(), inside.copy()), 0.25)


@kernel
def _outward(edges: Floats, inside: Mask) -> Floats:
    """The gain for a side that is the first strong step into the dark, going outward from lane 0.

    A finger has no sharp edge inside it, so whatever lies beyond one is housing or a neighbour.
    """
    gain = np.empty(edges.shape, np.float32)
    for x in range(edges.shape[0]):
        crossed = 0.0
        for y in range(edges.shape[1]):
            crossed = max(crossed, abs(edges[x, y - 4]) - SHARP) if y >= 4 else 0.0
            gain[x, y] = (min(-edges[x, y], SHARPEST) if inside[x, y] else FAINT) - 1.2 * crossed
    return gain


@kernel
def _roughness(edges: Floats, top: Path, bottom: Path) -> float:
    """How much sharp edge a step has between the sides."""
    total = 0.0
    for x in range(len(edges)):
        for y in range(top[x] + 4, bottom[x] - 3):
            total += max(abs(edges[x, y]) - SHARP, 0.0)
    return total / len(edges)


def _along(steps: int) -> Line:
    return np.asarray((np.arange(steps) - (steps - 1) / 2) * STEP_PX)


def _shown(thumbnail: Floats, x: Line) -> Mask:
    """Which of the columns `x` are in the frame, and no mere repeats of its first or last."""
    like_first, like_last = (np.abs(thumbnail - thumbnail[n]).max(axis=1) < 1e-3 for n in (0, -1))
    first, last = int(like_first.argmin()) - 1, len(thumbnail) + 1 - int(like_last[::-1].argmin())
    return np.asarray((x > max(first, 0) * STEP_PX) & (x < min(last, len(thumbnail)) * STEP_PX))


def _longest(present: Mask) -> slice:
    """The stretch in which True most outnumbers False."""
    lead = np.concatenate([[0], np.cumsum(np.where(present, 1, -1))])
    stop = int(np.argmax(lead - np.minimum.accumulate(lead)))
    return slice(int(np.argmin(lead[:stop])), stop)
