"""Fitting `dino-readout`."""

import numpy as np
import pytest
from PIL import Image
from scipy import special

import saliency_bench as sb
from saliency_bench.models.parts.pretrained import DINOV2_SMALL
from tests.support import needs_weights


def test_dino_readout_learns_and_is_repeatable(study):
    needs_weights(DINOV2_SMALL)
    small = {"patches": 54, "heads": 2, "epochs": 30}
    folders = [
        sb.fit("dino-readout", study.folder, f"j{n}", parameters=small, limit=5, jobs=n)
        for n in (1, 2)
    ]
    first, second = (
        sb.load_model(folder).predict(study.folder / "images" / "f.png") for folder in folders
    )
    np.testing.assert_array_equal(first, second)
    assert first.sum() == pytest.approx(1, abs=1e-5)
    assert sb.metrics.nss(first, study.points("f")) > 2


def test_dino_readout_continues_from_the_shipped_weights(bench, study):
    needs_weights(DINOV2_SMALL)
    settings = "--set", "start=shipped", "--set", "epochs=1"
    bench("fit", "-m", "dino-readout", "-d", study.folder, "--limit", 1, *settings, "--out", "mine")
    image = Image.open(study.folder / "images" / "f.png")
    mine, shipped = (sb.load_model(model) for model in ("mine", "dino-readout"))
    assert sb.metrics.cc(mine.predict(image), shipped.predict(image)) > 0.9
    assert {*mine.model.training().file_hashes} > {*shipped.model.training().file_hashes}
    bench(
        "predict",
        "-m",
        "mine",
        study.folder / "images" / "f.png",
        "--format",
        "npy",
        "--out",
        "maps",
    )
    assert special.logsumexp(np.load("maps/f.npy")) == pytest.approx(0, abs=1e-3)
