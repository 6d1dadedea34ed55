"""The result of a calibration, as text and as a web page with plots. Imports no NumPy."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

Record = dict[str, Any]

_COLOURS = ("#0072b2", "#009e73", "#e69f00", "#d55e00", "#777777", "#cc79a7")
_ROWS: dict[str, Callable[[Record], str]] = {
    "Fingertip points": lambda t: t["tip"],
    "Window, along": lambda t: "{:.0%} to {:.0%}".format(*t["window"][:2]),
    "Window, across": lambda t: "{:.0%} to {:.0%}".format(*t["window"][2:]),
    "Frame sees light": lambda t: "{:+.0f} to {:+.0f} ms".format(*t["exposure_ms"]),
    "Gamma": lambda t: f"{t['gamma']:.2f}",
    "Zones, one correction": lambda t: " ".join(f"{zone:.0f}" for zone in t["zones"]),
    "Worst zone off by": lambda t: f"{t['zone_error']:.1%}",
    "Marks in the picture": lambda t: f"{t['marks']:.2%}",
}


def as_text(result: Record) -> str:
    table = [f"{name:24}{before:20}{after}" for name, before, after in _comparison(result)]
    return "\n".join([*table, *_sentences(result)])


def as_page(result: Record, device: str) -> str:
    parts = [f"<p>{escape(sentence)}</p>" for sentence in _sentences(result)]
    rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in _comparison(result))
    parts.append(f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>")
    if "profiles" in result:
        curves = {f"LED {led}": profile for led, profile in enumerate(result["profiles"])}
        parts += ["<h2>Each LED: grey levels for one level of drive</h2>", _plot(curves)]
    if result["ok"]:
        curves = {when: result[when]["zones"] for when in ("before", "after")}
        parts += ["<h2>The four zones after one correction</h2>", _plot(curves)]
    if "window_png" in result:
        source = f"data:image/png;base64,{escape(result['window_png'])}"
        parts += [
            "<h2>The window, with its contrast raised 16 times</h2>",
            f'<img src="{source}" width="480" alt="The marks on the window">',
        ]
    title = f"Calibration of {escape(device)}"
    style = "body{font:16px sans-serif;max-width:44em;margin:2em auto}td{padding:.2em 2em .2em 0}"
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
    return "\n".join([head, f"<style>{style}</style><h1>{title}</h1>", *parts, "</html>\n"])


def _sentences(result: Record) -> list[str]:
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


def _comparison(result: Record) -> list[tuple[str, str, str]]:
    if not result["ok"]:
        return []
    rows = [(name, cell(result["before"]), cell(result["after"])) for name, cell in _ROWS.items()]
    return [("", "Before", "After"), *rows]


def _plot(curves: dict[str, Sequence[float]]) -> str:
    """Values along the finger, as an SVG."""
    top = 1.1 * max(max(values) for values in curves.values()) or 1.0
    marks = [
        '<path d="M50 10V210H550" fill="none" stroke="black"/>',
        f'<text x="45" y="20" text-anchor="end">{top:.3g}</text>',
        '<text x="45" y="210" text-anchor="end">0</text>',
        '<text x="50" y="230">base</text><text x="550" y="230" text-anchor="end">tip</text>',
    ]
    for line, (name, values) in enumerate(curves.items()):
        points = " ".join(
            f"{50 + 500 * (index + 0.5) / len(values):.0f},{210 - 200 * value / top:.0f}"
            for index, value in enumerate(values)
        )
        colour = _COLOURS[line]
        marks.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        marks.append(f'<text x="560" y="{20 + 20 * line}" fill="{colour}">{name}</text>')
    return f'<svg viewBox="0 0 640 240" font-size="14" role="img">{"".join(marks)}</svg>'
