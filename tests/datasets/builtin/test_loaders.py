"""The loaders of the public datasets, on their official layouts."""

import hashlib
import json
import shutil
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

import saliency_bench as sb
from saliency_bench.core.downloads import Download
from saliency_bench.datasets import base
from saliency_bench.datasets.builtin import cat2000, coco_freeview, eyecrowd, mit, osie, salicon
from saliency_bench.imaging.read import read_map
from tests import layouts
from tests.support import encoded, shared, write_files, zipped


@pytest.fixture
def archives():
    files = dict(zip(("a.zip", "b.zip", "c.zip"), map(zipped, layouts.salicon()), strict=True))
    return [f"--from={write_files(Path(), files) / name}" for name in files]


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


@pytest.mark.parametrize("way", ["archives", "all in one folder", "each in its own"])
def test_salicon(bench, archives, way):
    assert "--from" in bench("fetch", "salicon", code=2).err
    if way == "archives":
        bench("fetch", "salicon", *archives)
    else:
        for name, files in zip(("images", "fixations", "maps"), layouts.salicon(), strict=True):
            write_files(Path("data/salicon", name if way == "each in its own" else ""), files)
    dataset = sb.load_dataset("salicon")
    assert [len(dataset.select(split)) for split in ("train", "val")] == [2, 2]
    assert dataset.sigma == pytest.approx(2, abs=0.1)
    assert "2 val images, where 5000 are expected; 24 val fixations" in dataset.notes[0]
    gaze = loadmat(next(Path("data").rglob("*val2014_000000000001.mat")))["gaze"]
    points = dataset.fixations["COCO_val2014_000000000001"]
    np.testing.assert_array_equal(
        np.c_[points.x, points.y] + 1, np.vstack(gaze["fixations"].ravel())
    )
    assert list(points.index[:6]) == [1, 2, 3, 4, 1, 1]
    assert len({who for p in dataset.fixations.values() for who in p.subject}) == 12


def test_the_editions_of_salicon_are_kept_apart(bench, archives, monkeypatch):
    monkeypatch.setitem(salicon.EDITIONS, "salicon-2015", {"train": (24,), "val": (24,)})
    assert "salicon-2015, the other edition" in bench("fetch", "salicon", *archives, code=2).err
    bench("fetch", "salicon-2015", *archives[:2])
    assert "the 2015 edition" in bench("run", "-m", "gaussian", "-d", "salicon-2015").out
    assert (
        "trained on 4 of these 4" in bench("run", "-m", "unisal", "-d", "salicon-2015", code=2).err
    )


def test_salicon_is_read_once_until_a_file_changes(bench, archives, monkeypatch):
    monkeypatch.setattr(base, "_MANY_IMAGES", 2)
    bench("fetch", "salicon", *archives[:2])
    time.sleep(0.1)
    before = sb.load_dataset("salicon")
    assert before.sigma is None
    with monkeypatch.context() as patch:
        patch.setattr(salicon, "read_gaze", None)
        patch.setattr(sb.Stimulus, "from_file", None)
        again = sb.load_dataset("salicon")
    assert (again.stimuli, again.content_hash) == (before.stimuli, before.content_hash)
    for kind in ("images", "fixations"):
        first, second = sorted(Path("data/salicon", kind, "val").iterdir())
        first.write_bytes(second.read_bytes())
    time.sleep(0.1)
    after = sb.load_dataset("salicon")
    first, second = after.select("val")
    assert first.content_hash == second.content_hash
    assert list(after.fixations[first.id].x) == list(after.fixations[second.id].x)
    first.path.unlink()
    with pytest.raises(sb.BenchError, match=f"missing.*{first.id}.jpg"):
        sb.load_dataset("salicon")


def test_coco_freeview_and_its_submission(bench, server, monkeypatch):
    present, absent, scanpaths = layouts.coco_freeview()
    server.files = {"/0": zipped(present), "/1": zipped(absent), "/2": scanpaths}
    source = coco_freeview.COCO_FREEVIEW
    hosted = tuple(Download(f"{server.url}/{n}", a.name) for n, a in enumerate(source.archives))
    monkeypatch.setattr(coco_freeview, "COCO_FREEVIEW", replace(source, archives=hosted))
    dataset = sb.load_dataset("coco-freeview")
    assert (len(dataset.select("train")), len(dataset.select("val")), dataset.sigma) == (3, 1, 30)
    records = [record for record in json.loads(scanpaths) if record["split"] == "valid"]
    points = dataset.fixations["000000000003"]
    assert list(points.x) == [x for record in records for x in record["X"][1:3]]
    assert (list(points.duration), list(points.index)) == ([150, 90] * 2, [1, 2] * 2)
    assert dataset.dropped_fixations == 8
    finished = bench("export", "-m", "gaussian", "-d", "coco-freeview-test", "--out", "a.zip")
    assert "2 images, where 1000 are expected" in finished.err
    with zipfile.ZipFile("a.zip") as archive:
        assert archive.namelist() == ["000000000004.png", "000000000005.png"]


def test_nusef(bench):
    write_files(Path("data/nusef"), layouts.nusef())
    dataset = sb.load_dataset("nusef")
    assert [stimulus.id for stimulus in dataset.stimuli] == ["tall", "wide"]
    wide = dataset.fixations["wide"]
    assert (wide.x[0], wide.y[0], wide.onset[0], wide.duration[0]) == pytest.approx(
        (40, 15, 0, 100)
    )
    x, y = np.random.RandomState(3).uniform(70, 190, (5, 2))[1].round(1)
    # 80 x 30 fills the screen's width at 12.8 times its size, below a margin of 192.
    assert (wide.x[1], wide.y[1]) == pytest.approx(
        (x * 1024 / 260 / 12.8, (y * 768 / 280 - 192) / 12.8)
    )
    assert (wide.onset[1], set(wide.subject)) == (125, {3, 12})
    assert "--sigma" in bench("run", "-m", "gaussian", "-d", "nusef", code=2).err


def test_eyecrowd(monkeypatch):
    trial = {"fix_x": [1.0, 1024.0], "fix_y": [768.0, 1.4], "fix_duration": [200, 300]}
    ids = [f"{n:03}" for n in range(1, 501)]
    table = layouts.mat(
        fixations=layouts.cell(
            *({"img": f"{id}.jpg", "subjects": layouts.cell(trial)} for id in ids)
        )
    )
    image = encoded(np.zeros((768, 1024), np.uint8), "JPEG", optimize=True)
    write_files(
        Path("data/eyecrowd/data"),
        {"eye/fixations.mat": table} | {f"stimuli/{id}.jpg": image for id in ids},
    )
    monkeypatch.setattr(eyecrowd, "FIXATIONS_SHA256", hashlib.sha256(table).hexdigest())
    points = sb.load_dataset("eyecrowd").fixations["007"]
    assert list(points.pixels((768, 1024))) == [767 * 1024, 1023]
