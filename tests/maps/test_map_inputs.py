"""Folders of maps as people bring them."""

import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import saliency_bench as sb
from saliency_bench.core import archives
from tests.support import encoded, make_study, save_image, write_files, zipped


def scores(maps, study, **options):
    return sb.evaluate(Path(maps), study.folder, **options).scores.iloc[:, 4:].to_numpy()


def save_hdf5_mat(path, plane):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("map", data=plane.T * 1.0).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def shuffled_palette(path, plane):
    image = Image.fromarray(255 - plane).convert("P")
    image.putpalette([255 - level for level in range(256) for _ in range(3)])
    image.save(path)


WRITERS = {
    "16.png": lambda path, m: save_image(path, m.astype(np.uint16) * 257),
    "rgb16.png": lambda path, m: cv2.imwrite(str(path), np.dstack([m.astype(np.uint16) * 3] * 3)),
    "rgb.png": lambda path, m: save_image(path, Image.fromarray(m).convert("RGB")),
    "rgba.png": lambda path, m: save_image(path, Image.fromarray(m).convert("RGBA")),
    "alpha.png": lambda path, m: save_image(path, Image.fromarray(m).convert("LA")),
    "palette.png": shuffled_palette,
    "upper.PNG": save_image,
    "8.bmp": save_image,
    "8.tif": save_image,
    "rgb.tif": lambda path, m: save_image(path, Image.fromarray(m).convert("RGB")),
    "float.tiff": lambda path, m: save_image(path, m.astype(np.float32) / 256),
    "double.tif": lambda path, m: cv2.imwrite(str(path), m / 255),
    "tiny.npy": lambda path, m: np.save(path, m * 1e-8),
    "huge.npy": lambda path, m: np.save(path, m * 1e6),
    "first.npy": lambda path, m: np.save(path, m[None]),
    "last.npy": lambda path, m: np.save(path, m[..., None].astype(">f4")),
    "5.mat": lambda path, m: savemat(path, {"map": m * 1.0, "name": "x", "version": 3}),
    "73.mat": save_hdf5_mat,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_scores_the_same(study, tmp_path, kind):
    folder = tmp_path / "mes cartes é"
    folder.mkdir()
    for id, plane in study.maps.items():
        WRITERS[kind](folder / f"{id}{Path(kind).suffix}", plane)
    np.testing.assert_allclose(scores(folder, study), scores(study.maps_folder, study), atol=1e-9)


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


@pytest.mark.parametrize(
    ("protocol", "pillows"), [("mit", Image.BICUBIC), ("tuebingen", Image.BILINEAR)]
)
def test_stated_rules_are_applied_and_counted(bench, study, protocol, pillows):
    small = study.maps["12"][::4, ::4]
    save_image(study.maps_folder / "12.png", small)
    save_image(study.maps_folder / "d.png", np.full((32, 48), 77, np.uint8))
    (study.maps_folder / "e.png").unlink()
    density = study.maps["e"] + 1.0
    np.save(study.maps_folder / "e.npy", np.log(density / density.sum()))
    table = bench(
        "score", study.maps_folder, "-d", study.folder, "--protocol", protocol, "--out", "out"
    ).out

    counts = json.loads(Path("out/run.json").read_text())["models"][0]["maps"]
    assert (counts["resized"], counts["constant"], counts["log density"]) == (2, 1, 1)
    assert "2 maps resized" in table
    nss = sb.Result.load("out").scores.set_index("image").nss
    enlarged = np.asarray(Image.fromarray(small.astype(np.float32)).resize((96, 64), pillows))
    for id, plane in {"12": enlarged, "e": density}.items():
        assert nss[id] == pytest.approx(
            sb.metrics.nss(plane, study.points(id), protocol=protocol), abs=1e-3
        )
    assert nss["d"] == 0


def npy(values):
    content = io.BytesIO()
    np.save(content, values)
    return content.getvalue()


NOISE = np.random.RandomState(0).randint(0, 255, (64, 96, 4), np.uint8)
FAULTS = {
    "nan": ("d.npy", npy(np.where(NOISE[..., 0] == 5, np.nan, 1)), "NaN or infinite"),
    "inf": ("d.npy", npy(np.where(NOISE[..., 0] == 5, np.inf, 1)), "NaN or infinite"),
    "colour": ("d.png", encoded(NOISE[..., :3], "PNG"), "colour"),
    "overlay": ("d.png", encoded(NOISE[..., [0, 0, 0, 1]], "PNG"), "transparent"),
    "transposed": ("d.png", encoded(NOISE[..., 0].T, "PNG"), "transposed.*--stretch"),
    "square": ("d.png", encoded(NOISE[:, :64, 0], "PNG"), "aspect ratio.*--stretch"),
    "empty": ("d.png", b"", "empty"),
    "cut png": ("d.png", encoded(NOISE[..., 0], "PNG")[:3000], "truncated"),
    "cut jpeg": ("d.jpg", encoded(NOISE[..., 0], "JPEG")[:2000], "truncated"),
    "cut npy": ("d.npy", npy(NOISE[..., 0])[:2000], "truncated"),
    "pickle": ("d.npy", pickle.dumps(NOISE[..., 0]), "pickle"),
    "objects": ("d.npy", npy(NOISE[..., 0].astype(object)), "pickle"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_map_is_named_and_nothing_is_written(study, fault):
    name, content, cause = FAULTS[fault]
    (study.maps_folder / "d.png").unlink()
    write_files(study.maps_folder, {name: content})
    with pytest.raises(sb.BenchError, match=f"{name}: .*{cause}"):
        scores(study.maps_folder, study, out="out")
    assert not list(Path("out").glob("*"))


def test_all_problems_come_in_one_message(bench, study):
    (study.maps_folder / "12.png").unlink()
    save_image(study.maps_folder / "e.jpg", study.maps["e"])
    write_files(study.maps_folder, {"d.png": FAULTS["colour"][1], "f.png": FAULTS["square"][1]})
    error = bench("score", study.maps_folder, "-d", study.folder, code=2).err
    for problem in (
        "image 12 is missing",
        "e.jpg, e.png",
        "d.png: it is a colour",
        "f.png: the map is 64x64",
    ):
        assert problem in error


def test_stretch_accepts_a_square_map(bench, study):
    save_image(study.maps_folder / "f.png", Image.fromarray(study.maps["f"]).resize((50, 50)))
    assert (
        "1 map stretched" in bench("score", study.maps_folder, "-d", study.folder, "--stretch").out
    )
    bench("score", study.maps_folder, "-d", study.folder, code=2)


@pytest.mark.parametrize(
    "name", ["../escape.png", "/etc/escape.png", "a\\..\\..\\b.png", "C:/b.png"]
)
def test_an_archive_may_not_leave_its_folder(study, name):
    Path("m.zip").write_bytes(zipped({name: b"x"}))
    with pytest.raises(sb.BenchError, match="outside its folder"):
        scores("m.zip", study)


def test_an_archive_may_not_unpack_beyond_the_limit(study, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10_000)
    with zipfile.ZipFile("m.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("12.png", bytes(20_000))
    with pytest.raises(sb.BenchError, match="more than the limit"):
        scores("m.zip", study)


def test_folders_of_the_same_name_get_rows_of_their_own(study):
    for parent in "ab":
        shutil.copytree(study.maps_folder, f"{parent}/maps")
    assert list(sb.evaluate(["a/maps", "b/maps"], study.folder, ["nss"]).values) == [
        "a/maps",
        "b/maps",
    ]


def test_an_edited_map_is_scored_again(study):
    before = scores(study.maps_folder, study, metrics=["nss"])
    save_image(study.maps_folder / "007.png", 255 - study.maps["007"])
    assert scores(study.maps_folder, study, metrics=["nss"])[0] == pytest.approx(-before[0])


def test_a_badly_normalised_log_density_is_refused(study):
    for id, plane in study.maps.items():
        (study.maps_folder / f"{id}.png").unlink()
        logs = np.log((plane + 1.0) / (plane + 1.0).sum())
        np.save(study.maps_folder / f"{id}.npy", logs + 0.002 * (id == "d"))
    with pytest.raises(sb.BenchError, match=r"d\.npy: it looks like a log density"):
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


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_accents_in_an_archive_that_does_not_declare_its_encoding(tmp_path, encoding):
    study, name = make_study(tmp_path / "s", ids=["café"]), "café".encode(encoding)
    content = zipped({"?" * len(name) + ".png": encoded(study.maps["café"], "PNG")})
    Path("a.zip").write_bytes(content.replace(b"?" * len(name) + b".png", name + b".png"))
    np.testing.assert_array_equal(scores("a.zip", study), scores(study.maps_folder, study))


def test_lossy_webp_is_grey(study):
    for id, plane in study.maps.items():
        save_image(Path("webp", f"{id}.webp"), plane)
    ours, clean = (scores(maps, study, metrics=["cc"]) for maps in ("webp", study.maps_folder))
    np.testing.assert_allclose(ours, clean, atol=0.01)
