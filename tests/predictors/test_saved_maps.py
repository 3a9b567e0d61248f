"""Scoring a folder of saved maps, and naming what is wrong with it."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from tests.maps.support import FAULTY_LOGS, log_density, saved, scores
from tests.support import encoded, save_image, write_files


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
