"""The report's charts, each as the bytes of an SVG file."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter
from scipy.special import ndtr, ndtri

from fvdevice.lab.evaluation import Result
from fvdevice.lab.resilience import LEVELS, Resilience

WIDTH_INCHES = 11
_DET_TICKS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
_DISTURBANCES = {
    "rotation_deg": "Rotation, degrees",
    "translation_px": "Translation, pixels",
    "noise_variance": "Variance of noise",
}


def error_curves(results: Sequence[Result]) -> bytes:
    """DET curves, and cumulative match curves under both protocols."""
    figure, (det, leave_one_out, split) = _panels(1, 3, height_inches=4.4)
    first = results[0].figures
    # The axes cannot reach zero, so a curve with no errors runs along lines that say so.
    floors = min(0.5 / first.impostor_pairs, 0.005), min(0.5 / first.genuine_pairs, 0.005)
    none: dict[str, Any] = {"color": "0.85", "linewidth": 9, "zorder": 0}
    det.axvline(floors[0], **none)
    det.axhline(floors[1], label="no error seen (zero, drawn at the edge)", **none)
    for result, style in zip(results, _styles(len(results)), strict=True):
        curves = result.curves
        fmr, fnmr = curves.fmr.clip(floors[0], 0.999), curves.fnmr.clip(floors[1], 0.999)
        det.plot(fmr, fnmr, label=result.figures.method, **style)
        for axes, shares in ((leave_one_out, curves.leave_one_out), (split, curves.split)):
            axes.plot(np.arange(1, len(shares) + 1), 100 * shares, **style)
    det.set_xscale("function", functions=(ndtri, ndtr))
    det.set_yscale("function", functions=(ndtri, ndtr))
    for axis, floor in zip((det.xaxis, det.yaxis), floors, strict=True):
        ticks = _DET_TICKS[2 * floor <= _DET_TICKS]
        axis.set_ticks([floor, *ticks], ["0", *(f"{100 * tick:g}" for tick in ticks)])
    det.tick_params("x", labelrotation=90)
    det.set(xlim=(0.6 * floors[0], 0.6), ylim=(0.6 * floors[1], 0.97))
    det.set(title="Detection error trade-off", xlabel="FMR %", ylabel="FNMR %")
    for axes, title in ((leave_one_out, "leave one out"), (split, "split 2 to 1")):
        axes.set(title=f"Cumulative matches, {title}", xlabel="Rank", ylabel="Found %")
        axes.set_ylim(min(axes.get_ylim()[0], 99), 100 + 0.03 * max(100 - axes.get_ylim()[0], 1))
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return _svg(figure)


def histograms(results: Sequence[Result]) -> bytes:
    """True and false scores, on a logarithmic scale that shows their tails."""
    columns = min(len(results), 3)
    rows = -(-len(results) // columns)
    figure, panels = _panels(rows, columns, height_inches=0.6 + 2.2 * rows)
    for axes, result in zip(panels, results, strict=False):
        curves, figures = result.curves, result.figures
        for shares, label in ((curves.true_shares, "true"), (curves.false_shares, "false")):
            axes.stairs(
                100 * shares, curves.bin_edges, fill=True, alpha=0.6, label=f"{label} pairs"
            )
        if figures.door and figures.threshold:
            axes.axvline(figures.threshold, color="black", ls="--", label="the door's threshold")
        axes.set_ylim(50 / max(figures.impostor_pairs, figures.genuine_pairs), 100)
        axes.set(title=figures.method, xlabel="Score", ylabel="% of pairs", yscale="log")
        axes.locator_params("x", nbins=5)
        axes.yaxis.set(major_formatter=FuncFormatter(_plain), minor_formatter=NullFormatter())
    for axes in panels[len(results) :]:
        axes.remove()
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    return _svg(figure)


def resilience_curves(found: dict[str, Resilience]) -> bytes:
    """EER against each disturbance of the probe."""
    figure, panels = _panels(1, len(LEVELS), height_inches=4)
    for axes, (kind, levels) in zip(panels, LEVELS.items(), strict=True):
        for (name, eers), style in zip(found.items(), _styles(len(found)), strict=True):
            axes.plot(levels, [100 * eers[kind][level] for level in levels], label=name, **style)
        axes.set(xlabel=_DISTURBANCES[kind], ylabel="EER %", xticks=levels)
        axes.xaxis.set_major_formatter(FuncFormatter(_plain))
        axes.set_ylim(0, max(axes.get_ylim()[1], 1))
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=5, frameon=False)
    return _svg(figure)


def _styles(count: int) -> list[dict[str, Any]]:
    """Each line is thinner than the last and dashed differently, so that equal ones all show."""
    widths = np.linspace(min(1.2 + 1.3 * (count - 1), 5), 1.2, count)
    dashes = ["-", (0, (3, 1)), (0, (1, 1)), (0, (5, 2, 1, 2))]
    return [{"linewidth": w, "linestyle": dashes[n % len(dashes)]} for n, w in enumerate(widths)]


def _plain(value: float, _: int) -> str:
    return f"{value:g}"


def _panels(rows: int, columns: int, height_inches: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH_INCHES, height_inches), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "fvdevice"}):
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
