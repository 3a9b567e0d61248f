"""A model's cached predictions never outlive, or stand in for, what they came from."""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.models.base import Traits
from tests.predictors.support import COUNTED, calls, experiment, sign
from tests.scoring.support import nss
from tests.support import make_study, write_plugin

WEIGHTS = {
    "a file in a folder": "np.load(max(glob.glob('a/*.npy')))",
    "an environment variable": "float(os.environ['SIGN'])",
    "a helper": "__import__('utils').WEIGHT",
}


DECLARED = """
from pathlib import Path
import saliency_bench as sb

class Declared(sb.Model):
    folder: Path = Path("weights")

    def cache_key(self):
        return [self.folder]

    def predict(self, image):
        with open("calls.log", "a") as log:
            log.write("x")
        return 300 + image.mean(axis=2) * np.load(self.folder / "deep" / "w.npy")
"""


class Sensitive(sb.Model):
    """Turns its map over unless it runs on the CPU, in float32, with weights of 1."""

    uses_torch = True
    traits = Traits(uses_precision=True)

    def cache_key(self):
        return "the same"

    def weight_hashes(self):
        return {"weights": os.environ.get("WEIGHTS", "1")}

    def load(self, runtime):
        usual = (runtime.device, runtime.precision, *self.weight_hashes().values())
        return lambda image: image[..., 0] if usual == ("cpu", "float32", "1") else ~image[..., 0]


def test_with_reuse_nothing_is_predicted_again(bench, study):
    run = "run", "-m", f"{write_plugin(COUNTED)}:model", "-d", study.folder, "--reuse"
    first = bench(*run, "--metric", "nss", "--out", "out").out
    assert bench(*run, "--metric", "nss").out == first
    bench(*run, "-m", "gaussian")
    bench(*run, "--protocol", "tuebingen")
    assert calls() == 6
    assert bench(*run, "--metric", "nss", "--set", "power=3").out != first
    assert calls() == 12


def test_functions_are_never_confused_with_each_other(study):
    models = [lambda image, sign=sign: 300 + sign * image.mean(axis=2) for sign in (1, -1)]
    first, second = (sb.evaluate(model, study.folder, ["nss"]).scores.nss for model in models)
    np.testing.assert_allclose(first, -second)


@pytest.mark.parametrize("kind", WEIGHTS)
def test_users_code_is_run_afresh_unless_reused(study, monkeypatch, kind):
    for weight, reuse, expected in ((1, False, 1), (-1, True, 1), (-1, False, -1), (1, True, -1)):
        model = experiment("a", f"import glob, os\nweight = lambda: {WEIGHTS[kind]}", weight)
        monkeypatch.setenv("SIGN", str(weight))
        assert sign(model, study, reuse=reuse) == [expected]


def test_reuse_never_mixes_two_runs(study):
    source = "weight = lambda: np.load('a/w.npy')"
    assert sign(experiment("a", source, 1), study) == [1]
    model = experiment("a", source, -1)
    assert sign(model, study, limit=2) == [-1]
    assert (sb.evaluate(model, study.folder, ["nss"], reuse=True).scores.nss < 0).all()


def test_reuse_does_not_survive_an_edit_or_another_working_folder(study, monkeypatch):
    assert sign(experiment("a", "weight = lambda: 1", 1), study) == [1]
    assert sign(experiment("a", "weight = lambda: -1", 1), study, reuse=True) == [-1]
    model = Path(experiment("a", "weight = lambda: np.load('w.npy')", 1)).absolute()
    experiment("b", "", -1)
    for folder, expected in (("a", 1), ("../b", -1)):
        monkeypatch.chdir(folder)
        assert sign(str(model), study, reuse=True) == [expected]


def test_two_loads_of_one_file_in_one_run_are_kept_apart(study):
    source = "W = np.load('a/w.npy')\nweight = lambda: W"
    models = [sb.load_model(experiment("a", source, weight)) for weight in (1, -1)]
    assert sign(models, study) == [1, -1]


def test_a_declared_key_is_cached_until_its_files_change(bench, study):
    command = "run", "-m", f"{write_plugin(DECLARED)}:Declared", "-d", "study", "--out", "out"
    Path("weights/deep").mkdir(parents=True)
    for weight, cached, call_count in ((1, 0, 6), (1, 6, 6), (-1, 0, 12)):
        np.save("weights/deep/w.npy", weight)
        assert f"From the cache: Declared {cached} of 6 images." in bench(*command).err
        assert np.sign(sb.Result.load("out").means()["Declared"]["nss"]) == weight
        assert len(Path("calls.log").read_text()) == call_count
    assert "6 of 6 images (6 scored anew)" in bench(*command, "--protocol", "tuebingen").err


@pytest.mark.parametrize("wrap", [np.array, lambda values: SimpleNamespace(values=values)])
def test_a_large_or_opaque_parameter_is_never_mistaken_for_another(study, wrap):
    def model(image, table=None):
        return 300 + image.mean(axis=2) * getattr(table, "values", table)[5000]

    model.cache_key = "1"
    for weight in (1, -1):
        values = np.r_[np.ones(5000), weight, np.ones(5000)]
        assert sign(model, study, parameters={"table": wrap(values)}) == [weight]


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("form", ["map", "declared density", "log density", "converted"])
def test_within_one_run_nothing_is_predicted_twice(tmp_path, form, cache):
    study, calls = make_study(tmp_path / "s", ids="abcdefghi"), []

    def model(image):
        calls.append(1)
        plane = image.mean(axis=2) + 1
        return np.log(plane / plane.sum()) if form == "log density" else plane

    model.output = "density" if form == "declared density" else None
    result = sb.evaluate(model, study.folder, convert=form == "converted", cache=cache, out="out")
    assert (len(calls), len(result.thumbnails)) == (9, 3 * 9)
    assert not list(Path("cache").glob("scratch*"))


@pytest.mark.parametrize("change", [{"device": "cuda"}, {"precision": "bfloat16"}, {}])
def test_device_precision_and_weights(study, monkeypatch, change):
    usual = {"device": "cpu", "precision": "float32"}
    before = nss(Sensitive, "study", **usual)
    monkeypatch.setenv("WEIGHTS", "1" if change else "2")
    np.testing.assert_allclose(nss(Sensitive, "study", **usual | change), -before)


def test_a_render_parameter_reuses_the_response_but_not_the_scores(bench, study):
    command = "run", "-m", "center-bias", "-d", "study", "--metric", "nss"
    before, after = bench(*command), bench(*command, "--set", "bandwidth=0.2")
    assert before.out != after.out
    assert "6 of 6 images (6 scored anew)" in after.err
