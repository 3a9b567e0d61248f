import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import saliency_bench as sb
from saliency_bench.imaging.blur import blur, blur_at_points, blur_points
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import resize, resize_matrix, resize_rgb, same_aspect
from saliency_bench.imaging.write import encode_map, overlay
from saliency_bench.models.builtin.edn.resampling import spline_resample
from tests.support import save_image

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


@pytest.mark.parametrize("form", ["L", "LA", "RGBA", "CMYK", "P", "16-bit"])
def test_stimuli_of_any_mode_give_the_same_pixels(tmp_path, form):
    grey = np.random.RandomState(0).randint(0, 256, (9, 12), np.uint8)
    image = (
        Image.fromarray(grey.astype(np.uint16) * 257)
        if form == "16-bit"
        else Image.fromarray(grey).convert(form)
    )
    path = save_image(tmp_path / ("a.tif" if form == "CMYK" else "a.png"), image)
    np.testing.assert_array_equal(Picture(path).pixels, np.dstack([grey] * 3))


def test_arrays_of_any_layout_give_the_same_pixels():
    pixels = np.random.RandomState(0).randint(0, 256, (9, 12, 3), np.uint8)
    for form in (pixels / 255, pixels.astype(float), pixels.transpose(2, 0, 1), pixels.astype(int)):
        np.testing.assert_array_equal(Picture(form).pixels, pixels)
    with pytest.raises(sb.BenchError, match="from 0 to 1 or from 0 to 255"):
        Picture(pixels / 64 - 2)


@pytest.mark.filterwarnings("ignore:Image size")
def test_an_image_over_the_limit_is_refused(tmp_path):
    path = save_image(tmp_path / "huge.png", Image.new("1", (10_100, 10_000)))
    with pytest.raises(sb.BenchError, match=r"huge.png.*100 megapixels"):
        Picture(path)


@pytest.mark.parametrize("count", [30, 900])
def test_the_blur_at_points_across_several_tiles(count):
    shape, stream = (150, 370), np.random.RandomState(count)
    y, x = (stream.randint(side, size=count) for side in shape)
    counts = np.zeros(shape)
    np.add.at(counts, (y, x), 1)
    expected, points = ndimage.gaussian_filter(counts, 7, mode="reflect"), sb.Fixations(x, y)
    np.testing.assert_allclose(blur_points(points, shape, 7, mirror=True), expected, atol=1e-14)
    np.testing.assert_allclose(blur_at_points(points, shape, 7), expected[y, x], atol=1e-14)


@pytest.mark.parametrize("shape", [(37, 53), (11, 90), (80, 20)])
def test_a_photograph_is_resized_alike_from_bytes_and_by_matrices(shape):
    pixels = np.random.RandomState(0).randint(0, 256, (37, 53, 3), np.uint8)
    planes = np.moveaxis(pixels, -1, 0) / 255
    down, across = resize_matrix(37, shape[0], "bicubic"), resize_matrix(53, shape[1], "bicubic")
    for ours in (resize_rgb(pixels, shape), down @ planes @ across.T):
        np.testing.assert_allclose(ours, resize(planes, shape), atol=1e-5)


def test_files_of_a_large_map_take_little_more_memory_than_the_map():
    plane, pixels = (
        np.random.RandomState(0).rand(1500, 2000).astype("f4"),
        np.zeros((1500, 2000, 3), "u1"),
    )
    overlay(pixels[:2], plane[:2])  # Imports.
    tracemalloc.start()
    overlay(pixels, plane), encode_map(plane, "jpg")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * plane.nbytes
