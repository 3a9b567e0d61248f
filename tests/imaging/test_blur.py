"""The Gaussian blur, against SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import saliency_bench as sb
from saliency_bench.imaging.blur import blur, blur_at_points, blur_points

sides = st.integers(1, 90)
SCIPY_MODES = {"zero": "constant", "mirror": "reflect", "replicate": "nearest"}


@given(sides, sides, st.floats(0.3, 30), st.sampled_from(list(SCIPY_MODES)))
def test_blur_equals_scipy(height, width, sigma, border):
    plane = np.random.RandomState(0).rand(height, width)
    expected = ndimage.gaussian_filter(plane, sigma, mode=SCIPY_MODES[border])
    np.testing.assert_allclose(blur(plane, sigma, border), expected, atol=1e-12)


@given(sides, sides, st.floats(0.3, 30), st.integers(1, 120), st.booleans())
def test_blurred_points_equal_scipy(height, width, sigma, count, mirror):
    x, y = np.random.RandomState(count).rand(2, count) * [[width], [height]]
    counts = np.zeros((height, width))
    np.add.at(counts, (y.astype(int), x.astype(int)), 1)
    expected = ndimage.gaussian_filter(counts, sigma, mode="reflect" if mirror else "constant")
    ours = blur_points(sb.Fixations(x, y), (height, width), sigma, mirror=mirror)
    np.testing.assert_allclose(ours, expected, atol=1e-12)


@pytest.mark.parametrize("count", [30, 900])
def test_the_blur_at_points_across_several_tiles(count):
    shape, stream = (150, 370), np.random.RandomState(count)
    y, x = (stream.randint(side, size=count) for side in shape)
    counts = np.zeros(shape)
    np.add.at(counts, (y, x), 1)
    expected, points = ndimage.gaussian_filter(counts, 7, mode="reflect"), sb.Fixations(x, y)
    np.testing.assert_allclose(blur_points(points, shape, 7, mirror=True), expected, atol=1e-14)
    np.testing.assert_allclose(blur_at_points(points, shape, 7), expected[y, x], atol=1e-14)
