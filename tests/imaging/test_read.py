"""Reading images from files and arrays."""

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from saliency_bench.imaging.picture import Picture
from tests.support import save_image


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
