"""Stored results and fits open again, and damaged ones are refused."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import DATA, write_plugin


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
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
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
