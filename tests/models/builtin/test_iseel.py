"""iSEEL: its bank of regressors, leave-one-out, and the shipped weights."""

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.imaging.read import read_map
from saliency_bench.models.builtin.iseel import Iseel
from saliency_bench.models.builtin.iseel.int8 import Int8Pyramid
from saliency_bench.models.builtin.iseel.parameters import GRID
from saliency_bench.models.parts.pretrained import DINOV2_SMALL, VGG16
from tests.support import ROOT, correlation, needs_weights, shared

SMALL = {"scales": [[128, 192], [64, 96]]}


def test_leave_one_out_equals_a_bank_that_never_saw_the_image(study):
    needs_weights(VGG16)
    whole = sb.fit("iseel", study.folder, "all", parameters=SMALL)
    without = sb.fit("iseel", study.folder, "five", parameters=SMALL, limit=5)
    images = study.folder / "images"
    ours, theirs = (sb.load_model(bank, n=3) for bank in (whole, without))
    np.testing.assert_allclose(
        ours.predict(images / "f.png"), theirs.predict(images / "f.png"), atol=2e-3
    )
    assert np.abs(ours.predict(images / "e.png") - theirs.predict(images / "e.png")).max() > 0.02
    result = sb.evaluate(whole, study.folder, ["nss"])
    assert "leave-one-out" in str(result)
    assert result.scores.nss.mean() > 1.5


@pytest.mark.parametrize("variant", [{"layer": "conv5"}, {"backbone": DINOV2_SMALL}])
def test_other_features_learn_too(study, variant):
    needs_weights(VGG16, variant.get("backbone", VGG16))
    bank = sb.fit("iseel", study.folder, "bank", parameters=SMALL | variant)
    assert sb.evaluate(bank, study.folder, ["nss"]).scores.nss.mean() > 1.5


@pytest.mark.parametrize(
    ("parameters", "ratio"),
    [
        ({"n": 1}, (0.25 / 0.5) ** 2),
        ({"n": 2}, (0.125 / 1.0) ** 2),
        ({"n": 2, "clip": "unit"}, (0.25 / 1.0) ** 2),
        ({"n": 1, "retrieval": "farthest"}, 0),
    ],
)
def test_the_ensemble_by_hand(parameters, ratio):
    response = np.ones((3, *GRID), np.float16)
    response[1:, :, :12] = 0.5
    response[1, :, 12:], response[2, :, 12:] = 0.25, -0.125
    saliency = Iseel(alpha=2, sigma=0, **parameters).render(response, GRID)
    assert saliency[9, 20] / saliency[9, 3] == pytest.approx(ratio, abs=1e-6)


def test_tuning_runs_the_backbone_once_for_each_image(study, monkeypatch):
    needs_weights(VGG16)
    passes, features = [], Int8Pyramid.__call__
    monkeypatch.setattr(
        Int8Pyramid, "__call__", lambda *a, **k: passes.append(1) or features(*a, **k)
    )
    tuned = sb.tune("iseel", study.folder, parameters=SMALL, trials=6, holdout=3)
    assert len(passes) == 6
    assert sb.load_model(tuned.path).predict(np.zeros((40, 60, 3), np.uint8)).shape == (40, 60)


def test_the_shipped_bank_resembles_the_authors_demonstration():
    needs_weights(VGG16)
    image = shared("reference/models/iseel/i05june05_static_street_boston_p1010764.jpg")
    theirs = read_map(image.with_name(f"{image.stem}-map.jpg"))
    ours, prior = (
        correlation(sb.load_model(m).predict(image), theirs) for m in ("iseel", "center-bias")
    )
    assert ours > max(0.8, prior + 0.1)


def test_the_cat2000_parameters_on_another_bank_are_marked():
    needs_weights(VGG16)
    result = sb.evaluate(ROOT / "models" / "iseel-cat2000.toml", "demo", ["nss"], limit=1)
    assert list(result.values) == ["iseel-cat2000 [fitted on osie]"]
