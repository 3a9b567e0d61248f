"""The regression gate, our own baselines, and the stored formats."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.models.parts.pretrained import DETR, DINOV2_SMALL, VGG16
from tests.support import DATA, needs_weights, write_plugin

RUN = "run", "-m", "gaussian", "-d", "demo", "--limit", 4


def test_exit_codes(bench):
    bench(*RUN, "--out", "old")
    bench(*RUN, "-m", "uniform", "--out", "same")
    bench(*RUN, "--set", "sigma=0.26", "--out", "moved")
    assert "not compared: uniform" in bench("compare", "old", "same").out
    listing = bench(
        "compare", "old", "moved", "--tolerance", "0.5", "--tolerance", "nss=1e-4", code=1
    ).out
    assert [line.split()[:2] for line in listing.splitlines()[3:-3]] == [["gaussian", "nss"]]
    assert listing.endswith("gaussian: parameter sigma was 0.25, and is 0.26\n")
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


def test_another_dataset_cannot_be_compared(study):
    with pytest.raises(sb.BenchError, match="differ in content"):
        sb.compare(*(sb.evaluate("gaussian", name, ["nss"]) for name in ("demo", "study")))


def test_what_else_differs_is_named(study):
    class Signed(sb.Model):
        uses_torch = uses_backbone = True

        def load(self, runtime):
            return lambda image: image[..., 0] ** (1.0 if runtime.device == "cpu" else 2.0)

        def weight_hashes(self):
            return {"w": Path("w").read_text()}

    results = []
    for device, precision in (("cpu", "float32"), ("cuda", "bfloat16")):
        Path("w").write_text(device)
        results.append(sb.evaluate(Signed, "study", ["nss"], device=device, precision=precision))
    assert sb.compare(*results).causes == [
        "Signed: the weights",
        "Signed: precision was float32, and is bfloat16",
        "Signed: device was cpu, and is cuda",
    ]


def test_run_json_holds_no_absolute_path(bench, study, tmp_path):
    write_plugin(f"""
        def model(image, file=None, more=None):
            return image[..., 0]

        model.trained_on = [{str(tmp_path / "elsewhere")!r}, {str(study.folder)!r}]
        """)
    models = tmp_path / "plugin.py:model", study.maps_folder, sb.fit("center-bias", "demo", "fit")
    settings = "--set", f"file={tmp_path}/w", "--set", f"more=['{tmp_path}/x']", "--allow-overlap"
    text = bench(
        "run", *(f"--model={m}" for m in models), "-d", study.folder, *settings, "--json"
    ).out
    assert tmp_path.name not in text
    assert json.loads(text)["models"][0]["parameters"] == {"file": "w", "more": ["x"]}


@pytest.mark.parametrize(
    ("name", "record", "load", "keys"),
    [
        ("result-1", "run.json", sb.Result.load, "metrics dataset.sigma protocol libraries"),
        ("fitted-1", "model.json", sb.load_model, "model_version training.shapes training.dataset"),
    ],
)
def test_a_missing_key_is_named(name, record, load, keys):
    for key in keys.split():
        path = Path(shutil.copytree(DATA / "formats" / name, key), record)
        content, (*parent, last) = json.loads(path.read_text()), key.split(".")
        del (content[parent[0]] if parent else content)[last]
        path.write_text(json.dumps(content))
        with pytest.raises(sb.BenchError, match=f"{record} is damaged:\n  - {key}: Field required"):
            load(key)


def test_a_fit_by_another_version_of_its_model_is_refused():
    path = Path(shutil.copytree(DATA / "formats" / "fitted-1", "fit"), "model.json")
    path.write_text(path.read_text().replace('"model_version": "1"', '"model_version": "0"'))
    with pytest.raises(sb.BenchError, match="fitted by version 0 of center-bias"):
        sb.load_model("fit")


def test_a_table_saved_again_is_read_unless_a_name_or_number_changed(study):
    result, table = sb.evaluate({"a\rb": "gaussian"}, "study", out="out"), Path("out/scores.csv")
    assert sb.Result.load("out").values == result.values

    def resave(frame, **options):
        frame.to_csv(table, index=False, lineterminator="\r\n", encoding="utf-8-sig", **options)
        return sb.Result.load("out")

    assert not sb.compare(
        result, resave(result.scores, sep=";", decimal=",", float_format="%.9g")
    ).changes
    with pytest.raises(sb.BenchError, match="007 into 7"):
        resave(result.scores.replace("007", "7"))
    with pytest.raises(sb.BenchError, match="does not hold a mean"):
        resave(result.scores, float_format="%.2f")
