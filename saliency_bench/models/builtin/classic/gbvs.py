"""Graph-based visual saliency, with the released defaults."""

from functools import lru_cache

import numpy as np

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.imaging.planes import mix
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.models.builtin.classic.harel import (
    finish,
    orientation_energy,
    pyramid,
    without_noise,
)

_RGB_TO_DKL = np.array(
    [[0.4134, 1.3425, 0.2604], [0.6334, -0.3702, -0.2656], [-0.1708, -0.5278, 0.6956]]
)
_MONITOR_GAMMA = 1.7


def saliency(pixels: Array, smoothing: float) -> Array:
    levels = pyramid(pixels, 4)
    size = scaled_shape(full := shape_of(levels[0]), 32 / max(full))
    master = np.zeros(size[0] * size[1], np.float32)
    for level in levels[2:]:
        colour = mix(_RGB_TO_DKL, level[:3] ** _MONITOR_GAMMA)
        features = np.concatenate([level[3:], orientation_energy(level[3]), colour])
        for plane in resize(without_noise(features), size):
            master += _activation(plane.ravel(), _closeness(size)) ** 1.5
    return finish(master.reshape(size), smoothing)


def _activation(values: Array, closeness: Array) -> Array:
    """The random walk's equilibrium. Weights are symmetric, so it is each node's share of them."""
    differences = values[:, None] - values
    weights: Array = np.einsum("ij,ij->i", np.abs(differences, out=differences), closeness)
    total = weights.sum()
    return weights / total if total > 0 else np.full_like(values, 1 / len(values))


@lru_cache(maxsize=8)
def _closeness(size: Shape) -> Array:
    sigma = 0.15 * sum(size) / 2
    offsets = (np.subtract.outer(np.arange(side), np.arange(side)) for side in size)
    rows, columns = (np.exp(-0.5 * (offset / sigma) ** 2) for offset in offsets)
    return np.kron(rows, columns).astype(np.float32)
