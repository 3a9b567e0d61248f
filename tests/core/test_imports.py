"""Importing users' code and the modules beside it."""

import sys
from pathlib import Path

import pytest

import saliency_bench as sb
from tests.predictors.support import experiment, sign
from tests.support import write_plugin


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
