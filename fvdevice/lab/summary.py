"""Results in words and table cells, for the terminal and for the report alike."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import starmap
from typing import Any

from fvdevice.lab.door import FEWEST_FINGERS, MOST_REFUSED
from fvdevice.lab.evaluation import Figures, Result
from fvdevice.lab.resilience import Resilience


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{100 * rate:.{3 if 0 < rate < 0.001 else 2}f}"


def cells(figures: Figures) -> dict[str, str]:
    """A method's row of the table, by column heading."""
    interval = figures.eer_interval
    return {
        "Method": figures.method,
        "EER %": percent(figures.eer),
        "95% interval": " to ".join(map(percent, interval)) if interval else "-",
        **{f"FNMR % at FMR {fmr}": percent(fnmr) for fmr, fnmr in figures.fnmr_at_fmr.items()},
        "Rank-1 %": percent(figures.rank1),
        "Rank-1 %, split": percent(figures.rank1_split),
        "Failures to acquire": str(figures.failures_to_acquire),
        "Extract ms": _number(figures.extract_ms, ".1f"),
        "Compare us": _number(figures.compare_us, ".2f"),
        "Template bytes": _number(figures.template_bytes, ",d"),
    }


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def population(figures: Figures) -> str:
    people = f" of {figures.people:,} people" if 1 < figures.people < figures.fingers else ""
    return (
        f"{figures.pictures:,} pictures of {figures.fingers:,} fingers{people}: "
        f"{figures.genuine_pairs:,} true and {figures.impostor_pairs:,} false pairs."
    )


def answer(results: Sequence[Result]) -> list[str]:
    """Whether the scanner is good enough for a door, in a headline, and then why."""
    if not (doors := [result.figures.door for result in results if result.figures.door]):
        return []
    it = doors[0].judgement
    lines = [
        f"{it.answer.capitalize()}: a door for {it.people:,} people that lets in at most one "
        f"stranger in {1 / it.risk:,.0f}, and refuses at most {MOST_REFUSED:.0%} of true "
        "placements.",
        f"At that door's threshold, {it.refused:,} of {it.placements:,} true placements of "
        f"{it.fingers_tried:,} fingers are refused, and {it.strangers_admitted:,} of "
        f"{it.strangers:,} strangers' get in. A risk under one in {it.strangers:,} cannot be "
        "counted here, and is extrapolated.",
    ]
    if it.answer == "too few pictures to tell":
        lines.append(
            f"To tell takes two pictures each of {FEWEST_FINGERS} fingers if none is refused, and "
            "more if some are."
        )
    if (it.refused or it.strangers_admitted) and not results[0].lowest_true:
        lines.append(
            "Add --worst 10 to see the worst pairs. Common causes are a misfiled picture, and a "
            "wrong --tip or --cropped."
        )
    return lines


def at_the_door(figures: Figures) -> list[str]:
    if not figures.door:
        return []
    door = figures.door
    hints = ", ".join(f"{hint} {count}" for hint, count in door.retry_hints.items())
    return [
        f"A door with this gallery would typically demand a score of {figures.threshold:.3f}. One "
        f"picture against one, that refuses {percent(door.fnmr)}% of true pairs and accepts "
        f"{round(door.fmr * figures.impostor_pairs):,} of the false ones.",
        f"Its quality gate would ask to place {percent(door.retry_rate)}% of the pictures again"
        + (f" ({hints})." if hints else "."),
    ]


def failures(results: Sequence[Result]) -> list[str]:
    """A line for each picture that gave some method no template."""
    paths: dict[str, dict[str, list[str]]] = {}
    for result in results:
        for path, reason in result.figures.failures.items():
            paths.setdefault(path, {}).setdefault(reason, []).append(result.figures.method)

    def cause(reason: str, names: list[str]) -> str:
        which = ", ".join(names) if len(names) <= 3 else f"{len(names)} methods"
        return reason if len(names) == len(results) else f"{reason} ({which})"

    return [f"{path}: {'; '.join(starmap(cause, paths[path].items()))}" for path in sorted(paths)]


def as_record(result: Result, resilience: dict[str, Resilience]) -> dict[str, Any]:
    """A method's figures for JSON, with what else was asked for."""
    asked = {
        "resilience": resilience.get(result.figures.method),
        "lowest_true_pairs": [asdict(pair) for pair in result.lowest_true],
        "highest_false_pairs": [asdict(pair) for pair in result.highest_false],
    }
    return asdict(result.figures) | {key: value for key, value in asked.items() if value}


def as_text(results: Sequence[Result], resilience: dict[str, Resilience]) -> str:
    """One method reads down the page; several make a table, best first."""
    rows = [cells(r.figures) for r in sorted(results, key=lambda result: result.figures.eer)]
    if len(rows) == 1:
        table = [list(cell) for cell in rows[0].items()]
    else:
        headings = ["Method", "EER %", "95% interval", "FNMR % at FMR 1e-3", "Rank-1 %"]
        headings += ["Failures to acquire", "Extract ms", "Compare us"]
        table = [headings, *([row[heading] for heading in headings] for row in rows)]
    parts = [answer(results), [population(results[0].figures)], _aligned(table)]
    parts += [at_the_door(result.figures) for result in results]
    for kind, levels in next(iter(resilience.values()), {}).items():
        body = [[name, *map(percent, eers[kind].values())] for name, eers in resilience.items()]
        parts.append(_aligned([[f"EER % by {kind}", *map(str, levels)], *body]))
    first = results[0]
    for title, pairs in (
        ("Lowest true", first.lowest_true),
        ("Highest false", first.highest_false),
    ):
        if pairs:
            lines = [f"  {pair.score:.3f}  {pair.first}  {pair.second}" for pair in pairs]
            parts.append([f"{title} pairs by {first.figures.method}:", *lines])
    return "\n\n".join("\n".join(part) for part in parts if part)


def _aligned(table: list[list[str]]) -> list[str]:
    first, *rest = (max(map(len, column)) for column in zip(*table, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]) for row in table]
