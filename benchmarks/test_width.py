"""Every command at the usual size and at ten times it, on simulated data. Wall time and memory."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.conftest import run
from saliency_bench.datasets.builtin.cat2000 import CATEGORIES
from tests import layouts
from tests.support import BENCH, blob, encoded, make_study

COMMANDS = {
    "run": "run -m gaussian -d {study}",
    "run-ig": "run -m center-bias -d {study} --protocol tuebingen --metric ig",
    "score": "score {study}/images -d {study} --protocol tuebingen",
    "fit": "fit -m center-bias -d {study} --out {out}",
    "tune": "tune -m gaussian -d {study} --trials 1 --out {out}",
    "predict": "predict -m gaussian {study}/images --out {out}",
    "report": "report {study}/result --out {out}",
    "compare": "compare {study}/result {study}/result",
}


def simulate(folder, count, shape):
    """100 fixations on each image, whose files are hard links to a few."""
    stream = np.random.RandomState(0)
    (folder / "images").mkdir()
    for n in range(count):
        path = folder / "images" / f"{n}.png"
        if n < 10:
            spot = blob(shape, *stream.rand(2) * shape, shape[0] / 4)
            path.write_bytes(encoded((255 * spot).astype(np.uint8), "PNG"))
        else:
            os.link(path.with_stem(str(n % 10)), path)
    x, y = (stream.beta(3, 3, 100 * count) * side for side in shape[::-1])
    rows = np.c_[np.arange(100 * count) // 100, np.arange(100 * count) % 10, x, y]
    np.savetxt(
        folder / "fixations.csv", rows, "%d,%d,%.1f,%.1f", header="image,subject,x,y", comments=""
    )
    (folder / "dataset.toml").write_text(f"sigma = {shape[0] / 27}\nsimulated = true")
    return folder


@pytest.fixture(scope="module", params=[1000, 10_000])
def study(request, tmp_path_factory):
    folder = simulate(tmp_path_factory.mktemp("study"), request.param, (240, 320))
    models = "-m", "gaussian", "-m", "uniform", "--metric", "nss", "--metric", "sauc"
    run([*BENCH, "run", *models, "-d", folder, "--out", folder / "result"])
    return folder


@pytest.mark.parametrize("name", COMMANDS)
def test_many_images(benchmark, command, study, tmp_path, name):
    benchmark.group = "1,000 and 10,000 images of 320x240"
    assert command(
        [*BENCH, *(word.format(study=study, out=tmp_path) for word in COMMANDS[name].split())]
    )


@pytest.mark.benchmark(group="1,000 and 10,000 images of 320x240")
def test_many_images_from_python(command, study):
    call = "sb.evaluate(lambda image: image[..., 0], sys.argv[1], protocol='tuebingen')"
    code = f"import saliency_bench as sb, sys; print({call}.summary())"
    assert "nss" in command([sys.executable, "-c", code, study])


@pytest.mark.benchmark(group="100 maps of two sizes, protocol mit")
@pytest.mark.parametrize("shape", [(342, 608), (1080, 1920)], ids=["608x342", "1920x1080"])
def test_large_maps(command, tmp_path, shape):
    folder = simulate(tmp_path, 100, shape)
    assert "100 images" in command([*BENCH, "score", folder / "images", "-d", folder])


@pytest.mark.benchmark(group="export with validation")
def test_cat2000_sized_export(command, tmp_path):
    image = tmp_path / "grey.jpg"
    image.write_bytes(encoded(np.full((1080, 1920), 127, np.uint8), "JPEG"))
    for category in CATEGORIES:
        (folder := Path(tmp_path, "cat2000/testSet/Stimuli", category)).mkdir(parents=True)
        for number in range(2, 201, 2):
            os.link(image, folder / f"{number:03}.jpg")
    words = "export", "-m", "gaussian", "-d", "cat2000-test", "--data-dir", tmp_path
    assert "2000 maps" in command([*BENCH, *words, "--out", tmp_path / "a.zip"])
    (tmp_path / "a.zip").unlink()


@pytest.mark.benchmark(group="predict --overlay on 48 megapixels")
@pytest.mark.parametrize("name", ["gaussian", "iseel", "dino-readout"])
def test_a_large_photograph(command, tmp_path, name):
    blocks = np.random.RandomState(0).randint(0, 256, (60, 80, 3), np.uint8)
    (tmp_path / "a.jpg").write_bytes(encoded(blocks.repeat(100, 0).repeat(100, 1), "JPEG"))
    words = "predict", "-m", name, tmp_path / "a.jpg", "--overlay", "--out", tmp_path / "out"
    assert "1 map" in command([*BENCH, *words])


@pytest.mark.benchmark(group="loading 15,000 SALICON files again")
def test_salicon(command, tmp_path):
    """Hard links to one image and to one file of 60 workers' 480 fixations."""
    gaze = np.zeros((60, 1), [("fixations", object)])
    for worker, rows in enumerate(np.random.RandomState(0).randint(1, 480, (60, 8, 2))):
        gaze[worker, 0] = (rows,)
    contents = {"jpg": layouts.photograph(0, (480, 640)), "mat": layouts.mat(gaze=gaze)}
    for split, count in (("train", 10_000), ("val", 5000)):
        (folder := tmp_path / "salicon" / split).mkdir(parents=True)
        for suffix, content in contents.items():
            (first := folder / f"COCO_{split}_0.{suffix}").write_bytes(content)
            for number in range(1, count):
                os.link(first, first.with_stem(f"COCO_{split}_{number}"))
    words = [
        *BENCH,
        "run",
        "-m",
        "uniform",
        "-d",
        "salicon",
        "--data-dir",
        tmp_path,
        "--limit",
        1,
        "--metric",
        "nss",
    ]
    run(words, tmp_path / "cache")
    assert "1 image of 15000" in command(words, cache=tmp_path / "cache")


@pytest.mark.benchmark(group="loading a million rows, wall time")
@pytest.mark.parametrize("form", ["Data Viewer", "Tobii samples"])
def test_a_million_rows(command, tmp_path, form):
    study = make_study(tmp_path / "study", ids=[f"i{n}" for n in range(100)], shape=(600, 800))
    stream, sampled = np.random.default_rng(0), form == "Tobii samples"
    header = (
        "Participant name\tPresented Media name\tEye movement type index\tRecording timestamp\t"
        "Gaze event duration\tFixation point X\tFixation point Y\tEye movement type"
        if sampled
        else "RECORDING_SESSION_LABEL\tpicture\tCURRENT_FIX_INDEX\tCURRENT_FIX_START\t"
        "CURRENT_FIX_DURATION\tCURRENT_FIX_X\tCURRENT_FIX_Y\tEVENT"
    )
    places = stream.normal((400, 300), 90, (10**6, 2)).round(2).tolist()
    with study.table.open("w", encoding="utf-8" if sampled else "utf-16") as file:
        file.write(header + "\tOTHER" * 12 + "\n")
        for row in range(10**6):
            trial, number = (row // 500, row // 25) if sampled else (row // 20, row)
            x, y = places[number]
            time = 4 * row if sampled else 250 * (row % 20)
            cells = f"p{trial // 100}", f"i{trial % 100}.png", number % 20 + 1, time, 240, x, y
            file.write("\t".join(map(str, cells)) + "\tFixation" + "\t12.345" * 12 + "\n")
    load = f"import saliency_bench as sb; print(sb.load_dataset('{study.folder}').fixation_count)"
    assert int(command([sys.executable, "-c", load])) > (39_000 if sampled else 990_000)
