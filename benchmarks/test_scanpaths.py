"""The similarity metrics against the original programs that are on PyPI, and `dino-scanpath`."""

import numpy as np
import pytest

import saliency_bench as sb
from benchmarks.conftest import cpu_seconds
from saliency_bench.execution.runtime import Runtime
from saliency_bench.execution.threads import one_core_per_call
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.dino.scanpath import DinoScanpath
from saliency_bench.models.scanpath import PreparedImage

# The original programs would take minutes for all images.
EVERY = 35


def multimatch_gaze():
    compare = pytest.importorskip("multimatch_gaze").docomparison
    return (
        lambda path: np.rec.fromarrays(path.T, names="start_x,start_y,duration").view(np.ndarray),
        lambda a, b: compare(a, b, screensize=[800, 600])[0],
    )


def similaritymeasures_dtw():
    dtw = pytest.importorskip("similaritymeasures").dtw
    return lambda path: path[:, :2], lambda a, b: dtw(a, b)[0]


def similaritymeasures_frechet():
    return lambda path: path[:, :2], pytest.importorskip("similaritymeasures").frechet_dist


ORIGINALS = {
    "mm_vector": multimatch_gaze,
    "dtw": similaritymeasures_dtw,
    "frechet": similaritymeasures_frechet,
}


@pytest.mark.benchmark(timer=cpu_seconds, group="all 157,500 pairs of OSIE, CPU time")
@pytest.mark.parametrize("metric", ORIGINALS)
def test_all_pairs(benchmark, osie, metric):
    convert, original = ORIGINALS[metric]()
    images = []
    for own in osie.fixations.values():
        rows = np.column_stack([own.x, own.y, own.duration])
        paths = [rows[own.subject == observer] for observer in np.unique(own.subject)]
        images.append((paths, paths, (600, 800)))
    sample = [list(map(convert, paths)) for paths, *_ in images[::EVERY]]
    with one_core_per_call(include_torch=False):
        found = benchmark.pedantic(sb.scanpaths.score_images, (images, [metric]), rounds=5)
        start = cpu_seconds()
        expected = [[[original(a, b) for b in paths] for a in paths] for paths in sample]
        seconds = (cpu_seconds() - start) * EVERY
    benchmark.extra_info["times_faster"] = round(seconds / benchmark.stats.stats.median)
    np.testing.assert_allclose([one[metric] for one in found[::EVERY]], expected, rtol=0, atol=1e-9)


@pytest.mark.benchmark(timer=cpu_seconds, group="dino-scanpath, one fixation, CPU time")
@pytest.mark.parametrize("step", ["predict", "predict and score"])
def test_one_fixation_of_dino_scanpath(benchmark, osie, step):
    model, stimulus = DinoScanpath(), osie.stimuli[0]
    image = PreparedImage(model, model.responder(Runtime())(Picture(stimulus)), stimulus.shape)
    (history,) = image.sample([8], [0])
    steps = {
        "predict": lambda: image.next_density(history),
        "predict and score": lambda: image.next_density(history).score(400, 300),
    }
    with one_core_per_call(include_torch=False):
        benchmark.pedantic(steps[step], rounds=7, iterations=200)
