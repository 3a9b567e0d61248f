"""Identities across options. Each is tested on all kinds of row at once.

The rows come from the package's own lists of outputs and human rows, so a new kind is covered.
"""

from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy import special

import saliency_bench as sb
from saliency_bench.metrics.protocol import PROTOCOLS
from saliency_bench.models.base import Output
from saliency_bench.registry.models import HUMAN_ROWS
from saliency_bench.scoring import plan
from saliency_bench.scoring.rows import converted
from saliency_bench.scoring.rows.kinds import ROW_KINDS, make_row
from tests.maps.support import saved
from tests.scoring.scanpath_support import WithDurations
from tests.support import make_study

VARIANTS = [{}, {"sigma": 7, "convert": True, "match_histogram": True, "folds": 2}]
WAYS = [{"protocol": name, **variant} for name in PROTOCOLS for variant in VARIANTS]
EVERY_WAY = pytest.mark.parametrize("options", WAYS, ids=str)
REFUSED = {
    "map": {"scanpath model", "winner-take-all", "other-image"},
    "next fixation": {"human-ceiling", "other-image"},
    "scanpath": {"map", "files", "human-rest", "human-all", "human-ceiling"},
}


@pytest.fixture(autouse=True)
def _quick_conversion(monkeypatch):
    monkeypatch.setattr(converted, "_BLURS", (0.02,))
    monkeypatch.setattr(converted, "_FOLDS", 2)


def model_with(output):
    def predict(image):
        logs = special.log_softmax(image.mean(axis=2) / 60)
        return logs if output == "log-density" else np.exp(logs)

    predict.output = output
    return predict


@pytest.fixture
def study(tmp_path):
    """Two groups of two observers. The group young did not see the last image."""
    study = make_study(tmp_path / "study", ids="abcd", shape=(32, 64))
    table = pd.read_csv(study.table)
    table["group"] = np.where(table.subject < "s2", "young", "old")
    table["duration"] = np.random.default_rng(0).integers(100, 400, len(table))
    table.query("image != 'd' or group == 'old'").to_csv(study.table, index=False)
    return study


def evaluate(study, protocol="mit", **options):
    models = {output: model_with(output) for output in get_args(Output)}
    models |= {"files": study.maps_folder, "fitted": "center-bias"}
    models |= {name: name for name in HUMAN_ROWS}
    models |= {"scanpath model": WithDurations(), "winner-take-all": "winner-take-all"}
    models = {
        label: models[label] for label in models if label not in REFUSED[PROTOCOLS[protocol].task]
    }
    if PROTOCOLS[protocol].needs_order:
        options |= {"match_histogram": False, "parameters": {"map": "gaussian"}}
    if PROTOCOLS[protocol].task == "scanpath":
        options |= {"scanpaths": 2, "length": 3}
    return sb.evaluate(models, study.folder, protocol=protocol, **options)


def assert_same_scores(first, second):
    first, second = (table.set_index(["model", "image"]).sort_index() for table in (first, second))
    metrics = first.columns.drop(["dataset", "category"])
    pd.testing.assert_frame_equal(first[metrics], second[metrics], rtol=0, atol=1e-9)


def test_these_tests_reach_every_kind_of_row(study, monkeypatch):
    rows = []
    monkeypatch.setattr(plan, "make_row", lambda *given: rows.append(make_row(*given)) or rows[-1])
    for protocol in PROTOCOLS:
        evaluate(study, protocol=protocol, limit=1, **VARIANTS[-1])
        evaluate(study, protocol=protocol, limit=1)
    assert {type(row) for row in rows} == set(ROW_KINDS)


@EVERY_WAY
def test_by_group_equals_a_run_on_each_group(study, options):
    weight = "duration" if options["protocol"] == "tuebingen" else None
    options = {**options, "weight": weight, "cache": False}
    whole = evaluate(study, by="group", **options)
    for group, rows in whole.table("by-group").groupby("group"):
        assert_same_scores(evaluate(study, group=group, **options).scores, rows)
    assert whole.values == evaluate(study, **options).values


@pytest.mark.parametrize("options", [{}, {"protocol": "tuebingen", **VARIANTS[-1]}], ids=str)
def test_each_level_of_a_curve_equals_a_run_on_its_fixations(study, options):
    table = pd.read_csv(study.table)
    table["onset"] = 250 * table.groupby(["image", "subject"]).cumcount()
    table.to_csv(study.table, index=False)
    options = {**options, "cache": False, "fixations": "1:2"}
    whole = evaluate(study, by=["index", "time"], bin=400, **options)
    runs = {"by-index": {"fixations": "2:2"}, "by-time": {"time": "0:400"}}
    for (name, choice), level in zip(runs.items(), ["index == 2", "time == 0"], strict=True):
        run = evaluate(study, **options | choice).scores.query("model != 'human-ceiling'")
        assert_same_scores(run, whole.table(name).query(level))


@EVERY_WAY
def test_a_limit_and_the_cache_change_no_score(study, options):
    first_two = evaluate(study, limit=2, **options).scores
    assert_same_scores(first_two, evaluate(study, **options).scores.query("image < 'c'"))


@pytest.mark.parametrize(
    "options", [way for way in WAYS if not PROTOCOLS[way["protocol"]].needs_order], ids=str
)
@pytest.mark.parametrize("activation", [None, "sigmoid", "softmax"])
def test_a_live_model_scores_as_its_files_do(study, options, activation):
    def raw(image):
        return image[::2, ::2].mean(axis=2) / 60 - (2 if activation else 0)

    options = {key: value for key, value in options.items() if key != "folds"}
    models = {"live": raw, "files": Path(saved(raw, study))}
    for kind in [None, "map", "density"] + ([] if activation else ["log-density"]):
        result = sb.evaluate(models, study.folder, kind=kind, activation=activation, **options)
        live, files = result.values.values()
        assert live == files
