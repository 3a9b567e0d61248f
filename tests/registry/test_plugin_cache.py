"""A plug-in's cached predictions never outlive, or stand in for, what they came from."""

import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import make_study, write_plugin

# Observers look at the bright spot, so the sign of the weight is the sign of NSS.
SCALED = "\ndef model(image):\n    return 300 + image.mean(axis=2) * weight()\n"


def sign(model, study, **options):
    means = sb.evaluate(model, study.folder, ["nss"], **options).summary().nss
    assert means.abs().min() > 1
    return np.sign(means).tolist()


def experiment(folder, source, weight):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "utils.py").write_text(f"WEIGHT = {weight:+}")
    np.save(Path(folder, "w.npy"), weight)
    return write_plugin(source + SCALED, f"{folder}/m.py") + ":model"


def test_the_same_code_in_another_folder_has_its_own_weights(study):
    source = "from pathlib import Path\nweight = lambda: np.load(Path(__file__).parent / 'w.npy')"
    assert sign(experiment("a", source, 1), study) == [1]
    assert sign(experiment("b", source, -1), study) == [-1]


def test_the_same_code_run_from_another_folder_has_its_own_weights(study, monkeypatch):
    model = Path(experiment("a", "weight = lambda: np.load('w' + '.npy')", 1)).absolute()
    experiment("b", "", -1)
    for folder, expected in (("a", 1), ("../b", -1)):
        monkeypatch.chdir(folder)
        assert sign(str(model), study) == [expected]


@pytest.mark.parametrize(
    "source",
    [
        "import utils\nweight = lambda: utils.WEIGHT",
        "def weight():\n    import utils\n    return utils.WEIGHT",
    ],
    ids=["at the top", "in a function"],
)
def test_each_plug_in_gets_its_own_helper_as_it_is_now(study, source):
    models, path = [experiment("a", source, 1), experiment("b", source, -1)], list(sys.path)
    assert sign(models, study, jobs=2) == [1, -1]
    assert list(sb.evaluate(models, study.folder, ["nss"]).values) == ["a/m:model", "b/m:model"]
    experiment("a", source, -1)
    assert sign(models[0], study) == [-1]
    assert "utils" not in sys.modules
    assert sys.path == path


def test_a_notebooks_old_copy_of_a_helper_is_neither_used_nor_replaced(study, monkeypatch):
    source = "import utils\nweight = lambda: utils.WEIGHT"
    model = experiment("a", source, 1)
    monkeypatch.syspath_prepend("a")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    old = __import__("utils")
    experiment("a", source, -1)
    assert sign(model, study) == [-1]
    assert sys.modules.pop("utils") is old


def test_a_plug_in_may_load_another(study):
    inner = experiment("a", "import utils\nweight = lambda: utils.WEIGHT", -1)
    write_plugin(
        f"import saliency_bench as sb\nmodel = lambda i: sb.load_model('{inner}').predict(i)"
    )
    assert sign("plugin.py:model", study, jobs=2) == [-1]


WEIGHTS = {
    "a file in a folder": "np.load(max(glob.glob('a/*.npy')))",
    "an environment variable": "float(os.environ['SIGN'])",
    "a helper": "__import__('utils').WEIGHT",
}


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


def test_a_declared_key_is_cached_until_its_files_change(bench, study):
    command = "run", "-m", f"{write_plugin(DECLARED)}:Declared", "-d", "study", "--out", "out"
    Path("weights/deep").mkdir(parents=True)
    for weight, cached, calls in ((1, 0, 6), (1, 6, 6), (-1, 0, 12)):
        np.save("weights/deep/w.npy", weight)
        assert f"From the cache: Declared {cached} of 6 images." in bench(*command).err
        assert np.sign(sb.Result.load("out").means()["Declared"]["nss"]) == weight
        assert len(Path("calls.log").read_text()) == calls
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
    assert (len(calls), len(result.thumbnails)) == (9, 6)
    assert not list(Path("cache").glob("scratch*"))


LEARNER = """
import saliency_bench as sb

class Learner(sb.TrainableModel):
    def fit(self, examples, runtime):
        import utils
        with open("fits.log", "a") as log:
            log.write("x")
        return {"weight": np.array(utils.WEIGHT + 0.0 * examples[0].picture().pixels.sum())}

    def predict(self, image):
        return 300 + image.mean(axis=2) * self.fitted().arrays()["weight"]
"""


def test_folds_are_fitted_again_unless_reused(study):
    for weight, reuse in ((1, False), (1, True), (-1, False)):
        experiment("a", LEARNER, weight)
        assert sign("a/m.py:Learner", study, folds=2, reuse=reuse) == [weight]
    assert len(Path("fits.log").read_text()) == 4


def test_a_fit_moves_with_its_code_or_without_it(study):
    experiment("a", LEARNER, 1)
    sb.fit("a/m.py:Learner", study.folder, "a/fit")
    shutil.copytree("a/fit", "alone")
    assert sign("alone", study, allow_overlap=True) == [1]
    Path("a").rename("b")
    assert sign("b/fit", study, allow_overlap=True) == [1]


def test_paths_in_a_parameter_file_are_relative_to_it(study):
    experiment("a", "def scaled(image, file): return 300.0 + image[..., 0] * np.load(file)", -1)
    Path("a/p.toml").write_text('model = "m.py:scaled"\n[parameters]\nfile = "w.npy"')
    assert sign("a/p.toml", study) == [-1]


def test_two_classes_in_memory_get_their_own_folds(study):
    class Plus(sb.TrainableModel):
        def fit(self, examples, runtime):
            return {"weight": np.array(1)}

        def predict(self, image):
            return 300 + image.mean(axis=2) * self.fitted().arrays()["weight"]

    class Minus(Plus):
        def fit(self, examples, runtime):
            return {"weight": np.array(-1)}

    assert sign([Plus, Minus], study, folds=2) == [1, -1]
