"""Running models: results, the cache, overlap and folds, and the human rows."""

import gc
import json
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import saliency_bench as sb
from saliency_bench.core.cache import Cache
from saliency_bench.execution import executor as execution
from saliency_bench.imaging.partition import assign_folds
from tests.support import BENCH, blob, make_study, read_rows, save_image, write_plugin

COUNTED = """
def model(image, power=1):
    with open("calls.log", "a") as log:
        log.write("x")
    return image.mean(axis=2) ** power
"""
LEARNER = """
import saliency_bench as sb

class Memory(sb.TrainableModel):
    def fit(self, examples, runtime):
        return {"mean": np.mean([example.density() for example in examples], axis=0)}

    def load(self, runtime):
        mean = self.fitted().arrays()["mean"]
        return lambda image: mean
"""


def calls():
    return len(Path("calls.log").read_text())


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


def test_a_pool_larger_than_the_image_is_merged_exactly(tmp_path):
    study = make_study(tmp_path / "s", ids=[f"i{n}" for n in range(12)], shape=(8, 12))
    others = [(x, y) for image, _, x, y in study.rows if image != "i0"]
    expected = sb.metrics.sauc(study.maps["i0"], study.points("i0"), others, protocol="tuebingen")
    for model in (study.maps_folder, lambda image: study.maps["i0"] / 7):
        assert sb.evaluate(model, study.folder, ["sauc"], protocol="tuebingen").scores.sauc[
            0
        ] == pytest.approx(expected)


def test_with_reuse_nothing_is_predicted_again(bench, study):
    run = "run", "-m", f"{write_plugin(COUNTED)}:model", "-d", study.folder, "--reuse"
    first = bench(*run, "--metric", "nss", "--out", "out").out
    assert bench(*run, "--metric", "nss").out == first
    bench(*run, "-m", "gaussian")
    bench(*run, "--protocol", "tuebingen")
    assert calls() == 6
    assert bench(*run, "--metric", "nss", "--set", "power=3").out != first
    assert calls() == 12


def test_changed_data_is_scored_again(study):
    def nss():
        return sb.evaluate(
            f"{write_plugin(COUNTED)}:model", study.folder, ["nss"], reuse=True
        ).scores.nss

    before = nss()
    path = study.folder / "images" / "007.png"
    save_image(path, 255 - np.asarray(Image.open(path)))
    assert nss()[0] == pytest.approx(-before[0])
    study.write_table(
        [
            (image, subject, 1, 1.5) if image == "f" else (image, subject, x, y)
            for image, subject, x, y in study.rows
        ]
    )
    assert nss()[5] < 0 < before[5]
    assert calls() == 7


def test_functions_are_never_confused_with_each_other(study):
    models = [lambda image, sign=sign: 300 + sign * image.mean(axis=2) for sign in (1, -1)]
    first, second = (sb.evaluate(model, study.folder, ["nss"]).scores.nss for model in models)
    np.testing.assert_allclose(first, -second)


def test_the_cache_stays_under_its_cap_and_drops_arrays_first(tmp_path):
    cache = Cache(tmp_path, limit_bytes=100_000)
    cache.put("score", 0.5)
    for number in range(30):
        cache.put(number, np.full(2000, number, np.float64))
    assert sum(status.st_size for status in cache.entries().values()) <= 100_000
    assert (cache.get("score"), cache.get(29)[0], cache.get(0)) == (0.5, 29, None)


def test_folds_predict_each_image_from_the_others(study):
    model = f"{write_plugin(LEARNER)}:Memory"
    result = sb.evaluate(model, study.folder, ["nss"], folds=6)
    others = np.zeros((64, 96))
    for id in list(study.maps)[1:]:
        for x, y in {(int(x), int(y)) for x, y in study.points(id)}:
            others[y, x] += 1
    expected = sb.metrics.nss(
        ndimage.gaussian_filter(others, 4, mode="constant"), study.points("007")
    )
    assert result.scores.nss[0] == pytest.approx(expected)
    assert (
        sb.evaluate(model, study.folder, ["nss"], folds=6, limit=1).scores.nss[0]
        == result.scores.nss[0]
    )


def test_folds_are_balanced_over_categories():
    stimuli = sb.load_dataset("demo").stimuli
    folds = assign_folds(stimuli, 3)
    for category in {stimulus.category for stimulus in stimuli}:
        assert np.bincount([folds[s.id] for s in stimuli if s.category == category]).tolist() == [
            2,
            2,
            2,
        ]


def test_center_bias_is_exactly_leave_one_out(study):
    whole = sb.evaluate(sb.fit("center-bias", study.folder, "all"), study.folder)
    without = sb.evaluate(sb.fit("center-bias", study.folder, "five", limit=5), study.folder)
    assert whole.values["all"]["f"] == without.values["five"]["f"]
    assert "leave-one-out" in str(whole)


def test_human_rows(study):
    result = sb.evaluate(
        ["human-one", "human-rest", "human-all"], study.folder, ["nss", "cc"], protocol="tuebingen"
    )

    def nss(predicting):
        counts, rest = np.zeros((64, 96)), []
        for image, subject, x, y in study.rows:
            if image == "d" and subject in predicting:
                counts[int(y), int(x)] += 1
            elif image == "d":
                rest.append((x, y))
        return sb.metrics.nss(ndimage.gaussian_filter(counts, 4), rest, protocol="tuebingen")

    everyone = {"s0", "s1", "s2", "s3"}
    assert result.values["human-one"]["d"]["nss"] == pytest.approx(
        np.mean([nss({s}) for s in everyone])
    )
    assert result.values["human-rest"]["d"]["nss"] == pytest.approx(
        np.mean([nss(everyone - {s}) for s in everyone])
    )
    assert result.means()["human-all"]["cc"] == pytest.approx(1)
    study.table.write_text(study.table.read_text().replace("subject", "other"))
    with pytest.raises(sb.BenchError, match="observer id"):
        sb.evaluate("human-rest", study.folder)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("-m gausian -d demo", "Did you mean 'gaussian'"),
        ("-m gaussian -d mit103", "Did you mean 'mit1003'"),
        ("-m gaussian -d demo --metric nns", "Did you mean 'nss'"),
        ("-m iseel -d demo --set alhpa=2", "Did you mean 'alpha'"),
        ("-m iseel -d demo --set n=0", "n = 0"),
        ("-m iseel -d demo --set hidden=5", "fitted with hidden = 20"),
        ("-m iseel -m gaussian -d demo --set sigma=2", "--set iseel.sigma=VALUE"),
        ("-m gaussian -d demo --metric auc", "--protocol tuebingen"),
        ("-m gaussian -d demo --metric ig", "--convert"),
        ("-m gaussian -d demo --split tset", "Did you mean 'test'"),
        ("-m gaussian -d demo --folds 3", "trainable"),
        ("-m gaussian -d demo --sigma 0", "sigma must"),
        ("-m missing.py:Model -d demo", "missing.py does not exist"),
    ],
)
def test_mistakes_get_a_short_message(bench, arguments, hint):
    error = bench("run", *arguments.split(), code=2).err
    assert hint in error
    assert len(error.splitlines()) <= 3


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"torch", "pandas", "matplotlib", "numpy"}),
        ("list", {"torch", "pandas", "matplotlib", "scipy", "cv2"}),
        ("score study-maps -d study --out out", {"torch", "matplotlib"}),
    ],
)
def test_commands_import_only_what_they_need(study, monkeypatch, command, unwanted):
    monkeypatch.delenv("POT_BACKEND_DISABLE_PYTORCH")
    arguments = [sys.executable, "-X", "importtime", *BENCH[1:], *command.split()]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert imported & unwanted == set()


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


def test_worker_processes_give_the_same_scores_and_errors(tmp_path, monkeypatch):
    study = make_study(tmp_path / "s", ids=list(map(str, range(16))))
    archive = shutil.make_archive("maps", "zip", study.maps_folder)
    models = [archive, "bms", "center-bias", "human-rest"]
    in_threads = sb.evaluate(models, study.folder, jobs=2, cache=False, convert=True)
    pools, process_map = [], execution.process_map
    monkeypatch.setattr(execution, "process_map", lambda *a: pools.append(1) or process_map(*a))
    monkeypatch.setattr(execution, "PIXELS_WORTH_PROCESSES", 0)
    assert sb.evaluate(models, study.folder, jobs=2, convert=True).values == in_threads.values
    sb.evaluate(lambda image: image[..., 0], study.folder, jobs=2)  # Users' objects stay here.
    assert len(pools) == 3  # Two conversions, and the scoring.
    (study.maps_folder / "7.png").unlink()
    np.save(study.maps_folder / "7.npy", np.full((64, 96), np.nan))
    with pytest.raises(sb.BenchError, match=r"7\.npy.*NaN"):
        sb.evaluate(study.maps_folder, study.folder, ["nss"], jobs=2)


def test_matching_gives_each_map_the_histogram_of_the_other_images_densities(tmp_path):
    """All densities are one blob in different places, so matching undoes any rising distortion."""
    study = make_study(tmp_path / "s", ids="abc", shape=(128, 192))
    study.table.unlink()
    shutil.copytree(study.maps_folder, study.folder / "densities")

    def distorted(image):
        brightest = ndimage.center_of_mass(image[..., 0] > 150)
        return blob((128, 192), *brightest, 40)

    plain, matched = (
        sb.evaluate(distorted, study.folder, ["sim", "emd", "cc"], match_histogram=on).summary()
        for on in (False, True)
    )
    assert list(matched.index) == ["distorted [matched]"]
    assert plain.sim.item() < 0.3 < 0.93 < matched.sim.item()
    assert matched.emd.item() < plain.emd.item() / 5
    assert matched.cc.item() == plain.cc.item()
    cached = [
        sb.evaluate("fes", "s", ["sim"], match_histogram=on).scores.sim[0] for on in (False, True)
    ]
    assert cached[0] != cached[1]
