"""One rule from a raw output to a prediction, whether it is live, a file, or a bare argument."""

import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageOps
from scipy import special

import saliency_bench as sb
from saliency_bench.maps.prediction import Reading, make_prediction
from tests.support import DATA, blob, save_image

FAULTY_LOGS = {
    "resized": lambda logs: logs - np.log(16),
    "less its maximum": lambda logs: logs - logs.max(),
    "base 2": lambda logs: logs / np.log(2),
    "off by 0.002": lambda logs: logs + 0.002,
}


def log_density(image):
    return special.log_softmax(image.mean(axis=2) / 30)


def images(study):
    return {id: np.asarray(Image.open(study.folder / "images" / f"{id}.png")) for id in study.maps}


def saved(model, study, folder="files"):
    Path(folder).mkdir(exist_ok=True)
    for id, image in images(study).items():
        np.save(f"{folder}/{id}.npy", model(image))
    return folder


def scores(model, study, **options):
    return sb.evaluate(model, study.folder, **options).scores.iloc[:, 4:].to_numpy()


def test_enlarging_a_map_lifts_no_background(study):
    def small(image):
        return 255 * (image[::4, ::4, 0] > 150).astype(np.float32)

    result = sb.evaluate(small, study.folder, ["kl"], protocol="mit")
    human = sb.load_dataset(study.folder).fixations["d"].distinct((64, 96))
    density = sum(blob((64, 96), y, x, 4) for x, y in zip(human.x, human.y, strict=True))
    enlarged = np.asarray(
        Image.fromarray(small(images(study)["d"])).resize((96, 64), Image.BICUBIC)
    )
    assert enlarged.min() < -5
    expected = sb.metrics.kl(np.maximum(enlarged, 0), density)
    assert result.values["small"]["d"]["kl"] == pytest.approx(expected, rel=0.01)
    assert "negative" not in str(result)


@given(arrays(np.uint8, (4, 6)), st.sampled_from([None, "map", "density"]), st.integers(1, 5))
def test_a_non_negative_output_stays_so_at_any_size(plane, kind, factor):
    plane[0, 0] |= 1
    prediction = make_prediction(plane, (4 * factor, 6 * factor), Reading(kind))
    assert prediction.values.shape == (4 * factor, 6 * factor)
    assert prediction.values.min() >= 0
    assert not prediction.is_density or prediction.values.sum() == pytest.approx(1)


def test_an_undeclared_log_density_is_the_same_live_and_as_a_file(study):
    def declared(image):
        return np.exp(log_density(image))

    declared.output = "density"
    expected = scores(declared, study)
    assert expected.shape[1] == 9
    for model in (log_density, saved(log_density, study)):
        np.testing.assert_allclose(scores(model, study), expected, atol=1e-6)
    weights = saved(lambda image: 7 * declared(image), study, "weights")
    np.testing.assert_allclose(scores(weights, study, kind="density"), expected, atol=1e-6)


@pytest.mark.parametrize("fault", FAULTY_LOGS)
def test_a_log_density_that_is_not_normalised_needs_its_kind(study, fault):
    def model(image):
        return FAULTY_LOGS[fault](log_density(image))

    expected, image, points = scores(log_density, study), images(study)["d"], study.points("d")
    for form in (model, saved(model, study)):
        with pytest.raises(sb.BenchError, match=r"looks like a log density.*--kind"):
            scores(form, study)
        with pytest.raises(sb.BenchError, match="looks like a log density"):
            sb.export(form, study.folder, "a.zip")
        np.testing.assert_allclose(scores(form, study, kind="log-density"), expected, atol=1e-6)
        assert sb.export(form, study.folder, "a.zip", kind="log-density").probabilistic
        nss = scores(form, study, metrics=["nss"], kind="map")[3, 0]
        assert nss == pytest.approx(sb.metrics.nss(image.mean(axis=2), points))
    for arguments in ((model(image), image[..., 0]), (image[..., 0], model(image))):
        with pytest.raises(sb.BenchError, match="looks like a log density"):
            sb.metrics.cc(*arguments)
    assert sb.metrics.nss(model(image), points, kind="log-density") == pytest.approx(expected[3, 7])
    with pytest.raises(sb.BenchError, match="looks like a log density"):
        sb.validate(shutil.make_archive("raw", "zip", "files"), study.folder)
    saved(model, study, study.folder / "densities")
    with pytest.raises(sb.BenchError, match=r"densities.007\.npy: it looks like a log density"):
        scores("gaussian", study)


@pytest.mark.parametrize("odd", [["007"], ["f"], ["007", "12"]])
@pytest.mark.parametrize("spoil", [np.exp, FAULTY_LOGS["less its maximum"]])
def test_the_odd_files_among_log_densities_are_named(study, odd, spoil):
    saved(log_density, study)
    for id in odd:
        np.save(f"files/{id}.npy", spoil(np.load(f"files/{id}.npy")))
    for command in (scores, lambda maps, _: sb.export(maps, study.folder, "a.zip")):
        with pytest.raises(sb.BenchError) as refusal:
            command("files", study)
        text = str(refusal.value).replace(",", " ").replace(":", " ").split()
        assert [id for id in study.maps if id in text] == odd


def test_logarithms_of_two_bases_are_refused(study):
    saved(log_density, study)
    np.save("files/e.npy", np.load("files/e.npy") / np.log(2))
    with pytest.raises(sb.BenchError, match="e sum to 1 in base 2"):
        scores("files", study, kind="log-density")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("score study-maps --kind log-density", "whole numbers"),
        ("score study-maps --stretch --unpad", "pass one"),
        ("run -m gaussian --kind density", "declare"),
        ("tune -m gaussian -d demo", "takes one --dataset"),
        ("fit -m center-bias -m aim --out o", "takes one --model"),
    ],
)
def test_contradictions_are_refused(bench, study, words, cause):
    assert cause in bench(*words.split(), "-d", "study", code=2).err


def test_a_declaration_that_would_be_missed_is_refused(study):
    class Late:
        def __init__(self):
            self.output = "density"

        def __call__(self, image):
            return image[..., 0]

    with pytest.raises(sb.BenchError, match="set output on the class"):
        scores(Late, study)
    Late.output = "densty"
    with pytest.raises(sb.BenchError, match="Did you mean 'density'"):
        scores(Late, study)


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


def test_a_tar_may_not_leave_its_folder(study):
    with tarfile.open("m.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../12.png"), io.BytesIO())
    with pytest.raises(sb.BenchError, match="outside its folder"):
        scores("m.tgz", study)


def test_padded_maps(bench):
    case = DATA / "cases" / "padded-maps"
    assert "padding" in bench("score", case / "maps", "-d", case / "study", code=2).err
    bench("score", case / "maps", "-d", case / "study", "--unpad", "--out", "out")
    means = sb.Result.load("out").means()["maps"]
    assert [means[m] for m in ("nss", "cc", "kl")] == pytest.approx(
        [2.4975, 0.8359, 0.4716], abs=1e-4
    )
    sb.export(case / "maps", case / "study", "a.zip", unpad=True)
    with zipfile.ZipFile("a.zip") as archive:
        assert Image.open(archive.open("pic1.png")).size == (120, 160)


def test_a_heat_map_must_not_be_turned_grey(bench):
    case = DATA / "cases" / "hot-colour-map"
    error = bench("score", case / "maps", "-d", case / "study", code=2).err
    assert "Do not convert it to grey" in error


@pytest.mark.parametrize("only_densities", [False, True])
def test_rounded_and_inverted_maps_are_scored_with_the_cause(study, only_densities):
    if only_densities:
        study.table.unlink()
        shutil.copytree(study.maps_folder, study.folder / "densities")
    models = {
        "sound": lambda image: np.maximum(image[..., 0], 1),
        "rounded": lambda image: image[..., 0] * (image[..., 0] > 150),
        "inverted": lambda image: 255 - image[..., 0],
    }
    rows = sb.evaluate(models, study.folder, ["kl"]).record["models"]
    assert [row["maps"] for row in rows] == [{}, {"zero at fixations": 6}, {"inverted": 6}]
    assert "8 bits" in rows[1]["notes"][0]
    assert "inverted" in rows[2]["notes"][0]


def test_a_map_that_changes_during_the_run_is_not_cached_as_the_old_one(study):
    def vandal(image):
        save_image(study.maps_folder / "f.png", 255 - study.maps["f"], compress_level=0)
        return image[..., 0]

    with pytest.raises(sb.BenchError, match=r"f\.png: it was changed during the run"):
        scores([vandal, study.maps_folder], study)
