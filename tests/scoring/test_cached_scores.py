"""A cached score is served only for what it was computed from."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from tests.predictors.support import COUNTED, calls
from tests.scoring.support import nss
from tests.support import save_image, write_plugin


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
    assert not set(first.thumbnails[-6:]) & set(second.thumbnails[-6:])


def test_thumbnails_are_added_to_cached_scores_and_then_cached_too(study):
    def model(image):
        calls.append(1)
        return image[..., 0]

    calls, model.cache_key = [], "the same"
    for gallery, total in ((False, 6), (True, 12), (False, 12), (True, 12)):
        result = sb.evaluate(model, study.folder, ["nss"], gallery=gallery)
        assert len(calls) <= total
    assert (
        result.thumbnails
        == sb.evaluate(model, "study", ["nss"], gallery=True, cache=False).thumbnails
    )


def test_changed_data_is_scored_again(study):
    def nss():
        return sb.evaluate(
            f"{write_plugin(COUNTED)}:model", study.folder, ["nss"], reuse=True
        ).scores.nss

    before = nss()
    path = study.folder / "images" / "007.png"
    save_image(path, 255 - np.asarray(Image.open(path)))
    assert nss()[0] == pytest.approx(-before[0])
    study.write_table(
        [
            (image, subject, 1, 1.5) if image == "f" else (image, subject, x, y)
            for image, subject, x, y in study.rows
        ]
    )
    assert nss()[5] < 0 < before[5]
    assert calls() == 7
