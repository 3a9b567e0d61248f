"""Resizing, against Pillow and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from saliency_bench.imaging.resize import resize, resize_matrix, resize_rgb, same_aspect
from saliency_bench.models.builtin.edn.resampling import spline_resample


@pytest.mark.parametrize("shape", [(20, 31), (150, 171)])
@pytest.mark.parametrize(
    ("kernel", "pillows"), [("bicubic", Image.BICUBIC), ("bilinear", Image.BILINEAR)]
)
def test_resize_equals_pillow_away_from_the_border(shape, kernel, pillows):
    plane = np.random.RandomState(0).rand(64, 80).astype(np.float32)
    expected = np.asarray(Image.fromarray(plane).resize(shape[::-1], pillows))
    np.testing.assert_allclose(
        resize(plane, shape, kernel)[5:-5, 5:-5], expected[5:-5, 5:-5], atol=1e-5
    )


@given(st.integers(3, 40), st.integers(2, 90))
def test_spline_resampling_equals_scipy(length, size):
    plane = np.random.RandomState(0).rand(length, 7)
    grid = np.meshgrid(np.linspace(0, length - 1, size), np.linspace(0, 6, 11), indexing="ij")
    expected = ndimage.map_coordinates(plane, grid, order=3, mode="mirror")
    np.testing.assert_allclose(spline_resample(plane, (size, 11)), expected, atol=1e-5)


def test_aspect_ratios_allow_for_rounding_only():
    assert all(
        same_aspect(shape, (600, 800)) for shape in [(18, 25), (19, 25), (75, 100), (1200, 1600)]
    )
    assert not any(
        same_aspect(shape, (600, 800)) for shape in [(224, 224), (800, 600), (360, 640), (590, 800)]
    )
    assert not same_aspect((1023, 1024), (1024, 1023))


@pytest.mark.parametrize("shape", [(37, 53), (11, 90), (80, 20)])
def test_a_photograph_is_resized_alike_from_bytes_and_by_matrices(shape):
    pixels = np.random.RandomState(0).randint(0, 256, (37, 53, 3), np.uint8)
    planes = np.moveaxis(pixels, -1, 0) / 255
    down, across = resize_matrix(37, shape[0], "bicubic"), resize_matrix(53, shape[1], "bicubic")
    for ours in (resize_rgb(pixels, shape), down @ planes @ across.T):
        np.testing.assert_allclose(ours, resize(planes, shape), atol=1e-5)
