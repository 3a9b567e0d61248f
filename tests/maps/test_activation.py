"""The activation that turns a raw output into values, and the kind of those values."""

from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import special

import saliency_bench as sb
from tests.maps.support import saved, scores
from tests.support import DATA, shared, write_plugin

CASE = DATA / "cases" / "onnx-logits-before-sigmoid"
RIGHT = pytest.approx({"nss": 3.6671, "cc": 0.7814, "kl": 0.7102}, abs=1e-4)
FUNCTIONS = {"sigmoid": special.expit, "softmax": special.softmax}


def logits(image):
    return image.mean(axis=2) / 30 - 4


def declaring(function, **attributes):
    model = lambda image: function(image)  # noqa: E731
    vars(model).update(attributes)
    return model


def test_an_export_that_ends_before_its_sigmoid():
    def run(model=CASE / "model.onnx", **options):
        return sb.evaluate({"net": model}, CASE / "study", ["nss", "cc", "kl"], **options)

    assert "pass --activation" in str(run())
    Path("net.toml").write_text(f"model = '{CASE / 'model.onnx'}'\nactivation = 'sigmoid'\n")
    for result in (
        run(activation="sigmoid"),
        run(parameters={"net.activation": "sigmoid"}),
        run(sb.load_model(CASE / "model.onnx", activation="sigmoid")),
        run("net.toml"),
    ):
        assert result.means()["net"] == RIGHT
        assert result.record["models"][0]["activation"] == "sigmoid"


@pytest.mark.parametrize("output", [None, "map", "density"])
@pytest.mark.parametrize("activation", FUNCTIONS)
def test_an_activation_scores_like_a_model_that_applies_it(study, activation, output):
    whole = declaring(lambda image: FUNCTIONS[activation](logits(image)), output=output)
    expected = scores(whole, study)
    declared = declaring(logits, activation=activation, output=output)
    np.testing.assert_allclose(scores(declared, study), expected, atol=1e-6)
    stated = scores(logits, study, activation=activation, kind=output)
    np.testing.assert_allclose(stated, expected, atol=1e-6)


def test_the_option_leaves_built_in_models_and_declared_activations_alone(study):
    others = {"gaussian": "gaussian", "own": declaring(logits, activation="softmax")}
    together = scores({"raw": logits, **others}, study, activation="sigmoid")
    np.testing.assert_array_equal(together[len(study.maps) :], scores(others, study))


def test_one_folder_among_several_has_its_own_activation(study):
    done = saved(lambda image: special.expit(logits(image)), study, "done")
    folders = [saved(logits, study, "raw"), done]
    raw, done = (
        sb.evaluate(folders, study.folder, parameters={"raw.activation": "sigmoid"})
        .means()
        .values()
    )
    assert raw == pytest.approx(done)
    notes = sb.evaluate(folders, study.folder, ["nss"], activation="sigmoid").notes()
    assert [note.partition(":")[0] for note in notes if "applied twice" in note] == ["done"]


def test_a_networks_own_setting_of_that_name_is_not_a_declaration(study):
    class Network(torch.nn.Module):
        def __init__(self, activation="sigmoid"):
            super().__init__()
            self.activation = activation

        def forward(self, images):
            return getattr(torch, self.activation)(8 * images.mean(1) - 4)

    expected = scores(lambda image: special.expit(8 * image.mean(axis=2) / 255 - 4), study)
    for model in (Network, Network()):
        np.testing.assert_allclose(scores(model, study), expected, atol=1e-4)
    scores(declaring(logits, activation="relu"), study)


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
def test_a_density_that_learned_from_blurred_maps(study, protocol):
    def run(output, **options):
        model = declaring(logits, activation="softmax", output=output)
        return scores(model, study, metrics=["cc", "kl", "sim"], protocol=protocol, **options)

    expected = {kind: run(kind) for kind in ("map", "density")}
    assert not np.allclose(*expected.values(), atol=0.01)
    default = expected["map" if protocol == "mit" else "density"]
    np.testing.assert_allclose(run("blurred-density"), default)
    for kind in expected:
        np.testing.assert_allclose(run("blurred-density", kind=kind), expected[kind])
    as_logs = declaring(logits, output="log-density")
    options = {"metrics": ["cc", "kl", "sim"], "protocol": protocol, "kind": "map"}
    np.testing.assert_allclose(scores(as_logs, study, **options), expected["map"])


def test_unisal_is_scored_on_its_output_under_mit():
    weights = {"weights": shared("reference/models/unisal-weights")}
    options = {"limit": 3, "data_dir": shared("data"), "metrics": ["cc", "kl", "sim"]}
    ours = sb.evaluate("unisal", "osie:test", parameters=weights, **options)
    authors = sb.evaluate(shared("reference/models/unisal"), "osie:test", **options)
    assert ours.means()["unisal"] == pytest.approx(authors.means()["unisal"], abs=5e-3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run -m gaussian --activation sigmoid", "has neither"),
        ("score study-maps --activation sigmoid", "whole numbers"),
        ("score study-maps --activation softmax --kind log-density", "no logarithms"),
        ("run -m plugin.py:misspelt", "Did you mean 'sigmoid'"),
        ("run -m plugin.py:Late", "set activation on the class"),
        ("run -m gaussian --set gaussian.kind=density", "declares its output as map"),
    ],
)
def test_contradictions_are_refused(bench, study, words, cause):
    write_plugin("""
        def misspelt(image):
            return image[..., 0] - 99.0
        misspelt.activation = "Sigmod"

        class Late:
            def __init__(self):
                self.activation = "sigmoid"
            __call__ = staticmethod(misspelt)
    """)
    assert cause in bench(*words.split(), "-d", study.folder, code=2).err
