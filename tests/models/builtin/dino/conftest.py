"""One small fit of `dino-ensemble`, shared because it is slow to make."""

import os

import pytest

import saliency_bench as sb
from saliency_bench.models.parts.pretrained import CLIP_BASE, DINOV2_SMALL
from tests.support import SMALL_ENSEMBLE, make_study, needs_weights


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    """Two studies of six images, and a small fit to both."""
    needs_weights(DINOV2_SMALL, CLIP_BASE)
    folder = tmp_path_factory.mktemp("ensemble")
    studies = [make_study(folder / name, "abcdef", seed=n) for n, name in enumerate(["one", "two"])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SALIENCY_BENCH_CACHE", os.fspath(folder / "cache"))
        sb.fit(
            "dino-ensemble", [s.folder for s in studies], folder / "fit", parameters=SMALL_ENSEMBLE
        )
    return folder
