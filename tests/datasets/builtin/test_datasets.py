"""The public datasets' loaders, and fetching them."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.core.downloads import Download
from saliency_bench.datasets.builtin import cat2000, mit, osie
from saliency_bench.imaging.read import read_map
from tests import layouts
from tests.support import shared, write_files, zipped


@pytest.fixture
def small_mit1003(monkeypatch):
    monkeypatch.setattr(mit, "MIT1003_IMAGES", 5)
    return layouts.mit1003(5)


@pytest.fixture
def hosted(server, small_mit1003, monkeypatch):
    stimuli, maps = map(zipped, small_mit1003)
    server.files = {"/s": stimuli, "/m": maps}
    archives = (
        Download(f"{server.url}/s", "ALLSTIMULI.zip", f"md5:{hashlib.md5(stimuli).hexdigest()}"),
        Download(f"{server.url}/m", "ALLFIXATIONMAPS.zip"),
    )
    monkeypatch.setattr(mit, "MIT1003", replace(mit.MIT1003, archives=archives))
    return server


def kept_files():
    return [path.name for path in Path("data").rglob("*") if path.is_file() and path.stat().st_size]


def test_osie_has_the_published_counts_and_means():
    dataset = sb.load_dataset("osie", shared("data"))
    assert (len(dataset.stimuli), dataset.fixation_count, dataset.sigma) == (700, 98_321, 24)
    for axis, raw_mean in (("x", 401.466), ("y", 283.583)):
        values = np.concatenate([getattr(points, axis) for points in dataset.fixations.values()])
        assert values.mean() + 0.5 == pytest.approx(raw_mean, abs=1e-3)
    assert {len(set(points.subject)) for points in dataset.fixations.values()} == {15}
    assert [dataset.select("test")[i].id for i in (0, -1)] == ["1501", "1700"]


def test_osie_layout_with_a_trial_of_one_fixation(bench, monkeypatch):
    cell = layouts.cell
    trials = cell(
        {"fix_x": 1.0, "fix_y": 600.0, "fix_duration": 200},
        {"fix_x": [10.4, 10.6], "fix_y": [5.0, 5.0], "fix_duration": [100, 300]},
    )
    table = layouts.mat(
        fixations=cell(*({"img": f"{n}.jpg", "subjects": trials} for n in range(1001, 1701)))
    )
    image = layouts.encoded(np.zeros((600, 800), np.uint8), "JPEG", optimize=True)
    files = {f"repo-4a46/data/stimuli/{n}.jpg": image for n in range(1001, 1701)}
    Path("osie.zip").write_bytes(zipped(files | {"repo-4a46/data/eye/fixations.mat": table}))
    assert "not the published file" in bench("fetch", "osie", "--from", "osie.zip", code=2).err
    monkeypatch.setattr(osie, "FIXATIONS_MD5", hashlib.md5(table).hexdigest())
    bench("fetch", "osie", "--from", "osie.zip")
    points = sb.load_dataset("osie").fixations["1234"]
    assert (points.x.astype(int).tolist(), points.y.astype(int).tolist()) == (
        [0, 9, 10],
        [599, 4, 4],
    )


def test_first_use_downloads_once(bench, hosted):
    for _ in range(2):
        table = bench("run", "-m", "gaussian", "-d", "mit1003").out
    assert "5 images" in table
    assert "This is not the published mit1003" in table
    assert hosted.asked == ["/s", "/m"]
    assert not any(name.endswith(".zip") for name in kept_files())
    fixations = sb.load_dataset("mit1003").fixations
    assert (
        fixations["i3"].pixels(layouts.SHAPE).tolist() == np.flatnonzero(layouts.points(3)).tolist()
    )
    assert len(fixations["i05june05_p1010764"]) == 6


@pytest.mark.parametrize("fault", ["cut", "checksum", "absent", "not a zip"])
def test_a_failed_download_keeps_nothing_and_a_retry_works(bench, hosted, fault):
    good = dict(hosted.files)
    hosted.cut = fault == "cut"
    hosted.files |= {
        "checksum": {"/s": good["/s"] + b"x"},
        "absent": {"/s": None},
        "not a zip": {"/m": b"<html>"},
    }.get(fault, {})
    error = bench("fetch", "mit1003", code=2).err
    assert ".zip" in error
    assert fault == "not a zip" or ("--from" in error and str(Path("data/mit1003")) in error)
    assert kept_files() == []
    assert fault != "checksum" or hashlib.md5(hosted.files["/s"]).hexdigest() in error
    hosted.files, hosted.cut = good, False
    assert "5 images, 30 fixations" in bench("fetch", "mit1003").out


@pytest.mark.parametrize(
    "origin", ["unpacked", "folder of archives", "one archive", "both archives", "in place"]
)
def test_fetch_takes_what_the_user_has(bench, small_mit1003, origin):
    archives = dict(
        zip(["ALLSTIMULI.zip", "ALLFIXATIONMAPS.zip"], map(zipped, small_mit1003), strict=True)
    )
    files = small_mit1003[0] | small_mit1003[1] if origin == "unpacked" else archives
    folder = write_files(Path("data/mit1003" if origin == "in place" else "mine"), files)
    origins = {
        "one archive": [folder / "ALLSTIMULI.zip"],
        "both archives": [folder / name for name in archives],
        "in place": [],
    }.get(origin, [folder])
    assert "5 images" in bench("fetch", "mit1003", *(f"--from={path}" for path in origins)).out
    assert all((folder / name).exists() for name in files)


def test_an_incomplete_copy_says_what_is_missing_and_is_not_destroyed(bench, small_mit1003):
    files = small_mit1003[0] | small_mit1003[1]
    write_files(Path("whole"), files)
    del files["ALLFIXATIONMAPS/i2_fixMap.jpg"]
    write_files(Path("data/mit1003"), files | {"ALLSTIMULI/notes.txt": b"mine"})
    assert "i2_fixMap.jpg" in bench("run", "-m", "gaussian", "-d", "mit1003", code=2).err
    bench("fetch", "mit1003", "--from", "whole")
    bench("run", "-m", "gaussian", "-d", "mit1003")
    assert "notes.txt" in kept_files()


def test_toronto_counts_and_fitted_sigma():
    write_files(Path("data/toronto"), layouts.toronto(sigma=2.5))
    dataset = sb.load_dataset("toronto")
    assert [stimulus.id for stimulus in dataset.stimuli[:3]] == ["1", "2", "3"]
    assert (dataset.fixation_count, len(dataset.fixations["1"]), dataset.notes) == (11_200, 131, [])
    assert dataset.sigma == pytest.approx(2.5, abs=0.1)


def test_cat2000_has_twenty_categories_and_shares_its_folder(bench, monkeypatch):
    monkeypatch.setattr(cat2000, "IMAGES_PER_CATEGORY", 2)
    write_files(
        Path(),
        {
            "trainSet.zip": zipped(layouts.cat2000(2)),
            "testSet.zip": zipped(layouts.cat2000(2, test=True)),
        },
    )
    bench("fetch", "cat2000", "--from", "trainSet.zip")
    bench("fetch", "cat2000-test", "--from", "testSet.zip")
    assert sorted(path.name for path in Path("data/cat2000").iterdir()) == ["testSet", "trainSet"]
    result = sb.evaluate("gaussian", "cat2000")
    assert len(result.by_category()) == 20
    assert result.categories["Satelite/003"] == "Satelite"
    # The EXIF rotation of a benchmark image is wrong, and is ignored.
    assert {stimulus.shape for stimulus in sb.load_dataset("cat2000-test").stimuli} == {
        layouts.SHAPE
    }


@pytest.mark.parametrize("name", ["mit300", "cat2000-test", "coco-freeview-test"])
def test_withheld_sets_are_refused_before_any_download(bench, name):
    assert "bench export" in bench("run", "-m", "gaussian", "-d", name, code=2).err
    assert not Path("data").exists()


@pytest.mark.parametrize("name", ["mit1003", "toronto", "cat2000", "mit300"])
def test_the_real_partial_copies_are_refused(name):
    with pytest.raises(sb.BenchError, match=r"(?s)incomplete.*file\(s\) are missing"):
        sb.load_dataset(name, shared("data/partial"))


def test_real_files_in_the_official_layouts(monkeypatch):
    partial = shared("data/partial")
    monkeypatch.setattr(mit, "MIT1003_IMAGES", 1)
    names = (
        "ALLSTIMULI/i2201034412.jpeg",
        *(f"ALLFIXATIONMAPS/i2201034412_{k}.jpg" for k in ("fixMap", "fixPts")),
    )
    write_files(
        Path("data/mit1003"), {name: (partial / "mit1003" / name).read_bytes() for name in names}
    )
    assert sb.load_dataset("mit1003").fixation_count == 57

    matrix = read_map(partial / "toronto" / "image21-fixations.mat")
    assert (matrix.shape, len(sb.Fixations.from_map(matrix))) == ((511, 681), matrix.sum())
    assert matrix.max() > 1

    write_files(Path("data/mit300"), layouts.mit300())
    shutil.copyfile(
        partial / "mit300/BenchmarkIMAGES/i210.jpg", "data/mit300/BenchmarkIMAGES/i210.jpg"
    )
    assert sb.load_dataset("mit300").stimuli[209].shape == (675, 1024)

    monkeypatch.setattr(cat2000, "CATEGORIES", ("Action",))
    monkeypatch.setattr(cat2000, "IMAGES_PER_CATEGORY", 8)
    real = {
        "trainSet/Stimuli/Action/015.jpg": (
            partial / "cat2000/trainSet/Stimuli/Action/015.jpg"
        ).read_bytes(),
        "trainSet/FIXATIONLOCS/Action/015.mat": layouts.mat(
            fixLocs=layouts.points(0, (1080, 1920))
        ),
    }
    write_files(Path("data/cat2000"), layouts.cat2000(8) | real)
    assert sb.load_dataset("cat2000").stimuli[-1].shape == (1080, 1920)


@pytest.mark.parametrize("cut", [300, 5000])
def test_a_download_survives_a_host_that_cuts_every_connection(bench, hosted, cut):
    hosted.ranges, hosted.cut, hosted.busy = True, cut, 2
    assert "5 images" in bench("fetch", "mit1003").out
    assert hosted.sent == sum(map(len, hosted.files.values()))
    assert len(hosted.asked) > 4


@pytest.mark.parametrize("replaced", [False, True])
def test_a_later_command_goes_on_from_where_a_download_stopped(bench, hosted, replaced):
    def go_down():
        hosted.busy = 99

    hosted.ranges, hosted.cut, hosted.before_closing = True, 2000, go_down
    assert "HTTP 503" in bench("fetch", "mit1003", code=2).err
    hosted.cut, hosted.busy, hosted.before_closing = False, 0, lambda: None
    if replaced:
        next(Path("data").rglob("*.part")).write_bytes(bytes(10**5))
    bench("fetch", "mit1003")
    assert hosted.sent == sum(map(len, hosted.files.values())) + 2000 * replaced


@pytest.mark.parametrize("place", ["data/mit1003", "mine"])
def test_the_folders_that_windows_doubles(bench, small_mit1003, place):
    for files in small_mit1003:
        write_files(Path(place, next(iter(files)).partition("/")[0]), files)
    assert "5 images" in bench("fetch", "mit1003", "--from", place).out


def test_all_fixations_of_mit1003_come_on_first_need(bench, hosted, monkeypatch):
    trials = [
        {"fix_x": [3.7, 9.2 + n], "fix_y": [5.0, 20.9], "fix_duration": [90, 80]} for n in (0, 1)
    ]
    names = ("i05june05_p1010764", "i1", "i2", "i3", "i4")
    hosted.files["/f"] = layouts.mat(
        fixations=layouts.cell(
            *({"img": f"{n}.jpg", "subjects": layouts.cell(*trials)} for n in names)
        )
    )
    monkeypatch.setattr(mit, "ALL_FIXATIONS", Download(f"{hosted.url}/f", "fixations.mat"))
    command = "run", "-m", "gaussian", "-d", "mit1003"
    assert "fixations 2 to 6" in bench(*command, "--out", "official").out
    assert "/f" not in hosted.asked
    assert "all 20 of fixations.mat" in bench(*command, "--protocol", "tuebingen").out
    assert "all 20 of fixations.mat" in bench(*command, "-m", "human-one", "--out", "all").out
    assert hosted.asked.count("/f") == 1
    assert "fixations 2 to 6" in bench("compare", "official", "all", code=2).err
    points = sb.load_dataset("mit1003", all_fixations=True).fixations["i2"]
    assert (list(points.x), list(points.index)) == ([3.7, 9.2, 3.7, 10.2], [1, 2, 1, 2])


def test_toronto_without_its_densities_needs_a_sigma():
    with pytest.raises(sb.BenchError, match="pass --sigma"):
        sb.evaluate("gaussian", "toronto", data_dir=shared("data/partial"))
    result = sb.evaluate("gaussian", "toronto", ["cc"], data_dir=shared("data/partial"), sigma=24)
    assert len(result.scores) == 120
    assert "computed with a sigma of 24 px" in str(result)
    assert "not the published" not in str(result)
