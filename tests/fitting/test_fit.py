"""Fitting a model on several datasets."""

import json
from pathlib import Path

import pytest

import saliency_bench as sb
from tests.support import make_study


def test_a_joint_fit_names_its_datasets_and_guards_each(bench, two_studies):
    bench("fit", "-m", "edn", "-d", "one", "-d", "two", "--limit", 1, "--out", "fit")
    training = json.loads(Path("fit/model.json").read_text())["training"]
    assert (training["dataset"], len(training["file_hashes"])) == ("one + two", 2)
    for name in ("one", "two"):
        assert "trained on 1 of these 2" in bench("run", "-m", "fit", "-d", name, code=2).err


def test_datasets_that_clash_are_refused(two_studies):
    make_study(Path("elsewhere/one"), seed=2)
    with pytest.raises(sb.BenchError, match="Two datasets have one name"):
        sb.fit("center-bias", ["one", "elsewhere/one"], "fit")
    with pytest.raises(sb.BenchError, match="count twice"):
        sb.fit("center-bias", ["one", "./one"], "fit")
    with pytest.raises(sb.BenchError, match="at least one dataset"):
        sb.fit("center-bias", [], "fit")
