"""The result of a calibration, as text and as a web page with plots. Imports no NumPy."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Template

from fvdevice.api.maintenance import Calibrated, Sharpness, Trial
from fvdevice.capture.calibration import limits

_UNKNOWN = "not known"
_ROWS: dict[str, Callable[[Trial], str]] = {
    "Fingertip points": lambda t: t["tip"],
    "Window, along": lambda t: "{:.0%} to {:.0%}".format(*t["window"][:2]),
    "Window, across": lambda t: "{:.0%} to {:.0%}".format(*t["window"][2:]),
    "Frame sees light": lambda t: (
        "{:+.0f} to {:+.0f} ms".format(*t["exposure_ms"]) if t["exposure_ms"] else _UNKNOWN
    ),
    "Readout": lambda t: _UNKNOWN if t["readout_ms"] is None else f"{t['readout_ms']:.0f} ms",
    "Black level": lambda t: _UNKNOWN if t["black"] is None else f"{t['black']:.0f}",
    "Gamma in the midtones": lambda t: f"{t['gamma']:.2f}",
    "Zones, one correction": lambda t: " ".join(f"{zone:.0f}" for zone in t["zones"]),
    "Worst zone off by": lambda t: f"{t['zone_error']:.1%}",
    "Marks in the picture": lambda t: f"{t['marks']:.2%}",
}
# What is checked, its limit, the part of a result that shows it was judged, and its findings.
_LIMITS = (
    ("Frames lost", f"at most {limits.MOST_LOST:.0%}", "tone", "lost_frames"),
    ("Outside light", f"at most {limits.MOST_STRAY:.0f} (a picture has 90)", "tone", "stray_light"),
    ("Light shown as black", f"at most {limits.MOST_CRUSHED:.0f}", "profiles", "poor_tone"),
    ("Each LED", f"{limits.WEAK:.0%} of its peers", "profiles", "dead_led weak_led miswired_led"),
    ("Bands", f"at most {limits.MOST_BANDING:.1%}", "window_png", "banding"),
    ("Marks on the window", f"at most {limits.MOST_MARKS:.1%}", "window_png", "dirty_window"),
    ("Exposure reached", f"at least {limits.LEAST_EXPOSURE:.0%}", "proof", "too_dark too_bright"),
    ("Noise", f"at most {limits.MOST_NOISE:.0%}", "proof", "noisy_picture"),
    ("Light checks passed", "more than half", "proof", "not_live frozen_camera"),
    (
        "Shadow on a sheet",
        f"{limits.LEAST_SEPARATION:.0f} times that in flesh",
        "shadow",
        "no_shadow",
    ),
)


def as_text(result: Calibrated) -> str:
    table = [f"{name:24}{before:20}{after}" for name, before, after in _comparison(result)]
    findings = [f"{found['reason']}: {found['message']}" for found in result["findings"]]
    return "\n".join([*table, *findings, *_sentences(result)])


def as_page(result: Calibrated, device: str) -> str:
    verdict = "Passed" if result["ok"] else "Failed"
    reasons = {found["reason"] for found in result["findings"]}
    checks = []
    for name, limit, part, failures in _LIMITS:
        judged = "passed" if part in result else "not judged"
        checks.append((name, limit, "failed" if reasons & {*failures.split()} else judged))
    return _page(
        device,
        verdict,
        datetime.fromisoformat(result["made_at"]),
        **result,
        sentences=_sentences(result),
        rows=_comparison(result),
        checks=checks,
    )


def unfinished_page(why: str, device: str) -> str:
    """Takes the place of an earlier report, which would otherwise pass for this run's."""
    return _page(device, "Not finished", datetime.now(UTC), sentences=[why])


def _page(device: str, verdict: str, when: datetime, **fields: object) -> str:
    source = Path(__file__).with_suffix(".html").read_text("utf-8")
    page: Template = Template(source, autoescape=True)
    date = when.astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return page.render(fields, device=device, verdict=verdict, date=date)


def _sentences(result: Calibrated) -> list[str]:
    sentences = []
    if result["previous"]["status"] == "calibration_other_board":
        sentences.append("The calibration on file was made for another board.")
    if not result["ok"]:
        kept = "What could be measured was saved." if result["saved"] else "Nothing was changed."
        return [*sentences, f"{kept} Put that right, and calibrate again."]
    if result["before"]["tip"] != result["after"]["tip"]:
        sentences.append(
            "The finger's direction has changed. If the LEDs are not wired in reverse, set "
            "camera.tip to match, and enrol again anyone who was enrolled at this scanner."
        )
    proof = result["proof"]
    return [
        *sentences,
        f"It passed {proof['passed']} of {proof['checks']} light checks, with {proof['noise']:.1%} "
        "of noise.",
        _flesh_or_sheet(result["shadow"]),
        f"Calibrated and saved, in {result['seconds']:.0f} s.",
    ]


def _flesh_or_sheet(shadow: Sharpness) -> str:
    if shadow["flesh"] is None:
        return "No finger came, so prints are told from flesh by the diffuser's shadow alone."
    times = shadow["sheet"] / max(shadow["flesh"], 1e-6)
    return f"The shadow is {times:.0f} times as sharp on the diffuser as in your finger."


def _comparison(result: Calibrated) -> list[tuple[str, str, str]]:
    if not result["ok"]:
        return []
    rows = [(name, cell(result["before"]), cell(result["after"])) for name, cell in _ROWS.items()]
    return [("", "Before", "After"), *rows]
