"""UNISAL, against its authors' weights and maps."""

from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.imaging.read import read_map
from saliency_bench.models.builtin import unisal
from tests.models.builtin.support import load
from tests.support import correlation, shared, write_files


@pytest.mark.parametrize("name", ["unisal", "unisal-mit1003"])
def test_unisal_gives_the_authors_maps(name):
    model = load(name)
    for image in ("1501", "1502", "1503"):
        ours = model.predict(shared(f"data/osie/data/stimuli/{image}.jpg"))
        theirs = read_map(shared(f"reference/models/{name}/{image}.png"))
        assert correlation(ours, theirs) >= 0.9999
        np.testing.assert_allclose(ours / ours.max(), theirs / theirs.max(), atol=1e-3)


def test_unisal_opens_only_the_authors_file(server, monkeypatch):
    monkeypatch.setattr(unisal, "RELEASE_URL", server.url)
    server.files = {"/weights_best.pth": b"a pickle"}
    for parameters in ({}, {"weights": write_files(Path("w"), {"weights_best.pth": b"a pickle"})}):
        with pytest.raises(sb.BenchError, match="where sha256:4a915741"):
            sb.load_model("unisal", **parameters).predict(np.eye(40))


def test_unisal_mit1003_is_not_scored_on_mit1003():
    with pytest.raises(sb.BenchError, match="trained on 2 of these 2"):
        sb.evaluate("unisal-mit1003", "mit1003", limit=2, data_dir=shared("data"))
