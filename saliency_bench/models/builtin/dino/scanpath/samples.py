"""What the history network learns from: each fixation's cell, among a few cells drawn at random.

Telling the fixated cell from the drawn ones (ranking noise-contrastive estimation) fits the same
model as the likelihood over all cells would, at a small part of the cost.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.fixations import Fixations
from saliency_bench.models.builtin.dino.scanpath.features import Scene
from saliency_bench.models.builtin.dino.scanpath.network import with_dataset

_CELLS = 48
_WITHOUT_DURATIONS = 0.15
# The share of the trials that stand for an unknown study, and how such studies differ.
_UNKNOWN = 0.4
_SCALE_DEVIATION = 0.2
_BEGINS_ON_THE_CROSS = 0.1
_CROSS_DEVIATION = 0.5
_MERGES_FIXATIONS = 0.4
_MERGED_WITHIN = (0.5, 2.0)


class Samples(NamedTuple):
    """Each array has one row for each fixation."""

    cells: Array
    """Features x cells. The first cell is the fixated one."""
    offsets: Array
    """For each cell, its log density minus the logarithm of its chance to be drawn."""
    contexts: Array
    weights: Array
    landed_contexts: Array
    """The context once the eye has landed, from which the duration is predicted."""
    durations: Array

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Study(NamedTuple):
    """Which of so many training datasets a trial comes from, or -1."""

    number: int
    datasets: int


def unbroken_trials(fixations: Fixations) -> list[Array]:
    """Rows of x, y, duration and weight. A trial ends where a fixation is missing from it."""
    unknown = np.full(len(fixations), np.nan)
    durations = unknown if fixations.duration is None else fixations.duration
    weights = np.ones(len(fixations)) if fixations.weight is None else fixations.weight
    rows, trials = np.column_stack([fixations.x, fixations.y, durations, weights]), []
    for positions in fixations.trials():
        assert fixations.index is not None
        trials.append(rows[positions[fixations.index[positions] <= np.arange(len(positions)) + 1]])
    return [trial for trial in trials if len(trial)]


def image_samples(
    log_density: Array,
    shape: Shape,
    trials: Sequence[Array],
    study: Study,
    generator: np.random.RandomState,
) -> Samples:
    scene, centre = Scene(log_density, shape), np.array(shape[::-1]) / 2
    parts: list[tuple[object, ...]] = []
    for trial in trials:
        own_scene, own_study = scene, study
        if generator.random_sample() < _UNKNOWN:
            own_scene = Scene(log_density, shape, generator.lognormal(0, _SCALE_DEVIATION))
            own_study = study._replace(number=-1)
            # Some programs that detect fixations join those that are close together.
            if generator.random_sample() < _MERGES_FIXATIONS:
                trial = _merged(trial, generator.uniform(*_MERGED_WITHIN) * scene.unit)
            # Many studies keep the fixation on the cross, which the training datasets leave out.
            if generator.random_sample() < _BEGINS_ON_THE_CROSS:
                cross = generator.normal(centre, _CROSS_DEVIATION * scene.unit)
                trial = np.vstack([[*cross, *trial[generator.randint(len(trial)), 2:]], trial])
        path = np.vstack([[*centre, np.nan, 0], trial])
        parts += _trial_samples(own_scene, path, own_study, generator)
    return Samples(*map(np.array, zip(*parts, strict=True)))


def _merged(trial: Array, distance: float) -> Array:
    """After a saccade that is shorter than `distance`, the earlier fixation simply goes on."""
    lengths = np.hypot(*np.diff(trial[:, :2], axis=0).T)
    (kept,) = np.append(True, lengths >= distance).nonzero()
    merged: Array = trial[kept]
    merged[:, 2] = np.add.reduceat(trial[:, 2], kept)
    return merged


def _trial_samples(
    scene: Scene, path: Array, study: Study, generator: np.random.RandomState
) -> Iterator[tuple[object, ...]]:
    fixated = np.ravel_multi_index(scene.cells_of(path), scene.grid)
    log_density, salience = scene.log_density.ravel(), np.exp(0.8 * scene.log_density)
    seen = path[:, :3].copy()
    if generator.random_sample() < _WITHOUT_DURATIONS:
        seen[:, 2] = np.nan
    for index in range(1, len(path)):
        # Cells are drawn roughly as people fixate them, since unlikely ones teach little.
        chances = (salience / (scene.distances(path[index - 1]) + 1.5)).ravel()
        running = chances.cumsum(dtype=np.float64)
        drawn = running.searchsorted(generator.uniform(0, running[-1], _CELLS - 1))
        cells = np.concatenate([[fixated[index]], drawn])
        landed = path[: index + 1, :3].copy()
        landed[-1, 2] = np.nan
        yield (
            scene.cell_features(seen[:index])[:, cells].astype(np.float16),
            log_density[cells] - np.log(chances[cells]),
            with_dataset(scene.context(seen[:index]), *study),
            np.float32(path[index, 3]),
            with_dataset(scene.context(landed), *study),
            path[index, 2],
        )
