"""From a data set and some methods to each method's figures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from fvdevice.config import DEFAULT_RISK
from fvdevice.errors import BadInput
from fvdevice.lab import metrics
from fvdevice.lab.arrays import Bools, Floats
from fvdevice.lab.bench import Bench, Extraction
from fvdevice.lab.dataset import Dataset
from fvdevice.lab.door import USUAL, Judgement, Target, judge, usual_threshold
from fvdevice.lab.method import Method, Steps
from fvdevice.reasons import Reason

FIXED_FMRS = ("1e-2", "1e-3", "1e-4", "1e-5")


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    score: float


@dataclass(frozen=True)
class Door:
    """What a door with default settings would make of these pictures."""

    fmr: float
    fnmr: float
    retry_rate: float
    retry_hints: dict[Reason, int]
    judgement: Judgement


@dataclass(frozen=True)
class Figures:
    """One method's line of `evaluate --json`, as docs/evaluate.md describes it."""

    method: str
    pictures: int
    fingers: int
    people: int
    genuine_pairs: int
    impostor_pairs: int
    eer: float
    eer_interval: tuple[float, float] | None
    fnmr_at_fmr: dict[str, float | None]
    rank1: float
    rank1_split: float
    threshold: float | None
    door: Door | None
    failures_to_acquire: int
    failures: dict[str, Reason]
    extract_ms: float | None
    compare_us: float | None
    template_bytes: int | None


@dataclass(frozen=True)
class Curves:
    fmr: Floats
    fnmr: Floats
    leave_one_out: Floats
    split: Floats
    bin_edges: Floats
    true_shares: Floats
    false_shares: Floats


@dataclass(frozen=True)
class Result:
    family: str
    figures: Figures
    curves: Curves
    lowest_true: list[Pair]
    highest_false: list[Pair]


def evaluate(
    bench: Bench, methods: Sequence[Method], worst: int = 0, target: Target = USUAL
) -> Iterator[tuple[Result, Floats]]:
    """Each method's result, with that many of its worst pairs, and its (n, n) scores."""
    made = bench.extract(chain for m in methods for chain in (m.steps, m.gate) if chain)
    dataset = bench.dataset
    _require_templates(dataset, [each for method in methods for each in made[method.steps]])
    true_pairs, false_pairs = metrics.pair_masks(dataset.fingers)
    for method in methods:
        scores, pair_s = bench.compare(method, made[method.steps], made[method.steps])
        trials = metrics.Trials.of(scores[true_pairs], scores[false_pairs])
        curves = _curves(trials, scores, dataset)
        figures = _figures(method, made, dataset, scores, trials, curves, pair_s, target)
        lowest = _extremes(dataset, scores, true_pairs, worst, sign=1)
        highest = _extremes(dataset, scores, false_pairs, worst, sign=-1)
        yield Result(method.family, figures, curves, lowest, highest), scores


def save_scores(path: Path, dataset: Dataset, scores: Floats) -> None:
    with path.open("wb") as file:  # given a name, NumPy would add a suffix to it
        np.savez(file, paths=np.array([p.as_posix() for p in dataset.paths]), scores=scores)


def _require_templates(dataset: Dataset, made: list[Extraction]) -> None:
    failures = [each.failure for each in made if each.failure]
    if len(failures) == len(made):
        raise BadInput(
            "no_templates",
            f"No picture in {dataset.folder} gave a template. If the fingertip does not point "
            "right, give --tip; if the pictures show only finger, give --cropped. "
            f"The first, {dataset.paths[0]}: {failures[0]}",
        )


def _figures(
    method: Method,
    made: dict[Steps, list[Extraction]],
    dataset: Dataset,
    scores: Floats,
    trials: metrics.Trials,
    curves: Curves,
    pair_s: float | None,
    target: Target,
) -> Figures:
    pictures = dict(zip(dataset.paths, made[method.steps], strict=True))
    usable = [each for each in pictures.values() if not each.failure]
    failures = {p.as_posix(): each.failure.reason for p, each in pictures.items() if each.failure}
    threshold, door = trials.extrapolated_threshold(DEFAULT_RISK / len(pictures)), None
    if method.gate:
        threshold = usual_threshold(scores, dataset.fingers) if usable else None
    if method.gate and threshold:
        door = _door(trials, threshold, made[method.gate], judge(scores, dataset.fingers, target))
    return Figures(
        method=method.name,
        pictures=len(pictures),
        fingers=int(dataset.fingers.max()) + 1,
        people=int(dataset.people.max()) + 1,
        genuine_pairs=len(trials.true),
        impostor_pairs=len(trials.false),
        eer=trials.eer(),
        eer_interval=metrics.eer_interval(
            scores, dataset.fingers, dataset.people, trials.sweep(80), np.random.default_rng(0)
        ),
        fnmr_at_fmr={fmr: trials.fnmr_at(float(fmr)) for fmr in FIXED_FMRS},
        rank1=float(curves.leave_one_out[0]),
        rank1_split=float(curves.split[0]),
        threshold=threshold,
        door=door,
        failures_to_acquire=len(failures),
        failures=failures,
        extract_ms=1e3 * median(each.cpu_s for each in usable) if usable else None,
        compare_us=None if pair_s is None else 1e6 * pair_s,
        template_bytes=method.size_bytes(usable[0].template) if usable else None,
    )


def _door(
    trials: metrics.Trials, threshold: float, gated: list[Extraction], judgement: Judgement
) -> Door:
    fmr, fnmr = trials.rates(np.array([threshold], trials.false.dtype))
    hints = Counter(each.failure.reason for each in gated if each.failure)
    return Door(float(fmr[0]), float(fnmr[0]), hints.total() / len(gated), dict(hints), judgement)


def _curves(trials: metrics.Trials, scores: Floats, dataset: Dataset) -> Curves:
    true, false = (side[side > -np.inf] for side in (trials.true, trials.false))
    ends = [side[[0, -1]] for side in (true, false) if side.size]
    edges = np.histogram_bin_edges(np.array(ends, float), 60)
    return Curves(
        *trials.rates(trials.sweep(200)),
        leave_one_out=metrics.leave_one_out(scores, dataset.fingers),
        split=metrics.split(scores, dataset.fingers),
        bin_edges=edges,
        true_shares=np.histogram(true, edges)[0] / len(trials.true),
        false_shares=np.histogram(false, edges)[0] / len(trials.false),
    )


def _extremes(dataset: Dataset, scores: Floats, pairs: Bools, count: int, sign: int) -> list[Pair]:
    """The lowest (sign 1) or highest (sign -1) scoring of these pairs."""
    if not count:
        return []
    places = np.flatnonzero(pairs & ~np.isnan(scores))
    order = sign * scores.ravel()[places]
    chosen = np.argpartition(order, count)[:count] if count < len(order) else np.arange(len(order))
    return [
        Pair(dataset.paths[i].as_posix(), dataset.paths[j].as_posix(), float(scores[i, j]))
        for i, j in (
            divmod(place, len(scores)) for place in places[chosen[order[chosen].argsort()]]
        )
    ]
