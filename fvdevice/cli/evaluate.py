"""`evaluate`: accuracy on a folder of labelled pictures."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fvdevice.cli.common import TIPS, OutputFile, command, emit, needs_extra, say, wants_json

if TYPE_CHECKING:
    from fvdevice.lab.bench import Progress
    from fvdevice.vein.pictures import Tip


@command
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--method",
    "names",
    metavar="NAME",
    multiple=True,
    default=["fvdevice"],
    help="One of the methods above, or all. Repeat it to compare several.",
)
@click.option(
    "--tip",
    type=TIPS,
    default="right",
    help="Where the fingertip points; right by default.",
)
@click.option("--cropped", is_flag=True, help="The pictures show only finger.")
@click.option(
    "--risk",
    type=click.FloatRange(1e-9, 1e-2),
    default=1e-5,
    show_default=True,
    help="Judge a door that lets a stranger's placement in with this chance.",
)
@click.option(
    "--people",
    type=click.IntRange(1, 1_000_000),
    default=100,
    show_default=True,
    help="Judge a door for this many, or for the folder's fingers if they are more.",
)
@click.option(
    "--outline",
    type=click.Choice(["prewitt", "fvdevice"], case_sensitive=False),
    default="prewitt",
    help="How the papers' methods find the finger: as the thesis does (default), or the daemon.",
)
@click.option("--resilience", is_flag=True, help="Also turn, slide and add noise to the probes.")
@click.option(
    "--worst",
    metavar="N",
    type=click.IntRange(0, 100),
    default=0,
    help="Name the first method's N worst true and false pairs; a report shows their pictures.",
)
@click.option(
    "--scores",
    metavar="OUT.npz",
    type=OutputFile(),
    help="Save one method's paths and its n x n scores.",
)
@click.option(
    "--report",
    metavar="OUT.html",
    type=OutputFile(),
    help="Write a self-contained page of tables and charts.",
)
def evaluate(
    folder: Path,
    names: tuple[str, ...],
    tip: "Tip",
    cropped: bool,
    risk: float,
    people: int,
    outline: str,
    resilience: bool,
    worst: int,
    scores: Path | None,
    report: Path | None,
) -> None:
    """Measure accuracy on a folder of labelled pictures.

    Compares every picture with every other, and says whether the scanner is good enough for a
    door. FOLDER has SDUMLA's layout (PERSON/left/index_1.bmp) or one folder a finger. Needs no
    daemon and no configuration.

    \b
    Methods (all but the first need the `lab` extra, as --report does):
      fvdevice      the daemon's own, and the default
      lt, mc, wl    line tracking, maximum curvature, wide line
      DESCRIPTOR+PATTERN+DISTANCE
                    fd|zm|lbp|hog|gbp + lt|mc|wl + euclidean|chi2|emd
      fvcode        the four Gabor codes, fused; or one alone: fvcode-local2,
                    fvcode-local3, fvcode-global2, fvcode-global3

    \b
    Examples:
      fvdevice evaluate sdumla
      fvdevice evaluate crops --cropped --tip down --scores crops.npz
      fvdevice evaluate sdumla --method mc --method hog+wl+emd --json
      fvdevice evaluate sdumla --method all --worst 6 --report report.html
    """
    import cv2

    from fvdevice.lab import evaluation, summary
    from fvdevice.lab.bench import Bench
    from fvdevice.lab.dataset import find_dataset
    from fvdevice.lab.door import Target
    from fvdevice.lab.methods import choose_methods
    from fvdevice.lab.resilience import study

    if math.isnan(risk):  # NaN lies in every range
        raise click.BadParameter("nan is not a chance.", param_hint="--risk")
    dataset = find_dataset(folder)
    with needs_extra("lab"):
        methods = choose_methods(names, cropped=cropped, product_outline=outline == "fvdevice")
        if report:
            from fvdevice.lab.report import write_report
    if scores and len(methods) > 1:
        raise click.UsageError("--scores saves one method's scores. Give a single --method.")
    for path in dataset.passed_over:
        say(f"Passed over, as part of no finger: {path}")

    cv2.setNumThreads(1)  # the bench keeps every core busy, and times each thread by itself
    results = []
    with _progress_bar() as progress:
        bench = Bench(dataset, tip, progress)
        for result, matrix in evaluation.evaluate(bench, methods, worst, Target(risk, people)):
            results.append(result)
            if scores:
                evaluation.save_scores(scores, dataset, matrix)
        disturbed = study(bench, methods) if resilience else {}

    for line in summary.failures(results):
        say(f"No template from {line}")
    for result in results:
        emit(summary.as_record(result, disturbed), None)
    if not wants_json():
        emit({}, summary.as_text(results, disturbed))
    if report:
        write_report(report, dataset, results, disturbed)
        say(f"Wrote {report}")


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    """A bar on standard error for each stage, which the first word of a task names."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    with Progress(console=Console(stderr=True), redirect_stdout=False) as display:
        bars: dict[str, TaskID] = {}

        def show(task: str, done: int, total: int) -> None:
            stage = task.split()[0]
            if stage not in bars:
                bars[stage] = display.add_task(task)
            display.update(bars[stage], description=task, completed=done, total=total)

        yield show
