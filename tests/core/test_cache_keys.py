"""A cached value is served only for what it was computed from."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.core import cache, release
from tests.support import BENCH, ROOT, make_study, save_image


def nss(model, dataset, **options):
    return sb.evaluate(model, dataset, ["nss"], **options).scores.nss.to_numpy()


class Sensitive(sb.Model):
    """Turns its map over unless it runs on the CPU, in float32, with weights of 1."""

    uses_torch = uses_backbone = True

    def cache_key(self):
        return "the same"

    def weight_hashes(self):
        return {"weights": os.environ.get("WEIGHTS", "1")}

    def load(self, runtime):
        usual = (runtime.device, runtime.precision, *self.weight_hashes().values())
        return lambda image: image[..., 0] if usual == ("cpu", "float32", "1") else ~image[..., 0]


@pytest.mark.parametrize("change", [{"device": "cuda"}, {"precision": "bfloat16"}, {}])
def test_device_precision_and_weights(study, monkeypatch, change):
    usual = {"device": "cpu", "precision": "float32"}
    before = nss(Sensitive, "study", **usual)
    monkeypatch.setenv("WEIGHTS", "1" if change else "2")
    np.testing.assert_allclose(nss(Sensitive, "study", **usual | change), -before)


@pytest.mark.parametrize("part", ["release", "source", "libraries"])
def test_another_installation_shares_no_entry(monkeypatch, part):
    cache.Cache(Path("c")).put("key", 1)
    assert cache.Cache(Path("c")).get("key") == 1
    change = {
        "release": (cache, "__version__", "9"),
        "source": (release, "IMPORTED_SOURCE", "edited"),
        "libraries": (release, "library_versions", lambda: {"numpy": "9"}),
    }
    monkeypatch.setattr(*change[part])
    assert cache.Cache(Path("c")).get("key") is None


def test_an_edit_of_this_package_gives_new_scores(study):
    copy = Path(shutil.copytree(ROOT / "saliency_bench", "saliency_bench"))

    def table():
        command = [*BENCH, "run", "-m", "gaussian", "-d", "study", "--json"]
        output = subprocess.check_output([*command, "--metric", "nss"])
        return json.loads(output)["summary"]["gaussian"]["nss"]

    before, source = table(), copy / "metrics" / "location.py"
    source.write_text(source.read_text().replace(") / deviation", ") / -deviation"))
    assert table() == -before != 0


def test_a_package_edited_since_its_import_uses_no_cache(study, monkeypatch):
    monkeypatch.setattr(release, "source_digest", lambda: "edited")
    nss("fes", "study")
    assert not Path("cache").exists()


def test_importing_the_library_changes_nothing_in_the_process():
    code = """
import os, sys, warnings, numpy, PIL.Image, pydantic
def state():
    return list(sys.meta_path), list(sys.path), list(warnings.filters), dict(os.environ)
before = state()
import saliency_bench as sb
sb.evaluate, sb.fit, sb.export
assert state() == before
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_dataset_changed_in_memory_or_on_disk_is_scored_as_it_is_now(study):
    dataset = sb.load_dataset("study")
    before = nss("fes", dataset)
    dataset.fixations["007"] = sb.Fixations([1.5, -4.0], [1.5, 3.0])
    dataset.fixations["12"].x[:] = 1
    save_image(study.folder / "images" / "f.png", np.zeros((64, 96), np.uint8))
    after = nss("fes", dataset)
    assert list(after != before) == [True, True, False, False, False, True]
    saliency = sb.load_model("fes").predict(dataset.stimuli[0].path)
    assert after[0] == pytest.approx(sb.metrics.nss(saliency, [(1.5, 1.5)]))


def softened(study, folder, power=1):
    Path(folder).mkdir(exist_ok=True)
    for id, plane in study.maps.items():
        np.save(f"{folder}/{id}.npy", (plane[::2, 8:-8:2] + 9.0) ** power)
    return folder


CHANGES = [
    {"sigma": 7},
    {"protocol": "tuebingen"},
    {"kind": "density"},
    {"stretch": False, "unpad": True},
]


@pytest.mark.parametrize("change", CHANGES, ids=str)
@pytest.mark.parametrize("live", [False, True])
def test_every_option_that_changes_a_score_is_in_the_key(study, change, live):
    def model(image):
        return image[::2, 8:-8:2, 0] + 9.0

    model.cache_key = "1"
    target, usual = model if live else softened(study, "m"), {"stretch": True, "gallery": True}
    before, after = (sb.evaluate(target, "study", ["cc", "sim"], **usual | c) for c in ({}, change))
    fresh = sb.evaluate(target, "study", ["cc", "sim"], cache=False, **usual | change)
    assert before.values != after.values == fresh.values
    assert after.thumbnails == fresh.thumbnails


def test_a_render_parameter_reuses_the_response_but_not_the_scores(bench, study):
    command = "run", "-m", "center-bias", "-d", "study", "--metric", "nss"
    before, after = bench(*command), bench(*command, "--set", "bandwidth=0.2")
    assert before.out != after.out
    assert "6 of 6 images (6 scored anew)" in after.err


@pytest.mark.parametrize(
    ("metric", "option"), [("sauc", {"kind": "density"}), ("ig", {"convert": True})]
)
def test_a_score_that_rests_on_the_other_maps_follows_them(study, metric, option):
    def first(**more):
        result = sb.evaluate("m", "study", [metric], limit=1, stretch=True, **option, **more)
        return result.scores[metric][0]

    softened(study, "m")
    before = first()
    for id in "def":
        np.save(f"m/{id}.npy", np.load("m/007.npy") ** 2)
    assert before != first() == first(cache=False)


def test_fits_for_folds_follow_the_data_and_sigma(tmp_path):
    def run(**options):
        return nss("center-bias", "s", folds=2, **options)

    make_study(tmp_path / "s")
    before = run()
    study = make_study(tmp_path / "s")
    study.write_table([(id, who, x if id == "007" else 96 - x, y) for id, who, x, y in study.rows])
    assert before[0] != run()[0] == run(cache=False)[0]


def test_a_metric_that_borrows_a_built_in_name_is_not_served_its_scores(study):
    nss("gaussian", "study")
    own = sb.Metric("nss", lambda saliency, truth: 7.0)
    assert set(sb.evaluate("gaussian", "study", [own]).scores.nss) == {7}
    assert 7 not in nss("gaussian", "study")


def test_the_baseline_follows_the_fixations(study):
    dataset = sb.load_dataset("study")
    huddled = {id: sb.Fixations(p.x % 3, p.y % 3, p.subject) for id, p in dataset.fixations.items()}
    sb.evaluate("uniform", dataset, ["ig"])
    cached, fresh = (
        sb.evaluate("uniform", replace(dataset, fixations=huddled), ["ig"], cache=cache).record
        for cache in (True, False)
    )
    assert cached["information"] == fresh["information"]
    assert cached["information"]["bandwidth"] < 0.03


@pytest.mark.parametrize(
    ("metric", "change"), [("nss", {"protocol": "tuebingen"}), ("sim", {"match_histogram": True})]
)
def test_the_same_prediction_is_scored_again_under_other_rules(study, metric, change):
    def scores(**options):
        return sb.evaluate("gaussian", "study", [metric], **options).scores[metric].tolist()

    assert scores() != scores(**change) == scores(cache=False, **change)


def test_the_protocol_is_in_the_key_of_a_row_that_resizes_nothing(study):
    mit, tuebingen = (nss("human-all", "study", protocol=name) for name in ("mit", "tuebingen"))
    assert mit.tolist() != tuebingen.tolist()


def test_weights_and_sigma_reach_the_cached_scores_and_gold_standard(study):
    def run(longer, **options):
        points = {
            id: replace(one, duration=np.where(one.x > longer, 300.0, 100.0))
            for id, one in dataset.fixations.items()
        }
        rules = {"protocol": "tuebingen", "weight": "duration", **options}
        result = sb.evaluate("center-bias", replace(dataset, fixations=points), ["ig"], **rules)
        return result.values, result.record["information"]["gold_standard"]

    dataset = sb.load_dataset("study")
    assert run(40) != run(55) == run(55, cache=False)
    assert run(55) != run(55, sigma=12) == run(55, sigma=12, cache=False)


def test_each_model_has_its_own_thumbnails(study):
    first, second = (
        sb.evaluate(name, "study", ["nss"], gallery=True) for name in ("gaussian", "uniform")
    )
    assert not set(first.thumbnails) & set(second.thumbnails)
