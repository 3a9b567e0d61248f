"""`evaluate` and `bench run`: the scores and files that they give."""

import gc
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import make_study, read_rows


def test_the_table_and_the_files(bench):
    table = bench("run", "-m", "gaussian", "-m", "uniform", "-d", "demo", "--out", "out").out
    assert table.startswith("demo (simulated observers), 30 images, protocol mit")
    rows = read_rows("out/scores.csv")
    assert (
        ",".join(rows[0])
        == "model,dataset,image,category,auc_judd,auc_borji,sauc,sim,emd,cc,kl,nss"
    )
    assert (len(rows), rows[0]["image"], rows[0]["category"]) == (60, "brightness/01", "brightness")
    record = json.loads(Path("out/run.json").read_text())
    assert record["models"][0]["parameters"] == {"sigma": 0.25}
    assert record["libraries"]["numpy"] == np.__version__
    assert json.loads(bench("run", "-m", "gaussian", "-d", "demo", "--json").out)["summary"][
        "gaussian"
    ]["nss"] == pytest.approx(np.mean([float(row["nss"]) for row in rows[:30]]))
    assert sb.Result.load("out").values == sb.evaluate(["gaussian", "uniform"], "demo").values


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
def test_limit_split_and_jobs_change_no_score(protocol):
    def run(**options):
        return sb.evaluate("gaussian", "demo", protocol=protocol, cache=False, **options).values[
            "gaussian"
        ]

    whole = run(jobs=1)
    assert run(jobs=3) == whole
    part = run(split="test", limit=3)
    assert len(part) == 3
    assert part.items() <= whole.items()


@pytest.mark.parametrize("kind", ["map", "density", "converted", "human-one"])
def test_memory_does_not_grow_with_the_images(tmp_path, kind):
    shape = (300, 400)
    study = make_study(tmp_path / "s", ids=list(map(str, range(16))), shape=shape)

    def brightness(image):
        return image[..., 0] + 1.0

    brightness.output = "density" if kind == "density" else "map"
    model = kind if kind == "human-one" else brightness
    options = {"jobs": 1, "cache": False, "convert": kind == "converted"}

    def peak(limit):
        tracemalloc.start()
        gc.disable()  # A reference cycle holds its maps for hundreds of images.
        try:
            sb.evaluate(model, study.folder, limit=limit, **options)
            return tracemalloc.get_traced_memory()[1]
        finally:
            gc.enable()
            tracemalloc.stop()

    peak(1)  # Imports and filters.
    assert peak(16) - peak(4) < 4 * np.zeros(shape).nbytes
