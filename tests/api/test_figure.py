"""The figures that show a map on its image."""

import numpy as np
from PIL import Image

from tests.support import save_image


def test_an_overlay_leaves_a_white_page_white(bench, study):
    save_image(study.folder / "images" / "d.png", np.full((64, 96, 3), 255, np.uint8))
    options = "--opacity", 1, "--colormap", "Blues"
    bench("predict", "-m", study.maps_folder, "-d", study.folder, "--out", "out", *options)
    overlay = np.asarray(Image.open("out/overlays/d.jpg"))
    assert overlay[study.maps["d"] == 0].mean() > 254
    np.testing.assert_allclose(overlay[study.maps["d"] == 255].mean(axis=0), (8, 48, 107), atol=12)
    legend = np.asarray(Image.open("out/overlays/legend.png"))
    np.testing.assert_allclose(legend[60, 619], (8, 48, 107), atol=2)
