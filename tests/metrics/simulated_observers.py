"""Simulated observers whose true density is known, to check the ceiling against.

The tests use a few images. `python -m tests.metrics.simulated_observers [DATASET ...]` uses 300 of
each kind, and prints the tables of docs/statistics.md. It also takes the smoothed fixations of the
datasets as true densities.
"""

import math
import sys
from dataclasses import dataclass

import numpy as np

import saliency_bench as sb
from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.blur import blur, blur_points
from saliency_bench.metrics import ceiling, distribution, location
from saliency_bench.metrics.best_maps import best_for_sim
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.results.text import aligned
from saliency_bench.statistics.estimate import estimate_mean

SHAPE, SIGMA = (192, 256), 8.0


def _blob(y, x, height, width):
    down, across = np.arange(SHAPE[0]) - y, np.arange(SHAPE[1]) - x
    blob = np.outer(np.exp(-0.5 * (down / height) ** 2), np.exp(-0.5 * (across / width) ** 2))
    return blob / blob.sum()


BACKGROUND = 0.8 * _blob(96, 128, 45, 62) + 0.2 / math.prod(SHAPE)


@dataclass(frozen=True)
class Scenes:
    """Some objects of a range of sizes, in sigmas, on a background with a centre bias."""

    objects: int
    sizes: tuple[float, float]
    background: float

    def __call__(self, random):
        density = self.background * BACKGROUND
        for share in random.dirichlet(np.full(self.objects, 2)) * (1 - self.background):
            size = SIGMA * random.uniform(*self.sizes)
            centre = random.uniform(0.12, 0.88, 2) * SHAPE
            density = density + share * _blob(*centre, size, size)
        return density


SCENES = {
    "a few small objects": Scenes(3, (0.5, 1), 0.1),
    "objects of all sizes": Scenes(6, (0.6, 2.5), 0.3),
    "large objects": Scenes(4, (2, 4), 0.4),
    "clutter": Scenes(20, (0.7, 1.5), 0.6),
}


STUDIES = (5, 4, 0), (12, 1, 0), (6, 7, 0), (6, 7, 1), (15, 8, 1), (40, 10, 0)
"""The observers, each one's fixations, and whether they are lifelike."""


def scenes_like(name):
    dataset = sb.load_dataset(name)

    def scene(random):
        stimulus = dataset.stimuli[random.randint(len(dataset.stimuli))]
        points, (down, across) = dataset.fixations[stimulus.id], np.divide(SHAPE, stimulus.shape)
        scaled = Fixations(points.x * across, points.y * down)
        fine, wide = (blur_points(scaled, SHAPE, w * SIGMA, mirror=True) for w in (0.4, 1.3))
        return (0.6 * fine + 0.3 * wide) / len(points) + 0.1 * BACKGROUND

    return scene


def _pixels(density, shape, random):
    return np.searchsorted(np.cumsum(density), random.rand(*shape) * 0.999999 * density.sum())


def look(density, habits, each, random, returns=0.0):
    """Each observer's habit is the share of their fixations that ignore the scene.

    `returns` is the share of fixations that go to the same place as the one before.
    """
    observers, shape = len(habits), (len(habits), each)
    by_habit = random.rand(*shape) < habits[:, None]
    pixels = np.where(by_habit, _pixels(BACKGROUND, shape, random), _pixels(density, shape, random))
    for index in range(1, each):
        again = random.rand(observers) < returns
        pixels[again, index] = pixels[again, index - 1]
    y, x = np.divmod(pixels.ravel(), SHAPE[1])
    return Fixations(x, y, np.repeat(np.arange(observers), each))


def true_and_estimated(scene, observers, each, images, *, lifelike=False):
    """For each metric, two rows: the true density's scores on each image, and their estimates.

    Lifelike observers differ from each other, and look at some places twice in a row.
    """
    random = np.random.RandomState(11)
    habits, habit = random.uniform(0, 0.3 * lifelike, observers), 0.15 * lifelike
    scenes = [scene(random) for _ in range(images)]
    densities = [(1 - habit) * one + habit * BACKGROUND for one in scenes]
    usual = blur(np.mean(densities, axis=0), 2 * SIGMA, "mirror")
    negatives = location.Negatives(_pixels(usual, (5000,), random))
    found = {metric: [] for metric in ceiling.METRICS}
    for seen, density in zip(scenes, densities, strict=True):
        points = look(seen, habits, each, random, returns=0.25 * lifelike)
        pixels, perfect = points.pixels(SHAPE), PreparedMap(density)
        human = PreparedMap(blur_points(points, SHAPE, SIGMA, mirror=False))
        expected = PreparedMap(blur(density, SIGMA, "zero"))
        for_sim = PreparedMap(best_for_sim(expected.values, SIGMA, len(points)))
        estimated = ceiling.Ceiling(points, SHAPE, SIGMA, mirror=False)
        shuffled = location.rank_auc(PreparedMap(density / usual), pixels, negatives)
        found["cc"].append((distribution.cc(expected, human), estimated.cc()))
        found["sim"].append((distribution.sim(for_sim, human, False), estimated.sim()))
        found["emd"].append((distribution.emd(expected, human), estimated.emd()))
        found["nss"].append((location.nss(perfect, pixels, 0), estimated.nss()))
        found["auc"].append((location.rank_auc(perfect, pixels), estimated.auc()))
        found["auc_judd"].append((location.judd_auc(perfect, pixels), estimated.auc_judd()))
        found["sauc"].append((shuffled, estimated.sauc(negatives)))
    return {metric: np.transpose(pairs) for metric, pairs in found.items()}


def error(metric, true, estimated):
    """Of the mean. For NSS and EMD it is a share of the true value."""
    return (estimated.mean() - true.mean()) / (true.mean() if metric in ("nss", "emd") else 1)


def coverage(metric, true, estimated, fixations, images, studies):
    """How often the interval from so many images holds the true mean of all images."""
    hits = []
    for sample in np.random.RandomState(9).choice(estimated, (studies, images)):
        low, high = estimate_mean(sample).interval()
        margin = ceiling.method_error(metric, sample.mean(), fixations)
        hits.append(low - margin <= true.mean() <= high + margin)
    return np.mean(hits)


def _print_tables(scenes):
    errors = [["Largest error", *ceiling.METRICS]]
    coverages = [["Lowest coverage (%)", *ceiling.METRICS]]
    for observers, each, lifelike in STUDIES:
        name, count = f"{observers} x {each}{', lifelike' * lifelike}", observers * each
        found = [
            true_and_estimated(one, observers, each, 300, lifelike=lifelike)
            for one in scenes.values()
        ]
        by_scene = np.array([[error(m, *one[m]) for m in ceiling.METRICS] for one in found])
        errors.append([name, *(f"{max(column, key=abs):+.3f}" for column in by_scene.T)])
        real = by_scene[len(SCENES) :].T
        if real.size:
            errors.append(["  from datasets", *(f"{max(one, key=abs):+.3f}" for one in real)])
        for images in 5, 30, 1000:
            lowest = (
                min(coverage(m, *one[m], count, images, 1000) for one in found)
                for m in ceiling.METRICS
            )
            coverages.append([f"{name}, {images} images", *(f"{100 * c:.1f}" for c in lowest)])
    print(aligned(errors), aligned(coverages), sep="\n\n")


if __name__ == "__main__":
    _print_tables(SCENES | {name: scenes_like(name) for name in sys.argv[1:]})
