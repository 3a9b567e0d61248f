"""The regression gate, our own baselines, and the stored formats."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.models.pins import DETR, DINOV2_SMALL, VGG16
from tests.support import DATA, needs_weights

RUN = "run", "-m", "gaussian", "-d", "demo", "--limit", 4


def test_exit_codes(bench):
    bench(*RUN, "--out", "old")
    bench(*RUN, "-m", "uniform", "--out", "same")
    bench(*RUN, "--set", "sigma=0.26", "--out", "moved")
    assert "not compared: uniform" in bench("compare", "old", "same").out
    listing = bench(
        "compare", "old", "moved", "--tolerance", "0.5", "--tolerance", "nss=1e-4", code=1
    ).out
    assert [line.split()[:2] for line in listing.splitlines()[3:]] == [["gaussian", "nss"]]
    bench("compare", "old", "moved", "--tolerance", "0.5")
    assert (
        "Did you mean 'nss'" in bench("compare", "old", "moved", "--tolerance", "nns=1", code=2).err
    )
    assert "lacks uniform" in bench("compare", "same", "old", code=2).err
    bench("compare", "old", "nowhere", code=2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--protocol tuebingen", "protocols differ"),
        ("--sigma 5", "sigma differs"),
        ("--limit 3", "only one of them"),
        ("--metric nss", "lacks gaussian's"),
        ("-d study", "differ in content"),
    ],
)
def test_unlike_results_cannot_be_compared(bench, study, change, cause):
    bench(*RUN, "--out", "old")
    bench(*RUN, *change.split(), "--out", "new")
    assert cause in bench("compare", "old", "new", code=2).err


def test_moves_that_cancel_in_the_mean_are_caught():
    old, new = (sb.evaluate("gaussian", "demo", ["nss"], limit=2) for _ in range(2))
    for scores, shift in zip(new.values["gaussian"].values(), (0.1, -0.1), strict=True):
        scores["nss"] += shift
    sb.testing.assert_scores_unchanged(old, new, means=True)
    with pytest.raises(AssertionError, match="brightness/0"):
        sb.testing.assert_scores_unchanged(old, new, tolerance={"nss": 0.05})


@pytest.mark.parametrize("baseline", ["classic", "deep"])
def test_built_in_models_score_as_they_did(bench, baseline):
    if baseline == "deep":
        needs_weights(VGG16, DINOV2_SMALL, DETR)
    folder = DATA / "baselines" / baseline
    bench(*(folder / "command.txt").read_text().split()[1:], "--out", "new")
    # Other CPUs round differently, which moves a thresholded AUC by a whole fixation at a time.
    loose = [
        f"--tolerance={metric}=0.02" for metric in sb.Result.load(folder).metrics if "auc" in metric
    ]
    bench("compare", folder, "new", "--tolerance=0.005", *loose)


def test_what_format_version_1_stored_still_opens():
    result = sb.Result.load(DATA / "formats" / "result-1")
    assert result.summary().shape == (1, 8)
    assert len(result.thumbnails) == 2
    assert sb.write_report(result, "report").exists()
    density = sb.load_model(DATA / "formats" / "fitted-1").predict(np.zeros((30, 40), np.uint8))
    assert density[15, 20] > density[0, 0]


@pytest.mark.parametrize(
    ("name", "record", "load"),
    [("result-1", "run.json", sb.Result.load), ("fitted-1", "model.json", sb.load_model)],
)
def test_a_later_format_is_refused(name, record, load):
    path = Path(shutil.copytree(DATA / "formats" / name, "copy"), record)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(sb.BenchError, match="Upgrade"):
        load("copy")


def test_damaged_files_are_refused():
    result = Path(shutil.copytree(DATA / "formats" / "result-1", "result"), "scores.csv")
    result.write_text("\n".join(result.read_text().splitlines()[:-1]))
    with pytest.raises(sb.BenchError, match="does not hold 2 images"):
        sb.Result.load("result")
    next(Path(shutil.copytree(DATA / "formats" / "fitted-1", "fitted")).glob("*.npz")).write_bytes(
        b"x"
    )
    with pytest.raises(sb.BenchError, match="damaged"):
        sb.load_model("fitted")
