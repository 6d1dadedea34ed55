"""What pictures of a plain diffuser say about a scanner. Arrays in, values and findings out.

Pictures here are as the camera has them, in grey levels above the unlit frame.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fvdevice.api.maintenance import Finding
from fvdevice.capture.optics import ZONES, Floats, Mask
from fvdevice.reasons import Defect, Mishandling
from fvdevice.vein.pictures import Tip, tip_to_right
from fvdevice.vein.sample import Sample, take_sample

DEAD, WEAK = 0.08, 0.55  # of the light of a sound LED
MOST_STRAY = 8.0  # grey levels
MOST_BANDING = 0.008
MOST_MARKS = 0.009  # a finger shows twice this and more, so none can be saved as the window
_BLACKEST = 16  # video-range cameras begin here
_LED_NAMES = ("base", "second", "third", "tip", "first auxiliary", "second auxiliary")


@dataclass(frozen=True)
class Switch:
    """The LEDs went on or off at some moment between these two."""

    on: bool
    sent: float
    acknowledged: float


def finding(reason: Defect | Mishandling, message: str, part: int | str | None = None) -> Finding:
    return {"reason": reason, "message": message, "part": part}


def stray_light(unlit: Floats) -> list[Finding]:
    """`unlit` is the frame itself, with the LEDs off."""
    darkest, brightest = np.percentile(unlit[::4, ::4], [1, 95])
    stray = brightest - min(darkest, _BLACKEST)
    message = (
        f"Outside light adds {stray:.0f} grey levels with the LEDs off. Shade the scanner from "
        "windows and lamps, and check the camera's infrared filter."
    )
    return [finding("stray_light", message)] if stray > MOST_STRAY else []


def faulty_leds(lights: Sequence[Floats]) -> list[Finding]:
    """`lights` holds a picture for each LED, all at one level."""
    flux = np.array([light.mean() for light in lights])
    sound = np.sort(flux[:ZONES])[-2]
    peers = [sound] * ZONES + [max(flux[ZONES:].max(), sound / 5)] * (len(flux) - ZONES)
    shares = flux / np.maximum(peers, flux.max() / 10)
    findings = [
        _led("dead_led", led, "gives no light. Check its polarity, resistor and transistor.")
        for led in np.flatnonzero(shares < DEAD).tolist()
    ]
    return findings + (
        _miswired(lights, np.flatnonzero(shares >= DEAD).tolist())
        or [  # a miswired LED has been compared with the wrong peers
            _led("weak_led", led, f"gives {share:.0%} of the others' light. Clean or replace it.")
            for led, share in enumerate(shares)
            if DEAD <= share < WEAK
        ]
    )


def _miswired(lights: Sequence[Floats], working: list[int]) -> list[Finding]:
    """The zones' beams lie in order along the finger, and are narrower than the auxiliary ones."""
    main = [led for led in working if led < ZONES]
    if len(main) < 2:
        return []
    tip = direction(lights, main)
    places, widths = {}, {}
    for led in working:
        moments = cv2.moments(tip_to_right(lights[led] ** 2, tip))
        places[led] = moments["m10"] / moments["m00"]
        widths[led] = (moments["mu20"] / moments["m00"]) ** 0.5
    usual = np.median([widths[led] for led in main])
    wide = [led for led in main if widths[led] > 1.7 * usual]
    narrow = [led for led in working if led >= ZONES and widths[led] < 1.3 * usual]
    if wide and narrow:
        swaps = [(wide[0], narrow[0]), (narrow[0], wide[0])]
    else:
        swaps = list(zip(sorted(main, key=places.__getitem__), main, strict=True))
    return [
        _led("miswired_led", led, f"lights the place of LED {place}. See the wiring table.")
        for led, place in sorted(swaps)
        if led != place
    ]


def _led(reason: Defect, led: int, trouble: str) -> Finding:
    return finding(reason, f"LED {led} ({_LED_NAMES[led]}) {trouble}", led)


def direction(lights: Sequence[Floats], leds: Sequence[int]) -> Tip:
    """Where the fingertip points, by the order of these LEDs."""
    moments = [cv2.moments(lights[led] ** 2) for led in leds]
    x, y = np.reshape([(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments], (-1, 2)).T
    ways: dict[Tip, Floats] = {"right": x, "left": -x, "down": y, "up": -y}
    order = np.arange(len(leds)) - (len(leds) - 1) / 2
    return max(ways, key=lambda way: float(ways[way] @ order))


def adds_up(lights: Sequence[Floats], together: Floats) -> bool:
    """Whether the zones, lit one by one, sum to all of them lit at once. A recording does not."""
    error = np.abs(np.sum(lights[:ZONES], axis=0) - together)
    return bool(error.mean() < 0.2 * together.mean())


def lit_area(flat: Floats) -> Mask:
    smooth = cv2.blur(flat, (5, 5))
    return np.asarray(smooth > 0.35 * np.percentile(smooth[::4, ::4], 98))


def bounds(area: Mask) -> tuple[float, float, float, float]:
    """Left, right, top and bottom of an area, from 0 to 1, ignoring stray reflections."""
    spans = []
    for counts in (area.sum(axis=0), area.sum(axis=1)):
        inside = np.flatnonzero(counts > counts.max() / 3)
        spans += [float(inside[0] / len(counts)), float((inside[-1] + 1) / len(counts))]
    left, right, top, bottom = spans
    return left, right, top, bottom


def marks(flat: Floats) -> tuple[Floats, Mask]:
    """The picture divided by its own shading, and where that is known. Elsewhere it is 1."""
    height, width = flat.shape
    size = 320, round(320 * height / width)
    small = cv2.GaussianBlur(cv2.resize(flat, size, interpolation=cv2.INTER_AREA), (0, 0), 0.8)
    inside = cv2.erode(lit_area(np.asarray(small)).astype(np.float32), np.ones((11, 11), np.uint8))
    weight = np.maximum(cv2.GaussianBlur(inside, (0, 0), 8), 1e-6)
    for _ in range(3):  # one pass leaves the ripple of the beams, and a rim at each edge
        shading = cv2.GaussianBlur(small * inside, (0, 0), 8) / weight
        small = np.where(inside > 0, small / np.maximum(shading, 1e-3), np.float32(1))
    known = cv2.resize(inside, (width, height), interpolation=cv2.INTER_NEAREST) > 0
    return np.asarray(cv2.resize(small, (width, height)), np.float32), known


def contrast(pattern: Floats, known: Mask) -> float:
    return float(pattern[known].std()) if known.any() else 0.0


def spoiled_window(flat: Floats, single: Floats) -> list[Finding]:
    """`flat` is the mean of many frames under even light, and `single` is one of them."""
    findings = []
    bands, rest = _bands_and_rest(single)
    if bands > max(MOST_BANDING, rest / 2):
        message = (
            f"The picture has bands of {bands:.1%}. Dim the LEDs at 31 kHz or more, as the "
            "firmware does; check their supply for ripple, and for flickering lamps."
        )
        findings.append(finding("banding", message))
    bands, rest = _bands_and_rest(flat)
    dirt = rest if findings else float(np.hypot(bands, rest))
    if dirt > MOST_MARKS:
        message = (
            f"The window has marks of {dirt:.1%} contrast. Clean it and the diffuser with a soft "
            "cloth; replace it if it is scratched."
        )
        findings.append(finding("dirty_window", message))
    return findings


def is_finger(flat: Floats, tip: Tip) -> bool:
    """A dirty window has lines too, but its sides are straight and parallel."""
    area = lit_area(flat).astype(np.uint8)
    _, sides, _ = cv2.minAreaRect(np.argwhere(area).astype(np.int32))
    sample = take_sample(np.clip(flat, 0, 255).astype(np.uint8), tip=tip)
    return isinstance(sample, Sample) and bool(area.sum() < 0.96 * sides[0] * sides[1])


def _bands_and_rest(flat: Floats) -> tuple[float, float]:
    """The contrast of what whole rows have in common, as under a rolling shutter, and the rest."""
    pattern, known = marks(flat)
    rows = ((pattern - 1) * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    bands = np.broadcast_to(rows[:, None], pattern.shape)
    return contrast(bands, known), contrast(pattern - bands, known)


def exposure_span(
    switches: Sequence[Switch], brightness: Mapping[float, float], near_s: float
) -> tuple[float, float] | None:
    """From when to when a frame sees light, in seconds after its timestamp.

    `brightness` maps timestamps to values from 0 (unlit) to 1 (lit). A frame that shows only the
    new light began after the switch; one that shows only the old ended before it. So the results
    are bounds, which a busy host can loosen but not falsify.
    """
    opens, closes = [], []
    for switch in switches:
        for stamp, lit in brightness.items():
            if abs(stamp - switch.sent) < near_s:
                changed = lit if switch.on else 1 - lit
                if changed > 0.97:
                    opens.append(switch.sent - stamp)
                elif changed < 0.03:
                    closes.append(switch.acknowledged - stamp)
    if not opens or not closes or min(closes) < max(opens) - 0.002:
        return None
    return max(opens), min(closes)
