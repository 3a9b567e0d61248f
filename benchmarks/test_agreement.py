"""Our readers and writers beside pysaliency's and the leaderboard's. Nothing here is timed."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from benchmarks.conftest import run
from saliency_bench.datasets.builtin import cat2000
from saliency_bench.datasets.builtin.coco_freeview import COCO_FREEVIEW
from saliency_bench.registry.datasets import dataset_source
from tests import layouts
from tests.submission.test_validate import SOUND, SPOILED, changed
from tests.support import encoded, write_files, zipped


def archives_of(name):
    if name == "salicon":
        return dict(
            zip(("stimuli.zip", "fixations.zip"), map(zipped, layouts.salicon()), strict=False)
        )
    if name == "nusef":
        return {"NUSEF_database.zip": zipped(layouts.nusef())}
    present, absent, scanpaths = layouts.coco_freeview()
    contents = zipped(present), zipped(absent), scanpaths
    return {file.name: one for file, one in zip(COCO_FREEVIEW.archives, contents, strict=True)}


@pytest.mark.parametrize("name", ["salicon", "coco-freeview", "nusef"])
def test_the_same_fixations_as_pysaliencys_importer(pysaliency, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    origins = sorted(write_files(Path("in"), archives_of(name)).iterdir())
    ours = dataset_source(name).fetch(tmp_path / "data", origins)
    run([*pysaliency, "imported", name.replace("-", "_"), "in", "theirs.json"])
    theirs = json.loads(Path("theirs.json").read_text())
    assert {row[0] for row in theirs} == set(ours.fixations)
    for stimulus in ours.stimuli:
        points = sb.Fixations(*np.array([row[1:] for row in theirs if row[0] == stimulus.id]).T)
        both = points.within(stimulus.shape), ours.fixations[stimulus.id]
        np.testing.assert_allclose(*(sorted(zip(p.x, p.y, strict=True)) for p in both), atol=1e-9)


def test_validate_agrees_with_the_leaderboards_reader(pysaliency, tmp_path, monkeypatch):
    if "SALIENCY_BENCHMARKING" not in os.environ:
        pytest.skip("needs SALIENCY_BENCHMARKING: a clone of matthias-k/saliency-benchmarking")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cat2000, "IMAGES_PER_CATEGORY", 1)
    write_files(Path("cat2000"), layouts.cat2000(1, test=True))
    maps = {f"{c}/002.png": encoded(layouts.points(0), "PNG") for c in cat2000.CATEGORIES}
    cases = [*SPOILED.values(), *SOUND.values()]
    archives = [shutil.move(changed(maps, case), f"{n}.zip") for n, case in enumerate(cases)]
    ours = [False] * len(archives)
    for number, archive in enumerate(archives):
        with suppress(sb.BenchError):
            ours[number] = sb.validate(archive, "cat2000-test", data_dir=tmp_path).maps == 20
    theirs = run([*pysaliency, "accepts", "cat2000", *archives])[0].splitlines()[-1]
    assert json.loads(theirs) == ours == [False] * len(SPOILED) + [True] * len(SOUND)


@pytest.mark.parametrize("file_format", ["png", "npy", "jpg"])
def test_pysaliency_reads_our_export(pysaliency, tmp_path, monkeypatch, file_format):
    monkeypatch.setattr(cat2000, "IMAGES_PER_CATEGORY", 2)
    images = write_files(tmp_path / "cat2000", layouts.cat2000(2, test=True))
    sb.export("bms", "cat2000-test", tmp_path / "a.zip", format=file_format, data_dir=tmp_path)
    run([*pysaliency, "read", tmp_path / "a.zip", images, tmp_path / "read.npz"])
    stimuli = sorted(sb.load_dataset("cat2000-test", tmp_path).stimuli, key=lambda s: s.path)
    for stimulus, theirs in zip(stimuli, np.load(tmp_path / "read.npz").values(), strict=True):
        assert sb.metrics.cc(theirs, sb.load_model("bms").predict(stimulus)) > 0.999
