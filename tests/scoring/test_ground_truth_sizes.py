"""Ground-truth densities that are scaled copies of their images."""

import shutil

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from tests.support import DATA, save_image

CASE = DATA / "cases" / "densities-other-size"


def test_maps_are_resized_to_the_densities_as_in_the_mit_code():
    result = sb.evaluate(CASE / "maps", CASE / "study", ["cc", "kl"])
    assert result.means()["maps"] == pytest.approx({"cc": 0.8582, "kl": 0.6088}, abs=1e-4)
    assert "8 maps compared with the human density at its size" in str(result)


def test_a_map_of_the_densitys_size_is_not_resized_at_all():
    models = {"files": CASE / "study" / "densities", "humans": "human-all"}
    for means in sb.evaluate(models, CASE / "study", ["cc", "sim"]).means().values():
        assert means == pytest.approx({"cc": 1, "sim": 1}, abs=1e-9)


def test_fits_and_heat_maps_get_densities_of_the_images_size():
    assert sb.human_density(CASE / "study", "pic1").shape == (120, 160)
    fitted = sb.fit("center-bias", CASE / "study", "fit")
    assert np.isfinite(sb.evaluate(fitted, CASE / "study", ["cc"]).scores.cc).all()


def test_a_density_of_another_aspect_ratio_is_refused(tmp_path):
    study = shutil.copytree(CASE / "study", tmp_path / "study")
    path = study / "densities" / "pic3.png"
    save_image(path, Image.open(path).resize((129, 129)))
    with pytest.raises(sb.BenchError, match=r"pic3\.png: it is 129x129, another aspect ratio"):
        sb.evaluate(CASE / "maps", study, ["cc"])
