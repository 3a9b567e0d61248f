"""eDN, against its authors' weights and maps."""

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from saliency_bench.imaging.read import read_map
from saliency_bench.models.builtin import edn
from tests.models.builtin.support import load
from tests.support import correlation, shared


def test_edn_2014_gives_the_authors_maps():
    model, images = (
        load("edn-2014"),
        shared("data/partial/toronto/eyetrackingdata/fixdens/Original Image Set"),
    )
    agreement = [
        correlation(model.predict(images / path.name), read_map(path))
        for path in shared("reference/models/edn").iterdir()
    ]
    assert len(agreement) == 13
    assert min(agreement) >= 0.999


def test_edn_2014_downloads_checked_weights(server, monkeypatch):
    folder, image = shared("reference/models/edn-weights"), np.eye(40, dtype=np.uint8) * 255
    monkeypatch.setattr(edn, "RELEASE_URL", server.url)
    server.files = {f"/{path.name}": b"1\n" + path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(sb.BenchError, match=r"checksum.*--set weights=DIR"):
        sb.load_model("edn-2014", center=False).predict(image)
    server.files = {f"/{path.name}": path.read_bytes() for path in folder.iterdir()}
    downloaded = sb.load_model("edn-2014", center=False).predict(image)
    np.testing.assert_array_equal(downloaded, load("edn-2014", center=False).predict(image))


def test_edn_2014_knows_the_images_of_mit1003_without_a_copy_of_it(study):
    with Image.open(shared("data/mit1003/ALLSTIMULI/i2201034412.jpeg")) as image:
        image.reduce(2).save(study.folder / "images" / "d.png")
    # The study's fixations now fill one corner of that image, as percentages would.
    with (study.folder / "dataset.toml").open("a") as settings:
        settings.write('units = "pixels"\n')
    with pytest.raises(sb.BenchError, match=r"trained on 1 of these 6.*mit1003"):
        sb.evaluate("edn-2014", study.folder)


def test_edn_filters_have_the_published_values():
    from saliency_bench.models.builtin.edn.features import filter_bank

    np.testing.assert_allclose(
        filter_bank(32, 3, 3)[0, 0, 0], [-0.04803431, 0.34687187, 0.19696230], atol=1e-8
    )
    np.testing.assert_allclose(
        filter_bank(16, 7, 32)[0, 0, 0, :3], [-0.01071893, 0.03889549, 0.02006145], atol=1e-8
    )
