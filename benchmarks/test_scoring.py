"""Scoring against pysaliency and plain POT, at equal results."""

import json

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

import saliency_bench as sb
from benchmarks.conftest import DATA_DIR, cpu_seconds, run
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.resize import resize
from saliency_bench.metrics.distribution import emd_grids
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.metrics.transport import transport_cost
from tests.support import BENCH, save_image

SCORE = ["-d", "osie", "--protocol", "tuebingen", "--json"]


@pytest.fixture(scope="module")
def maps(osie, tmp_path_factory):
    """Itti-Koch's maps of all 700 images, as 8-bit PNG and as float32."""
    folder, model = tmp_path_factory.mktemp("maps"), sb.load_model("itti-koch")
    (folder / "npy").mkdir()
    for stimulus in osie.stimuli:
        saliency = model.predict(stimulus)
        save_image(folder / "png" / f"{stimulus.id}.png", np.rint(255 * saliency).astype(np.uint8))
        np.save(folder / "npy" / f"{stimulus.id}.npy", saliency)
    return folder


@pytest.mark.benchmark(timer=cpu_seconds)
@pytest.mark.parametrize("tool", ["bench", "pysaliency"])
@pytest.mark.parametrize("kind", ["png", "npy"])
def test_700_maps(request, benchmark, command, maps, kind, tool):
    benchmark.group = f"700 OSIE maps, {kind}, CPU time"
    ours = [*BENCH, "score", maps / kind, *SCORE, "--jobs", 1]
    if tool == "bench":
        assert json.loads(command(ours, rounds=5))["dataset"]["images"] == 700
        return
    theirs = command(
        [*request.getfixturevalue("pysaliency"), "score", maps / kind, DATA_DIR / "osie"]
    )
    expected = json.loads(theirs.splitlines()[-1])
    assert json.loads(run(ours)[0])["summary"][kind] == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module")
def mit_maps(mit1003, tmp_path_factory):
    """Itti-Koch's maps of the first 200 images."""
    folder, model = tmp_path_factory.mktemp("mit"), sb.load_model("itti-koch")
    for stimulus in mit1003.stimuli[:200]:
        levels = np.rint(255 * model.predict(stimulus)).astype(np.uint8)
        save_image(folder / f"{stimulus.id}.png", levels)
    return folder


@pytest.mark.benchmark(group="protocol mit, CPU time", timer=cpu_seconds)
@pytest.mark.parametrize(
    "words",
    [
        "score {maps} -d mit1003 --limit 200",
        "score {maps} -d mit1003 --limit 10 --kind density --metric sauc",
        "score {maps} -d mit1003 --limit 200 --convert --metric ig",
        "run -m human-one -d osie --limit 100",
    ],
    ids=["many sizes", "sauc of a density", "convert", "human-one"],
)
def test_costly_ways_to_score(command, osie, mit_maps, words):
    assert "protocol mit" in command([*BENCH, *words.format(maps=mit_maps).split(), "--jobs", 1])


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("folders", [2, 8])
def test_jobs(benchmark, command, maps, tmp_path, folders, jobs):
    benchmark.group = f"{folders} folders of 700 maps, protocol mit, wall time"
    links = [tmp_path / str(number) for number in range(folders)]
    for number, link in enumerate(links):
        link.symlink_to(maps / ("png", "npy")[number % 2])
    words = "score", *links, "-d", "osie", "--jobs", jobs, "--json"
    assert len(json.loads(command([*BENCH, *words], rounds=2))["summary"]) == folders


@pytest.mark.benchmark(group="start-up, wall time")
@pytest.mark.parametrize(
    "words", ["--help", "list", "run -m iseel -d osie --limit 5", "run -m gaussian -d osie"]
)
def test_start_up_and_repeats(command, osie, tmp_path, words):
    first, _ = run([*BENCH, *words.split()], tmp_path)
    assert command([*BENCH, *words.split()], rounds=5, cache=tmp_path) == first


def full_problem(source, target):
    cells = np.argwhere(np.ones(source.shape))
    # The resize leaves small negative cells, which POT refuses. A common shift changes no cost.
    shift = np.maximum(0, -np.minimum(source, target))
    return ot.emd2(
        (source + shift).ravel(), (target + shift).ravel(), cdist(cells, cells), numItermax=10**9
    )


@pytest.mark.benchmark(timer=cpu_seconds)
@pytest.mark.parametrize("solver", ["bench", "ot.emd2"])
@pytest.mark.parametrize("shape", [(768, 1024), (1080, 1920)], ids=["24x32", "34x60"])
def test_emd(benchmark, osie, shape, solver):
    benchmark.group = f"EMD of 12 pairs of {shape[1]}x{shape[0]}, CPU time"
    grids = []
    for stimulus, name in zip(
        osie.stimuli[100:112], ["itti-koch", "gbvs", "bms", "aim"] * 3, strict=True
    ):
        human = blur_points(osie.fixations[stimulus.id], stimulus.shape, 24, mirror=False)
        planes = sb.load_model(name).predict(stimulus), human
        grids.append(
            emd_grids(*(PreparedMap(resize(plane, shape, "bilinear")) for plane in planes))
        )
    ours = [transport_cost(source - target) for source, target in grids]
    solve = (
        full_problem
        if solver == "ot.emd2"
        else lambda source, target: transport_cost(source - target)
    )
    costs = benchmark.pedantic(lambda: [solve(*pair) for pair in grids], rounds=3)
    assert costs == pytest.approx(ours, abs=1e-7)
