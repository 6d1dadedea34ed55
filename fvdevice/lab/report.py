"""One self-contained HTML page that compares methods. It has no script and fetches nothing."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import cv2
from jinja2 import Template

from fvdevice.lab import charts, summary
from fvdevice.lab.dataset import Dataset
from fvdevice.lab.evaluation import Result
from fvdevice.lab.resilience import Resilience
from fvdevice.vein.pictures import read_picture

MOST_CURVES = 10
THUMBNAIL_PX = 320


def write_report(
    path: Path, dataset: Dataset, results: Sequence[Result], resilience: dict[str, Resilience]
) -> None:
    """The worst pairs shown, if the results hold any, are the first method's."""
    ranked = sorted(results, key=lambda result: result.figures.eer)
    families: dict[str, list[Result]] = {}
    for result in ranked:
        families.setdefault(result.family, []).append(result)
    page = Template(Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True).render(
        name=dataset.folder.resolve().name,
        answer=summary.answer(results),
        population=summary.population(ranked[0].figures),
        door=[line for result in ranked for line in summary.at_the_door(result.figures)],
        rows=[summary.cells(result.figures) for result in ranked],
        ranked=ranked,
        families=families if len(ranked) > MOST_CURVES else None,
        first=results[0],
        failures=list(summary.failures(results)),
        passed_over=dataset.passed_over,
        draw=lambda some: _charts(some, resilience),
        thumbnail=lambda file: _data_url(_thumbnail(dataset.folder / file), "jpeg"),
    )
    path.write_text(page, "utf-8", errors="backslashreplace")


def _charts(results: list[Result], resilience: dict[str, Resilience]) -> dict[str, str]:
    drawn = {
        "DET and cumulative match curves": charts.error_curves(results),
        "Score histograms": charts.histograms(results),
    }
    if resilience:
        names = [result.figures.method for result in results]
        drawn["Resilience"] = charts.resilience_curves({name: resilience[name] for name in names})
    return {title: _data_url(svg, "svg+xml") for title, svg in drawn.items()}


def _thumbnail(path: Path) -> bytes:
    picture = read_picture(path)
    scale = THUMBNAIL_PX / max(picture.shape)
    size = [max(round(side * scale), 1) for side in picture.shape[::-1]]
    small = cv2.resize(picture.astype("f4"), size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", cv2.convertScaleAbs(small, alpha=255 / small.max()))[1].tobytes()


def _data_url(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(image).decode()}"
