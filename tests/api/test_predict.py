"""`bench predict` writes one map for each image and replaces only its own maps."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from tests.support import save_image


@pytest.mark.parametrize(("file_format", "mode"), [("png", "I;16"), ("jpg", "L"), ("npy", None)])
def test_predict_writes_a_map_for_each_image(bench, study, file_format, mode):
    single = save_image(Path("portrait.jpeg"), np.zeros((50, 30), np.uint8))
    bench(
        "predict",
        "-m",
        "gaussian",
        study.folder / "images",
        single,
        "--out",
        "out",
        "--format",
        file_format,
        "--overlay",
    )
    assert {path.stem for path in Path("out").glob(f"*.{file_format}")} == {*study.maps, "portrait"}
    path = Path(f"out/portrait.{file_format}")
    written = np.asarray(Image.open(path)) if mode else np.load(path)
    expected = sb.load_model("gaussian").predict(single)
    np.testing.assert_allclose(
        written / written.max(), expected / expected.max(), atol=0.01 if mode == "L" else 1e-4
    )
    assert mode is None or Image.open(path).mode == mode
    assert Image.open("out/overlays/portrait.jpg").size == (30, 50)


def test_predict_never_replaces_an_image_or_one_map_with_another(bench, study):
    images = study.folder / "images"
    before = (images / "d.png").read_bytes()
    assert (
        "would replace" in bench("predict", "-m", "gaussian", images, "--out", images, code=2).err
    )
    assert (images / "d.png").read_bytes() == before
    assert (
        "same file"
        in bench("predict", "-m", "gaussian", images, study.maps_folder, "--out", "out", code=2).err
    )


def test_predict_replaces_its_own_maps_but_no_other_image(bench):
    pixels = np.zeros((20, 30, 3), np.uint8)
    command = "predict", "-m", "gaussian", save_image(Path("p/a.jpg"), pixels), "--out", "p"
    bench(*command)
    bench(*command)
    before = save_image(Path("p/a.png"), pixels).read_bytes()
    assert "did not write" in bench(*command, code=2).err
    assert Path("p/a.png").read_bytes() == before


def test_predict_takes_one_model(bench):
    assert (
        "one --model"
        in bench("predict", "-m", "fes", "-m", "bms", "a.jpg", "--out", "o", code=2).err
    )
