"""Datasets that are built in Python, and their maps."""

import numpy as np
import pytest
from scipy import ndimage

import saliency_bench as sb


def test_a_study_is_built_in_python(study):
    images = [sb.Stimulus.from_file(id, study.folder / "images" / f"{id}.png") for id in study.maps]
    points = {id: sb.Fixations(*np.transpose(study.points(id))) for id in study.maps}
    built = sb.Dataset("mine", images, points, sigma=4)
    assert sb.evaluate("gaussian", built).values == sb.evaluate("gaussian", study.folder).values
    counts = np.zeros((64, 96))
    counts[points["d"].y.astype(int), points["d"].x.astype(int)] = 1
    expected = ndimage.gaussian_filter(counts, 4, mode="constant")
    np.testing.assert_allclose(sb.human_density(built, "d"), expected / expected.sum(), atol=1e-7)


@pytest.mark.parametrize("source", ["human-all", "gaussian", "folder"])
def test_a_datasets_maps_score_as_their_source_does(bench, study, source):
    model = study.maps_folder if source == "folder" else source
    bench("predict", "-m", model, "-d", study.folder, "--out", "out", "--format", "npy")
    first, second = (sb.evaluate(one, study.folder, ["nss"]).scores.nss for one in ("out", model))
    np.testing.assert_allclose(first, second, atol=1e-5)
