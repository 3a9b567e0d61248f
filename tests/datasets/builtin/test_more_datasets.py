"""SALICON, COCO-Freeview, NUSEF and EyeCrowd, on fixtures that `benchmarks/` gives pysaliency."""

import hashlib
import json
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
from saliency_bench.datasets.builtin import coco_freeview, eyecrowd, salicon
from tests import layouts
from tests.support import encoded, write_files, zipped


@pytest.fixture
def archives():
    files = dict(zip(("a.zip", "b.zip", "c.zip"), map(zipped, layouts.salicon()), strict=True))
    return [f"--from={write_files(Path(), files) / name}" for name in files]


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
