"""The ground truth that comes from the dataset's other images."""

import numpy as np
import pytest
from scipy import ndimage

import saliency_bench as sb
from saliency_bench.metrics.kernel_density import CenterBiasBaseline
from tests.scoring.support import normalised
from tests.support import make_study


def test_a_pool_larger_than_the_image_is_merged_exactly(tmp_path):
    study = make_study(tmp_path / "s", ids=[f"i{n}" for n in range(12)], shape=(8, 12))
    others = [(x, y) for image, _, x, y in study.rows if image != "i0"]
    expected = sb.metrics.sauc(study.maps["i0"], study.points("i0"), others, protocol="tuebingen")
    for model in (study.maps_folder, lambda image: study.maps["i0"] / 7):
        assert sb.evaluate(model, study.folder, ["sauc"], protocol="tuebingen").scores.sauc[
            0
        ] == pytest.approx(expected)


def test_the_baseline_is_a_density_of_the_other_images_alone():
    stream = np.random.RandomState(0)
    images = {n: (sb.Fixations(*stream.randint(0, 256, (2, 30))), (256, 256)) for n in "abc"}
    counts = np.zeros((256, 256))
    for name in "bc":
        np.add.at(counts, (images[name][0].y.astype(int), images[name][0].x.astype(int)), 1)
    expected = 0.9 * normalised(ndimage.gaussian_filter(counts, 0.1 * 256)) + 0.1 / 256**2
    own = images["a"][0].pixels((256, 256))
    np.testing.assert_allclose(
        CenterBiasBaseline(images, (0.1, 0.1)).at_fixations("a"), expected.ravel()[own]
    )
