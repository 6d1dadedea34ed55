"""`fvdevice evaluate`, from a folder to its figures, files and messages."""

import json
import shutil
import subprocess
import sys
from itertools import product

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

import fvdevice
from fvdevice.access.threshold import prior_threshold
from fvdevice.cli import main
from fvdevice.config import DEFAULT_RISK
from fvdevice.lab import bench
from fvdevice.lab.dataset import find_dataset
from fvdevice.lab.evaluation import evaluate
from fvdevice.lab.methods import choose_methods
from fvdevice.lab.yousefi import patterns
from fvdevice.sim.fingers import synthetic_finger
from fvdevice.vein.pictures import read_picture

FAMILIES = [f"--method={name}" for name in ("fvdevice", "wl", "fvcode")]


def fill(folder, change=lambda frame: frame, fingers=5):
    for finger, placement in product(range(fingers), range(3)):
        (folder / f"f{finger}").mkdir(parents=True, exist_ok=True)
        frame = change(synthetic_finger(finger, placement))
        cv2.imwrite(str(folder / f"f{finger}/{placement}.png"), frame)
    return folder


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path / "set")


def run(*arguments):
    return CliRunner().invoke(main, ["evaluate", *map(str, arguments)], catch_exceptions=False)


def records(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_figures_and_scores_are_the_shipped_recognisers(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "TILE", 4)
    [record] = records(folder, "--scores", tmp_path / "out.npz")
    assert (record["genuine_pairs"], record["impostor_pairs"], record["eer"]) == (15, 90, 0)
    assert record["threshold"] == prior_threshold(DEFAULT_RISK, 15)
    assert record["door"].pop("judgement")["answer"] == "too few pictures to tell"
    assert record["door"] == {"fmr": 0, "fnmr": 0, "retry_rate": 0, "retry_hints": {}}
    saved = np.load(tmp_path / "out.npz")
    templates = [fvdevice.extract(read_picture(folder / path)) for path in saved["paths"]]
    expected = [[fvdevice.compare(a, b) for b in templates] for a in templates]
    assert saved["scores"] == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize("method", ["fvdevice", "mc", "fd+lt+emd", "fvcode"])
def test_bad_pictures_are_named_and_count_as_refused(folder, tmp_path, method):
    (folder / "f0/0.png").write_bytes(b"not a picture")
    cv2.imwrite(str(folder / "f1/0.png"), np.zeros((240, 320), np.uint8))
    result = run(folder, "--method", method, "--json", "--scores", tmp_path / "out.npz")
    record = json.loads(result.stdout)
    assert list(record["failures"]) == ["f0/0.png", "f1/0.png"]
    assert (record["failures_to_acquire"], record["genuine_pairs"]) == (2, 15)
    assert record["eer"] >= 4 / 15 - 1e-9
    assert "f0/0.png: unreadable_picture" in result.stderr
    assert "100%" in result.stderr
    missing = np.isin(range(15), [0, 3])
    scores = np.load(tmp_path / "out.npz")["scores"]
    assert np.array_equal(np.isnan(scores), missing[:, None] | missing)
    if method == "fvdevice":
        assert record["door"]["retry_rate"] == 2 / 15


@pytest.mark.parametrize(
    ("change", "tip"),
    [
        (np.rot90, "up"),
        (lambda frame: np.rot90(frame, -1), "DOWN"),
        (lambda frame: cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), "right"),
        (lambda frame: frame.astype(np.uint16) * 257, "right"),
    ],
)
def test_the_way_a_picture_was_saved_makes_no_difference(tmp_path, change, tip):
    def worst(folder, tip):
        found = records(folder, "--tip", tip, *FAMILIES, "--worst", 1)
        return [record["lowest_true_pairs"][0]["score"] for record in found]

    plain, changed = fill(tmp_path / "a", fingers=2), fill(tmp_path / "b", change, fingers=2)
    assert worst(changed, tip) == pytest.approx(worst(plain, "right"), abs=0.005)


@pytest.mark.parametrize("more", [[], ["--cropped"], ["--outline", "fvdevice"]])
def test_pictures_of_absurd_shapes_are_not_fatal(tmp_path, more):
    fill(tmp_path, fingers=2)
    for shape in (1, 1), (2, 2), (1, 900), (900, 1), (7, 9), (40, 40):
        noise = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
        cv2.imwrite(str(tmp_path / f"f0/{shape}.png"), noise)
    for record in records(tmp_path, *FAMILIES, "--method=lt", "--method=zm+mc+chi2", *more):
        assert "f0/(1, 1).png" in record["failures"]


def test_crops_and_the_products_outline(folder, tmp_path):
    crops = fill(tmp_path / "crops", lambda frame: frame[90:180, 30:290])
    assert records(crops, "--cropped", "--method", "mc")[0]["eer"] < 0.1
    prewitt, product = (
        records(folder, "--method=mc", f"--outline={o}")[0] for o in ("prewitt", "fvdevice")
    )
    assert prewitt["eer"] == product["eer"] == 0
    assert prewitt["threshold"] != product["threshold"]


def test_all_methods_run_and_each_pattern_is_extracted_once(folder, monkeypatch):
    binarised, binarise = [], patterns.binarise
    monkeypatch.setattr(patterns, "binarise", lambda s: binarised.append(1) or binarise(s))
    eers = {record["method"]: record["eer"] for record in records(folder, "--method", "ALL")}
    parts = ("fd zm lbp hog gbp", "lt mc wl", "euclidean chi2 emd")
    combined = {"+".join(names) for names in product(*map(str.split, parts))}
    assert combined | {"fvdevice", "lt", "mc", "wl", "fvcode", "fvcode-local2"} < set(eers)
    assert eers["lt"] == eers["mc"] == eers["wl"] == 0
    assert len(binarised) == 2 * 2 * 15  # line tracking and maximum curvature, unrolled and not


def test_resilience(folder):
    [record] = records(folder, "--method", "lbp+wl+chi2", "--resilience")
    found = record["resilience"]
    assert (
        list(found["rotation_deg"]) == list(found["translation_px"]) == ["0", "5", "10", "15", "20"]
    )
    assert found["noise_variance"]["0"] == pytest.approx(record["eer"])
    assert found["noise_variance"]["0.001"] > record["eer"]
    assert "EER % by rotation_deg" in run(folder, "--method", "gbp+wl+emd", "--resilience").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "hog+wl"], "There is no method"),
        (["--method", "lt", "--method", "mc", "--scores", "out.npz"], "a single --method"),
        (["--report", "no/such/out.html"], "not a folder that you can write in"),
    ],
)
def test_wrong_usage(folder, arguments, message):
    result = run(folder, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_folder_without_one_template_says_what_to_try(tmp_path):
    result = run(fill(tmp_path, np.zeros_like, fingers=2))
    assert (result.exit_code, "--cropped" in result.stderr) == (2, True)


def test_only_the_papers_and_the_report_need_the_extra(folder):
    hidden = "import sys; sys.modules.update(dict.fromkeys(['scipy', 'skimage', 'matplotlib']))"
    command = [sys.executable, "-c", f"{hidden}; from fvdevice.cli import main; main()", "evaluate"]
    plain, *others = (
        subprocess.run([*command, folder, *more], capture_output=True, text=True, cwd=folder)
        for more in ([], ["--method", "mc"], ["--report", "out.html"])
    )
    assert (plain.returncode, "15 true and 90 false pairs" in plain.stdout) == (0, True)
    assert [(done.returncode, '".[lab]"' in done.stderr) for done in others] == [(2, True)] * 2


def test_the_report_in_a_browser_shows_up_a_mislabelled_file(folder, tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("install chromium")
    misfiled = "f1/<b>& é.png"
    (folder / "f0/2.png").rename(folder / misfiled)
    (folder / "f2/<i>.png").touch()
    report = tmp_path / "out.html"
    assert run(folder, *FAMILIES, "--worst", 2, "--resilience", "--report", report).exit_code == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(report.as_uri())
        assert fetched == [report.as_uri()]
        assert set(page.locator("td:first-child").all_inner_texts()) == {"fvdevice", "wl", "fvcode"}
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 3 + 8
        assert all(widths)
        assert [misfiled in text for text in page.locator("figure").all_inner_texts()] == [True] * 4
        assert page.locator("li").all_inner_texts() == ["f2/<i>.png: unreadable_picture"]


def test_the_thesis_figures_hold_on_a_part_of_sdumla(sdumla):
    thesis = {"lt": 5.94, "mc": 7.80, "wl": 4.42}
    thesis |= {"hog+wl+emd": 10.92, "zm+wl+euclidean": 12.52, "gbp+wl+emd": 14.38}
    part = bench.Bench(find_dataset(sdumla).sample(200))
    for result, _ in evaluate(part, choose_methods(list(thesis))):
        assert 100 * result.figures.eer < thesis[result.figures.method]
