"""The user's own folder, with ground truth as trackers and spreadsheets export it."""

import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.io import savemat

import saliency_bench as sb
from tests.support import ROOT, blob, make_study, save_image


def points_of(folder):
    fixations = sb.load_dataset(folder).fixations
    return {id: list(zip(p.x.tolist(), p.y.tolist(), strict=True)) for id, p in fixations.items()}


def each_row(change):
    return lambda text: "\n".join([(lines := text.splitlines())[0], *map(change, lines[1:])])


TABLES = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_row(
        lambda r: ",".join(f'"{c.replace(".", ",")}"' for c in r.split(","))
    ),
    "numpy header": lambda t: "# " + t,
    "tabs": lambda t: t.replace(",", "\t"),
    "bom and crlf": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "old mac": lambda t: t.replace("\n", "\r"),
    "utf-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "windows code page": lambda t: t.replace("s1", "Zoë").encode("cp1252"),
    "letter case and units": lambda t: t.replace(
        "image,subject,x,y", "Image, SUBJECT, X (px), Y [px]"
    ),
    "blank rows": lambda t: t.replace("\n", "\n,,,\n\n"),
    "title": lambda t: "sep=,\nExport of study 3; x, y in pixels\n\n" + t,
    "extra columns": lambda t: "\n".join(
        f'{n},{row},"a, b",' for n, row in enumerate(t.splitlines())
    ),
    "repeated header": lambda t: t.replace("\nd,", "\nimage,subject,x,y\nd,", 1),
    "extensions": each_row(lambda r: r.replace(",", ".PNG,", 1)),
    "paths": each_row(lambda r: "C:\\stimuli\\" + r.replace(",", ".png,", 1)),
    "zeros lost in a spreadsheet": lambda t: t.replace("007,", "7,"),
}


@pytest.mark.parametrize("form", TABLES)
def test_every_export_gives_the_same_fixations(study, form):
    content = TABLES[form](study.table.read_text())
    study.table.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert points_of(study.folder) == {id: study.points(id) for id in study.maps}
    assert sb.load_dataset(study.folder).has_observers


def test_accents_match_however_they_are_spelled(tmp_path):
    study = make_study(tmp_path / "étude 1", ids=(unicodedata.normalize("NFD", "café noir"), "b"))
    study.table.write_text(unicodedata.normalize("NFC", study.table.read_text("utf-8")), "utf-8")
    assert sb.evaluate(study.maps_folder, study.folder, ["nss"]).scores.nss.min() > 2


def test_origin_and_column_names(study):
    rows = [f"{image};{x + 1};{y + 1}" for image, _, x, y in study.rows]
    study.table.write_text("\n".join(["STIM;FIX_X;FIX_Y", *rows]))
    with pytest.raises(sb.BenchError, match=r"\[columns\]"):
        sb.load_dataset(study.folder)
    options = (
        'origin = 1\npixels_per_degree = 30\n[columns]\nimage = "stim"\nx = "FIX_X"\ny = "FIX_Y"'
    )
    (study.folder / "dataset.toml").write_text(options)
    np.testing.assert_allclose(points_of(study.folder)["d"], study.points("d"))
    assert sb.load_dataset(study.folder).sigma == 30


@pytest.mark.parametrize(
    ("rows", "x"), [("d;1.024;5,5", 1024), ("d;1,024;5,5", 1.024), ("d;1.024,5;7", 1024.5)]
)
def test_thousands_follow_the_files_other_numbers(tmp_path, rows, x):
    study = make_study(tmp_path / "wide", ids=("d",), shape=(20, 1100))
    study.table.write_text(f"image;x;y\n{rows}\n")
    assert points_of(study.folder)["d"][0][0] == x


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("d,0.25,0.5\ne,0.75,1.0", "within 0...1"),
        ("d,500,400\nd,600,300\nd,5,5", "2 of 3 fixations are off"),
        ("d,5,5\nzebra.png,5,5", "line 3: unknown image 'zebra.png'"),
        ("d,5,5\nd,five,5", "line 3: x = 'five' is not a number"),
        ("d,12,5,30,5", "line 2: it has 5 fields"),
        ("d,5,5\nd,7", "line 3: it has 2 fields"),
        ('d,"1,024",5', "thousands separator"),
        ("", "no fixations"),
    ],
)
def test_a_table_that_would_give_nonsense_is_refused(study, rows, cause):
    study.table.write_text(f"image,x,y\n{rows}\n")
    with pytest.raises(sb.BenchError, match=f"(?s)fixations.csv.*{cause}"):
        sb.load_dataset(study.folder)


def test_a_name_in_another_category_is_another_image(tmp_path):
    study = make_study(tmp_path / "s", ids=("a/1", "b/1", "b/2"))
    for name, cause in (("1", "several images"), ("a/2", "unknown image")):
        study.write_table([(name, "s", 5, 5)])
        with pytest.raises(sb.BenchError, match=cause):
            sb.load_dataset(study.folder)


def test_stray_fixations_and_unseen_images_are_left_out_and_counted(study):
    seen = [row for row in study.rows if row[0] != "f"]
    study.write_table(seen)
    clean = sb.evaluate(study.maps_folder, study.folder)
    study.write_table(seen + [("d", "s0", x, 9) for x in (-5, -0.5, 96, "", "NaN", ".")])
    result = sb.evaluate(study.maps_folder, study.folder)
    assert result.values == clean.values
    assert result.record["excluded"]["fixations_off_image_or_empty"] == 6
    assert result.record["excluded"]["images"] == {"f": "no fixations"}
    assert "5 images" in result.title()
    assert "Dropped 6 fixation(s)" in str(result)


def point_matrix(study, id):
    matrix = np.zeros((64, 96), np.uint8)
    for x, y in study.points(id):
        matrix[int(y), int(x)] = 1
    return matrix


@pytest.mark.parametrize("form", ["1.png", "255.png", "255.jpg", "1.npy", "1.mat"])
def test_point_files_score_like_the_table(study, form):
    expected = sb.evaluate(study.maps_folder, study.folder).values
    study.table.unlink()
    (study.folder / "points").mkdir()
    level, suffix = form.split(".")
    for id in study.maps:
        path, matrix = (
            study.folder / "points" / f"{id}.{suffix}",
            point_matrix(study, id) * int(level),
        )
        save = {"npy": np.save, "mat": lambda p, m: savemat(p, {"fixLocs": m})}.get(suffix)
        save(path, matrix) if save else save_image(path, matrix, quality=85)
    assert sb.evaluate(study.maps_folder, study.folder).values == expected


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_blurred_map_is_not_taken_for_points(study, suffix):
    study.table.unlink()
    for id, plane in study.maps.items():
        save_image(study.folder / "points" / f"{id}.{suffix}", plane)
    with pytest.raises(sb.BenchError, match=f"007.{suffix}: it looks like a blurred map"):
        sb.load_dataset(study.folder)


def test_densities_alone_allow_the_distribution_metrics(study):
    for id in study.maps:
        density = ndimage.gaussian_filter(point_matrix(study, id) * 1.0, 4, mode="constant")
        save_image(
            study.folder / "densities" / f"{id}.tif", (density * (id != "f")).astype(np.float32)
        )
    expected = sb.evaluate(study.maps_folder, study.folder, ["cc"], limit=5).scores.cc
    study.table.unlink()
    (study.folder / "dataset.toml").unlink()
    result = sb.evaluate(study.maps_folder, study.folder)
    assert result.metrics == ["sim", "emd", "cc", "kl"]
    assert "no fixation points" in result.record["excluded"]["metrics"]["nss"]
    assert result.record["excluded"]["images"] == {"f": "no fixations"}
    np.testing.assert_allclose(result.scores.cc, expected)
    with pytest.raises(sb.BenchError, match="nss cannot be computed"):
        sb.evaluate("gaussian", study.folder, ["nss"])


def test_sigma_is_asked_for_and_never_guessed(bench, study):
    expected = bench("run", "-m", "gaussian", "-d", study.folder).out
    (study.folder / "dataset.toml").unlink()
    assert "--sigma" in bench("run", "-m", "gaussian", "-d", study.folder, code=2).err
    assert bench("run", "-m", "gaussian", "-d", study.folder, "--sigma", 4).out == expected
    assert bench("run", "-m", "gaussian", "-d", study.folder, "--sigma", 9).out != expected
    bench("run", "-m", "gaussian", "-d", study.folder, "--metric", "nss", "--out", "out")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sigam = 4", "Did you mean 'sigma'"),
        ("sigma = -1", "greater than 0"),
        ("origin = 2", "0, 1 or"),
        ("sigma = 4,5", "TOML"),
    ],
)
def test_bad_options_are_refused(study, text, cause):
    (study.folder / "dataset.toml").write_text(text)
    with pytest.raises(sb.BenchError, match=f"(?s)dataset.toml.*{cause}"):
        sb.load_dataset(study.folder)


def test_identical_images_keep_their_own_ground_truth(study):
    shutil.copy(study.folder / "images" / "d.png", study.folder / "images" / "e.png")
    nss = sb.evaluate("gaussian", study.folder, ["nss"]).scores.set_index("image").nss
    gaussian = blob((96, 96), 47.5, 47.5, 24)[47] * np.exp(
        -0.5 * ((np.arange(64)[:, None] - 31.5) / 16) ** 2
    )
    assert [nss[id] for id in "de"] == pytest.approx(
        [sb.metrics.nss(gaussian, study.points(id)) for id in "de"], abs=1e-5
    )


def test_an_exif_rotation_must_be_decided(study):
    path = study.folder / "images" / "d.png"
    exif = Image.Exif()
    exif[274] = 6
    save_image(path.with_suffix(".jpg"), Image.open(path), exif=exif)
    path.unlink()
    with pytest.raises(sb.BenchError, match=r"d.jpg carry an EXIF rotation"):
        sb.load_dataset(study.folder)
    for choice, shape in (("ignore", (64, 96)), ("apply", (96, 64))):
        (study.folder / "dataset.toml").write_text(f'exif = "{choice}"')
        assert sb.load_dataset(study.folder).stimuli[3].shape == shape


def test_the_example_in_the_repository_runs(bench):
    assert "simulated" in bench("run", "-m", "gaussian", "-d", ROOT / "datasets" / "example").out


def test_log_densities_are_the_same_ground_truth(study):
    def scores(transform):
        (study.folder / "densities").mkdir(exist_ok=True)
        for id, plane in study.maps.items():
            np.save(study.folder / "densities" / id, transform((plane + 1.0) / (plane + 1.0).sum()))
        return sb.evaluate("gaussian", study.folder).summary().to_numpy()

    np.testing.assert_allclose(scores(np.log), scores(np.array), atol=1e-9)
    with pytest.raises(sb.BenchError, match=r"007\.npy.*natural-log density"):
        scores(np.log2)


def test_one_image_in_fractions_is_refused(study):
    study.write_table(
        [(i, s, x / 96, y / 64) if i == "d" else (i, s, x, y) for i, s, x, y in study.rows]
    )
    with pytest.raises(sb.BenchError, match="coordinates of d lie within"):
        sb.load_dataset(study.folder)


def test_a_missing_observer_is_no_observer(study):
    study.table.write_text(study.table.read_text().replace(",s1,", ",NA,", 1))
    assert not sb.load_dataset(study.folder).has_observers
    study.table.write_text("image,x,y,subject\nd,5,6,a\nd,7,8")
    with pytest.raises(sb.BenchError, match="line 3: it has 3 fields"):
        sb.load_dataset(study.folder)
