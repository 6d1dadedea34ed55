"""One self-contained HTML page that compares methods. It has no script and fetches nothing."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

import cv2

from fvdevice.lab import charts, summary
from fvdevice.lab.dataset import Dataset
from fvdevice.lab.evaluation import Pair, Result
from fvdevice.lab.resilience import Resilience
from fvdevice.vein.pictures import read_picture

MOST_CURVES = 10
THUMBNAIL_PX = 320


def write_report(
    path: Path, dataset: Dataset, results: Sequence[Result], resilience: dict[str, Resilience]
) -> None:
    """The worst pairs shown, if the results hold any, are the first method's."""
    ranked = sorted(results, key=lambda result: result.figures.eer)
    sections = [
        *_chart_sections(ranked, resilience),
        *_worst_pairs(dataset.folder, results[0]),
        *_listing("Pictures that gave no template", summary.failures(results)),
        *_listing("Pictures passed over, as part of no finger", map(str, dataset.passed_over)),
    ]
    page = Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        name=escape(dataset.folder.resolve().name),
        population=summary.population(ranked[0].figures),
        door=escape(" ".join(line for r in ranked for line in summary.at_the_door(r.figures))),
        table=_table([summary.cells(result.figures) for result in ranked]),
        sections="\n".join(sections),
    )
    path.write_text(page, "utf-8", errors="backslashreplace")


def _table(rows: list[dict[str, str]]) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in rows[0])
    body = ("".join(f"<td>{escape(cell)}</td>" for cell in row.values()) for row in rows)
    return "\n".join(f"<tr>{row}</tr>" for row in (head, *body))


def _chart_sections(ranked: list[Result], resilience: dict[str, Resilience]) -> Iterator[str]:
    """All methods on one set of charts, or else the best of each family and then each family."""
    if len(ranked) <= MOST_CURVES:
        yield from _charts(ranked, resilience)
        return
    families: dict[str, list[Result]] = {}
    for result in ranked:
        families.setdefault(result.family, []).append(result)
    yield "<p>The charts show the best method of each family. Each whole family follows them.</p>"
    yield from _charts([members[0] for members in families.values()], resilience)
    yield "<h2>Families</h2>"
    for family, members in families.items():
        if len(members) > 1:
            yield f"<details><summary>{family}: {len(members)} methods</summary>"
            yield from _charts(members, resilience)
            yield "</details>"


def _charts(results: list[Result], resilience: dict[str, Resilience]) -> Iterator[str]:
    drawn = {
        "DET and cumulative match curves": charts.error_curves(results),
        "Score histograms": charts.histograms(results),
    }
    if resilience:
        names = [result.figures.method for result in results]
        drawn["Resilience"] = charts.resilience_curves({name: resilience[name] for name in names})
    for title, svg in drawn.items():
        yield f"<h2>{title}</h2>{_image(svg, 'svg+xml', title)}"


def _worst_pairs(folder: Path, result: Result) -> Iterator[str]:
    kinds = {
        "True pairs that score lowest": result.lowest_true,
        "False pairs that score highest": result.highest_false,
    }
    if any(kinds.values()):
        yield (
            f"<h2>The worst pairs by {result.figures.method}</h2><p>A file that appears under both "
            "headings is probably filed under the wrong finger. These are biometric data: "
            "share this page as you would the folder.</p>"
        )
        for title, pairs in kinds.items():
            figures = "\n".join(_pair(folder, pair) for pair in pairs)
            yield f'<h3>{title}</h3><div class="pairs">{figures}</div>'


def _pair(folder: Path, pair: Pair) -> str:
    sides = "".join(
        f"<div>{_image(_thumbnail(folder / name), 'jpeg', name)}{escape(name)}</div>"
        for name in (pair.first, pair.second)
    )
    return f"<figure><figcaption>Score {pair.score:.3f}</figcaption>{sides}</figure>"


def _thumbnail(path: Path) -> bytes:
    picture = read_picture(path)
    scale = THUMBNAIL_PX / max(picture.shape)
    size = [max(round(side * scale), 1) for side in picture.shape[::-1]]
    small = cv2.resize(picture.astype("f4"), size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", cv2.convertScaleAbs(small, alpha=255 / small.max()))[1].tobytes()


def _image(data: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{b64encode(data).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'


def _listing(title: str, lines: Iterable[str]) -> Iterator[str]:
    items = [f"<li>{escape(line)}</li>" for line in lines]
    if items:
        yield f"<h2>{title} ({len(items)})</h2><ul>{''.join(items)}</ul>"
