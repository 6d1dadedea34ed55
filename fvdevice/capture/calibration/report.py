"""The result of a calibration, as text and as a web page with plots. Imports no NumPy."""

from collections.abc import Callable
from pathlib import Path

from jinja2 import Template

from fvdevice.api.maintenance import Calibrated, Trial

_ROWS: dict[str, Callable[[Trial], str]] = {
    "Fingertip points": lambda t: t["tip"],
    "Window, along": lambda t: "{:.0%} to {:.0%}".format(*t["window"][:2]),
    "Window, across": lambda t: "{:.0%} to {:.0%}".format(*t["window"][2:]),
    "Frame sees light": lambda t: "{:+.0f} to {:+.0f} ms".format(*t["exposure_ms"]),
    "Gamma": lambda t: f"{t['gamma']:.2f}",
    "Zones, one correction": lambda t: " ".join(f"{zone:.0f}" for zone in t["zones"]),
    "Worst zone off by": lambda t: f"{t['zone_error']:.1%}",
    "Marks in the picture": lambda t: f"{t['marks']:.2%}",
}


def as_text(result: Calibrated) -> str:
    table = [f"{name:24}{before:20}{after}" for name, before, after in _comparison(result)]
    return "\n".join([*table, *_sentences(result)])


def as_page(result: Calibrated, device: str) -> str:
    source = Path(__file__).with_suffix(".html").read_text("utf-8")
    page: Template = Template(source, autoescape=True)
    sentences, rows = _sentences(result), _comparison(result)
    return page.render(result, device=device, sentences=sentences, rows=rows, enumerate=enumerate)


def _sentences(result: Calibrated) -> list[str]:
    sentences = [f"{found['reason']}: {found['message']}" for found in result["findings"]]
    if result["previous"]["status"] == "calibration_other_board":
        sentences.append("The calibration on file was made for another board.")
    if not result["ok"]:
        return [*sentences, "Nothing was changed. Put that right, and calibrate again."]
    if result["before"]["tip"] != result["after"]["tip"]:
        sentences.append(
            "The finger's direction has changed. If the LEDs are not wired in reverse, set "
            "camera.tip to match, and enrol again anyone who was enrolled at this scanner."
        )
    return [*sentences, f"Calibrated and saved, in {result['seconds']:.0f} s."]


def _comparison(result: Calibrated) -> list[tuple[str, str, str]]:
    if not result["ok"]:
        return []
    rows = [(name, cell(result["before"]), cell(result["after"])) for name, cell in _ROWS.items()]
    return [("", "Before", "After"), *rows]
