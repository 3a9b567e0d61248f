"""Tables and figures that go into a paper unedited."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import saliency_bench as sb
from tests.support import correlation, make_study, read_rows, write_plugin

MODELS = ["-m", "uniform", "-m", "gaussian", "-m", "itti-koch"]


def test_datasets_stand_side_by_side(bench, study):
    both = bench("run", *MODELS, "-d", "demo:test", "-d", study.folder, "--json", "--out", "runs")
    means = [record["summary"] for record in json.loads(both.out)]
    assert means[0] == sb.evaluate(MODELS[1::2], "demo", split="test").means()
    choice = "-m", "gaussian=Blob & co", "-m", "itti-koch", "--metric", "kl", "--metric", "AUC-Judd"
    bench("report", "runs", *choice, "--out", "paper")
    rows = read_rows("paper/datasets-mit.csv")
    assert [row["model"] for row in rows] == ["gaussian", "itti-koch"]
    assert float(rows[1]["study: kl"]) == pytest.approx(means[1]["itti-koch"]["kl"])
    latex = Path("paper/datasets-mit.tex").read_text("utf-8")
    assert r"\label{tab:datasets-mit}" in latex
    assert r"\multicolumn{2}{c}{demo test} & \multicolumn{2}{c}{study}" in latex
    assert r"Model & KL $\downarrow$ & AUC-Judd $\uparrow$ & KL" in latex
    best, second = sorted(means[1][name]["kl"] for name in ("gaussian", "itti-koch"))
    for text in (
        rf"\textbf{{{best:.3f}}}",
        rf"\underline{{{second:.3f}}}",
        r"Blob \& co &",
        "Itti-Koch &",
    ):
        assert text in latex
    assert (
        re.search(r'<table id="([^"]*)', Path("paper/index.html").read_text("utf-8"))[1]
        == "datasets-mit"
    )


def test_no_dataset_is_scored_if_another_is_refused(bench, study):
    refused = bench(
        "run", *MODELS, "-d", "demo", "-d", study.folder, "--split", "test", "--out", "r", code=2
    )
    assert "study has no splits" in refused.err
    assert not Path("r").exists()


@pytest.mark.parametrize("option", ["--model", "--metric", "--against"])
def test_a_name_that_no_result_has_is_refused(bench, option):
    sb.evaluate("gaussian", "demo", ["nss"], limit=3, out="run")
    assert "'nsss'" in bench("report", "run", option, "nsss", "--out", "paper", code=2).err


def test_a_planned_contrast_is_corrected_over_its_own_tests():
    models = {"gaussian": "gaussian", "flat": "uniform", "twin": "gaussian", "itti": "itti-koch"}
    result = sb.evaluate(models, "demo", ["nss", "cc"])
    sb.write_report(
        result, "paper", against="gaussian", metrics="nss", models=["itti", "flat", "gaussian"]
    )
    nss = result.scores.pivot(index="image", columns="model", values="nss")
    rows = sorted(read_rows("paper/demo-mit-pairs.csv"), key=lambda row: float(row["p"]))
    for row in rows:
        assert float(row["Difference"]) == pytest.approx(
            (nss.gaussian - nss[row["Against"]]).mean()
        )
    low, high = (float(row["p_uncorrected"]) for row in rows)
    assert [float(row["p"]) for row in rows] == [2 * low, max(2 * low, high)]
    sb.write_report(result, "paper", against="gaussian", metrics="nss")
    marked = re.findall(r"(?m)^(\w+) & .*\\rlap", Path("paper/demo-mit-scores.tex").read_text())
    assert sorted(marked) == ["flat", "itti"]


def test_costs_are_measured_and_never_taken_from_the_cache(bench, study):
    def slow(image):
        calls.append(time.sleep(0.02))
        return image[..., 0]

    calls, slow.cache_key = [], "the same"
    sb.evaluate(slow, study.folder, ["nss"], out="plain")
    assert "run --cost" in bench("report", "plain", "--cost", "--out", "paper", code=2).err
    sb.evaluate([slow, study.maps_folder], study.folder, ["nss"], cost=True, out="timed")
    assert len(calls) == 6 + 6
    bench("report", "timed", "--cost", "--out", "paper")
    times = {
        r["model"]: r["milliseconds_per_image"] for r in read_rows("paper/study-mit-scores.csv")
    }
    assert float(times["slow"]) >= 20
    assert times["study-maps"] == ""
    sb.evaluate("gaussian", study.folder, ["nss"], cost=True, out="other")
    record = Path("other/run.json")
    record.write_text(record.read_text().replace("one core of", "one core of another"))
    assert (
        "one machine" in bench("report", "timed", "other", "--cost", "--out", "paper", code=2).err
    )


def test_many_rows_and_categories_go_on_further_pages(tmp_path):
    study = make_study(
        tmp_path / "study", ids=[f"c{n // 2}/{n}" for n in range(44)], shape=(32, 48)
    )
    models = {f"m{n}": lambda image, n=n: image[..., n % 3] ** (1 + n / 20) for n in range(45)}
    paper = sb.write_report(sb.evaluate(models, study.folder, ["nss"]), "paper").parent
    for name in ("models", "models-2", "categories", "categories-2"):
        assert Image.open(paper / f"study-mit-{name}.png").height < 9 * 250
    assert (paper / "study-mit-scores.tex").read_text().count(r"\begin{table*}") == 2
    if shutil.which("pdflatex"):
        log = subprocess.check_output(["pdflatex", "-halt-on-error", "tables.tex"], cwd=paper)
        assert b"Float too large" not in log


def test_a_character_that_no_font_has_is_reported_once(bench, study):
    sb.evaluate({"Ж \U000f0123": "gaussian", "b": "uniform"}, study.folder, out="run")
    said = bench("report", "run", "--out", "paper").err
    assert said.count("\U000f0123") == 1
    assert "Ж" not in said


@pytest.mark.parametrize("pick", ["differ", "best", "worst"])
def test_images_are_picked_by_the_stated_rule(study, pick):
    models = [study.maps_folder, "gaussian"]
    nss = sb.evaluate(models, study.folder, ["nss"]).scores.pivot(
        index="image", columns="model", values="nss"
    )
    own = nss["study-maps"]
    keys = {"differ": (own - nss.gaussian).abs(), "best": own, "worst": -own}[pick]
    drawn = sb.figure(models, study.folder, "grid.svg", pick=pick, count=3)
    assert drawn.images == list(keys.nlargest(3).index)
    assert pick in drawn.caption


def test_the_grid_names_its_images_and_gives_their_scores_and_a_legend(study):
    models = [study.maps_folder, "gaussian"]
    scores = sb.evaluate(models, study.folder, ["cc"]).scores.set_index("image").cc
    sb.figure(models, study.folder, "grid.svg", images=["d", "007"], metric="cc", overlay=True)
    texts = re.findall("<!-- (.*) -->", Path("grid.svg").read_text("utf-8"))
    expected = [[image, *(f"CC {score:.3f}" for score in scores[image])] for image in ("d", "007")]
    assert [t for t in texts if t in ("d", "007") or t.startswith("CC")] == expected[0] + expected[
        1
    ]
    assert texts[-1] == "highest"


def test_the_grid_shows_a_density_blurred_like_the_humans(bench, study):
    plugin = write_plugin("""
        def dot(image):
            plane = np.full(image.shape[:2], 1e-9)
            plane[20, 60] = 1
            return plane
        dot.output = "density"
    """)
    words = "figure", "-m", f"{plugin}:dot", "-d", study.folder, "--colormap", "gray"
    bench(*words, "--image", "d.png", "--out", "grid.png")
    picture = Image.open("grid.png").convert("L")
    width = (picture.width - 18) // 3
    top = 53  # Below one line of titles.
    panels = [
        picture.crop((left, top, left + width, top + width * 2 // 3)).resize((96, 64))
        for left in range(0, picture.width, width + 9)
    ]
    dot = np.zeros((64, 96))
    dot[20, 60] = 1
    stimulus = Image.open(study.folder / "images" / "d.png").convert("L")
    expected = stimulus, sb.human_density(study.folder, "d"), ndimage.gaussian_filter(dot, 4)
    assert min(map(correlation, panels, expected)) > 0.98
    assert "unknown image 'z'" in bench(*words, "--image", "z", "--out", "grid.png", code=2).err
