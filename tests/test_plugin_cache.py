"""A plug-in's cached predictions never outlive, or stand in for, what they came from."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import write_plugin

# Observers look at the bright spot, so the sign of the weight is the sign of NSS.
SCALED = "\ndef model(image):\n    return image.mean(axis=2) * weight()\n"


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


def test_a_newer_checkpoint_is_noticed(study):
    model = experiment("a", "import glob\nweight = lambda: np.load(max(glob.glob('a/*.npy')))", 1)
    assert sign(model, study) == [1]
    np.save("a/x.npy", -1)
    assert sign(model, study) == [-1]


def test_weights_that_compiled_code_opens_are_noticed_whatever_their_suffix(study):
    from safetensors.numpy import save_file

    source = "from safetensors.numpy import load_file\nweight = lambda: load_file('n.pth')['w']"
    model = experiment("a", source, 1)
    for weight in (1, -1):
        save_file({"w": np.array([weight])}, "n.pth")
        assert sign(model, study) == [weight]


LEARNER = """
import saliency_bench as sb

class Learner(sb.TrainableModel):
    def fit(self, examples, runtime):
        import utils
        with open("fits.log", "a") as log:
            log.write("x")
        return {"weight": np.array(utils.WEIGHT + 0.0 * examples[0].picture().pixels.sum())}

    def predict(self, image):
        return image.mean(axis=2) * self.fitted().arrays()["weight"]
"""


def test_folds_are_fitted_again_only_when_the_training_code_changes(study):
    for weight in (1, 1, -1):
        experiment("a", LEARNER, weight)
        assert sign("a/m.py:Learner", study, folds=2) == [weight]
    assert len(Path("fits.log").read_text()) == 4


def test_a_fit_moves_with_its_code_or_without_it(study):
    experiment("a", LEARNER, 1)
    sb.fit("a/m.py:Learner", study.folder, "a/fit")
    shutil.copytree("a/fit", "alone")
    assert sign("alone", study, allow_overlap=True) == [1]
    Path("a").rename("b")
    assert sign("b/fit", study, allow_overlap=True) == [1]


def test_paths_in_a_parameter_file_are_relative_to_it(study):
    experiment("a", "def scaled(image, file): return image[..., 0] * np.load(file)", -1)
    Path("a/p.toml").write_text('model = "m.py:scaled"\n[parameters]\nfile = "w.npy"')
    assert sign("a/p.toml", study) == [-1]


def test_two_classes_in_memory_get_their_own_folds(study):
    class Plus(sb.TrainableModel):
        def fit(self, examples, runtime):
            return {"weight": np.array(1)}

        def predict(self, image):
            return image.mean(axis=2) * self.fitted().arrays()["weight"]

    class Minus(Plus):
        def fit(self, examples, runtime):
            return {"weight": np.array(-1)}

    assert sign([Plus, Minus], study, folds=2) == [1, -1]
