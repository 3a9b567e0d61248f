"""The file formats that a map may be saved in."""

import tarfile
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.io import savemat

import saliency_bench as sb
from tests.maps.support import scores
from tests.support import save_image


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


def test_lossy_webp_is_grey(study):
    for id, plane in study.maps.items():
        save_image(Path("webp", f"{id}.webp"), plane)
    ours, clean = (scores(maps, study, metrics=["cc"]) for maps in ("webp", study.maps_folder))
    np.testing.assert_allclose(ours, clean, atol=0.01)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_maps_exif_rotation_is_treated_as_an_images(study, orientation):
    expected, exif = scores(study.maps_folder, study, metrics=["nss"]), Image.Exif()
    exif[274] = {6: 8, 8: 6}.get(orientation, orientation)
    inverse = save_image(Path("inverse.png"), study.maps["d"], exif=exif)
    stored, exif[274] = np.asarray(ImageOps.exif_transpose(Image.open(inverse))), orientation
    for rule, plane in (("apply", stored), ("ignore", study.maps["d"])):
        save_image(study.maps_folder / "d.png", plane, exif=exif)
        (study.folder / "dataset.toml").write_text("")
        with pytest.raises(sb.BenchError, match=r"d\.png: it carries an EXIF rotation"):
            scores(study.maps_folder, study, metrics=["nss"])
        (study.folder / "dataset.toml").write_text(f"exif = '{rule}'")
        np.testing.assert_array_equal(scores(study.maps_folder, study, metrics=["nss"]), expected)


@pytest.mark.parametrize("name", ["each", "all.npz", "all.tar.gz", "all.TAR", "all.hdf5"])
def test_other_containers(study, name):
    if name == "each":
        Path(name).mkdir()
        for id, plane in study.maps.items():
            np.savez_compressed(f"each/{id}.npz", plane)
    elif name == "all.npz":
        np.savez(name, **study.maps)
    elif name == "all.hdf5":
        with h5py.File(name, "w") as file:
            for id, plane in study.maps.items():
                file.create_dataset(f"stimuli/{id}.jpg", data=plane, compression="gzip")
    else:
        with tarfile.open(name, "w:gz" if name.endswith("gz") else "w") as archive:
            archive.add(study.maps_folder, "maps")
    result = sb.evaluate(name, study.folder)
    assert (
        result.values[name.partition(".")[0]]
        == sb.evaluate("study-maps", "study").values["study-maps"]
    )
    if name != "each":
        Path(name).write_bytes(Path(name).read_bytes()[:2500])
        with pytest.raises(sb.BenchError, match=f"{name}.*truncated"):
            scores(name, study)
