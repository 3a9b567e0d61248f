"""Histogram matching."""

import shutil

from scipy import ndimage

import saliency_bench as sb
from tests.support import blob, make_study


def test_matching_gives_each_map_the_histogram_of_the_other_images_densities(tmp_path):
    """All densities are one blob in different places, so matching undoes any rising distortion."""
    study = make_study(tmp_path / "s", ids="abc", shape=(128, 192))
    study.table.unlink()
    shutil.copytree(study.maps_folder, study.folder / "densities")

    def distorted(image):
        brightest = ndimage.center_of_mass(image[..., 0] > 150)
        return blob((128, 192), *brightest, 40)

    plain, matched = (
        sb.evaluate(distorted, study.folder, ["sim", "emd", "cc"], match_histogram=on).summary()
        for on in (False, True)
    )
    assert list(matched.index) == ["distorted [matched]"]
    assert plain.sim.item() < 0.3 < 0.93 < matched.sim.item()
    assert matched.emd.item() < plain.emd.item() / 5
    assert matched.cc.item() == plain.cc.item()
    cached = [
        sb.evaluate("fes", "s", ["sim"], match_histogram=on).scores.sim[0] for on in (False, True)
    ]
    assert cached[0] != cached[1]
