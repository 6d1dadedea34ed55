"""What pictures of a plain diffuser say about a scanner. Arrays in, values and findings out.

Pictures here lie as the camera has them. They hold the light that the LEDs add, unless unlit.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from fvdevice.api.maintenance import Finding
from fvdevice.capture.burst import BLACKEST
from fvdevice.capture.calibration import limits
from fvdevice.capture.calibration.limits import DEAD, MOST_BANDING, MOST_MARKS, WEAK
from fvdevice.capture.optics import ZONES, Mask
from fvdevice.capture.tone import Floats, Tone
from fvdevice.hardware.camera import Frame
from fvdevice.reasons import Defect, Mishandling
from fvdevice.vein.pictures import Tip, tip_to_right
from fvdevice.vein.sample import Sample, take_sample

_LED_NAMES = ("base", "second", "third", "tip", "first auxiliary", "second auxiliary")
_SHADE = "Shade the scanner from windows and lamps, and check the camera's infrared filter."
_WAVERING = 1.5  # grey levels
_FINGER_LIGHT = 20, 180


class Found(Exception):
    """Its arguments are findings that leave nothing to save."""


def finding(reason: Defect | Mishandling, message: str, part: int | str | None = None) -> Finding:
    return {"reason": reason, "message": message, "part": part}


MOVED = finding("diffuser_moved", "The diffuser moved. Keep it still, and try again.")
TOO_BRIGHT = finding(
    "too_bright", "The lowest light of a scan clips. Lower camera.exposure_us or camera.gain."
)
NOT_LIVE = finding(
    "not_live",
    "The picture does not follow the LEDs within a third of a second. Check their supply, that "
    "camera.device is this scanner's camera, and that no screen or recording is in its way.",
)


def stray_light(unlit: Floats, tone: Tone) -> list[Finding]:
    """`unlit` is in grey levels. A camera's black is even, and outside light is not."""
    darkest, brightest = np.percentile(cv2.blur(unlit, (15, 15))[::4, ::4], [1, 99])
    uneven = np.ptp(tone.light(np.array([darkest, brightest]))) > limits.MOST_STRAY
    message = f"With the LEDs off, the picture reaches grey level {brightest:.0f}. {_SHADE}"
    message += "" if uneven else " If no light gets in, lower the camera's brightness."
    return [finding("stray_light", message)] if uneven or darkest > 1.5 * BLACKEST else []


def wavering_light(unlit: Sequence[Floats]) -> list[Finding]:
    swing = np.ptp([frame.mean() for frame in unlit])
    message = f"With the LEDs off, the picture wavers by {swing:.0f} grey levels. {_SHADE}"
    return [finding("stray_light", message)] if swing > _WAVERING else []


def lost_frames(frames: Sequence[Frame], period_s: float) -> list[Finding]:
    lost = 1 - (len(frames) - 1) * period_s / (frames[-1].exposed_at - frames[0].exposed_at)
    message = (
        f"{lost:.0%} of the frames are lost or damaged. Give the camera a USB port of its own, "
        "or lower camera.fps or camera.exposure_us."
    )
    return [finding("lost_frames", message)] if lost > limits.MOST_LOST else []


def poor_tone(points: Sequence[tuple[float, float]], crushed: float) -> list[Finding]:
    greys, lights = np.array(points).T
    used = (lights[1:] > _FINGER_LIGHT[0]) & (lights[:-1] < _FINGER_LIGHT[1])
    coarsest = (np.diff(lights) / np.diff(greys))[1:][used[1:]].max(initial=0)
    if crushed <= limits.MOST_CRUSHED and coarsest <= limits.COARSEST_STEP:
        return []
    trouble = "shows dim light as black" if crushed > limits.MOST_CRUSHED else "has a flat stretch"
    message = (
        f"The camera's tone curve {trouble}, which would hide veins. Set its brightness, contrast "
        "and gamma back to their defaults with `v4l2-ctl`."
    )
    return [finding("poor_tone", message)]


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


def reach(lights: Sequence[Floats]) -> Mask:
    """Where the LEDs that work give light, even if one of them has failed."""
    flux = np.array([light.mean() for light in lights])
    whole = [
        light / light.max()
        for light, own in zip(lights, flux, strict=True)
        if own > DEAD * flux.max()
    ]
    return lit_area(np.max(whole, axis=0))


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
