"""Finding the map file that belongs to each image."""

import numpy as np
import pytest

import saliency_bench as sb
from tests.maps.support import scores
from tests.support import encoded, make_study, save_image, write_files, zipped


@pytest.mark.parametrize(
    "pattern", ["{}-eDN.png", "pred_{}.png", "{}.jpg.png", "run1/maps/v2_{}_sal.png"]
)
@pytest.mark.parametrize("as_zip", [False, True])
def test_shared_affixes_folders_and_junk(study, tmp_path, pattern, as_zip):
    files = {f"top/{pattern.format(id)}": encoded(m, "PNG") for id, m in study.maps.items()}
    files |= dict.fromkeys(
        ["__MACOSX/top/._12.png", "top/._12.png", "top/Thumbs.db", "README.txt"], b"junk"
    )
    maps = (
        write_files(tmp_path, {"m.zip": zipped(files)}) / "m.zip"
        if as_zip
        else write_files(tmp_path / "m", files)
    )
    np.testing.assert_array_equal(scores(maps, study), scores(study.maps_folder, study))


def test_categories_keep_equal_file_names_apart(tmp_path):
    study = make_study(tmp_path / "s", ids=("a/1", "a/2", "b/1", "b/2"))
    flat = write_files(
        tmp_path / "flat",
        {f"{id.replace('/', '_')}.png": encoded(m, "PNG") for id, m in study.maps.items()},
    )
    result = sb.evaluate([study.maps_folder, flat], study.folder, ["nss"])
    expected = [sb.metrics.nss(m, study.points(id)) for id, m in study.maps.items()]
    assert list(result.scores.nss) == pytest.approx(expected * 2)
    assert list(result.by_category().loc["flat"].index) == ["a", "b"]


def test_two_sets_of_maps_in_one_folder_are_not_guessed_between(study, tmp_path):
    files = {
        f"{id}_{kind}.png": encoded(m, "PNG")
        for id, m in study.maps.items()
        for kind in ("pred", "gt")
    }
    with pytest.raises(sb.BenchError, match="several sets"):
        scores(write_files(tmp_path / "m", files), study)


def test_map_112_is_not_taken_for_image_12(study):
    (study.maps_folder / "12.png").unlink()
    with pytest.raises(sb.BenchError, match="image 12 is missing"):
        scores(study.maps_folder, study)


def test_stimuli_beside_their_maps_are_not_scored_in_their_place(study):
    expected = scores(study.maps_folder, study)
    for id, plane in study.maps.items():
        save_image(study.maps_folder / "overlays" / f"{id}.jpg", plane)
    np.testing.assert_array_equal(scores(study.maps_folder, study), expected)
    for id, plane in study.maps.items():
        save_image(study.maps_folder / f"{id}_map.png", plane)
    with pytest.raises(sb.BenchError, match="several sets"):
        scores(study.maps_folder, study)
