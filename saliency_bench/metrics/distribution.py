"""Metrics that compare a map with the human density, both of one size."""

import math
from collections.abc import Iterator

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.resize import resize
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.metrics.transport import transport_cost

_EMD_CELL = 32
_CHUNK = 32_768


def cc(saliency: PreparedMap, density: PreparedMap) -> float:
    if saliency.constant or density.constant:
        return 0.0
    covariance = float(saliency.excess @ density.excess) - 1 / saliency.size
    return max(-1.0, min(1.0, covariance / math.sqrt(saliency.scatter * density.scatter)))


def sim(saliency: PreparedMap, density: PreparedMap, from_minimum: bool) -> float:
    maps = (saliency.excess, density.excess) if from_minimum else (saliency.mass, density.mass)
    return sum(float(np.minimum(p, q, out=work).sum()) for p, q, work in _chunks(*maps))


def kl(saliency: PreparedMap, density: PreparedMap, epsilon: float) -> float:
    total = 0.0
    for p, q, work in _chunks(saliency.mass, density.mass):
        np.add(p, epsilon, out=work)
        np.divide(q, work, out=work)
        work += epsilon
        total += float(q @ np.log(work, out=work))
    return total


def emd(saliency: PreparedMap, density: PreparedMap) -> float:
    source, target = emd_grids(saliency, density)
    return transport_cost(source - target)


def emd_grids(saliency: PreparedMap, density: PreparedMap) -> tuple[Array, Array]:
    """Both maps on the benchmark's coarse grid, each with sum 1."""
    height, width = density.shape
    grid = math.ceil(height / _EMD_CELL), math.ceil(width / _EMD_CELL)
    source = resize(saliency.mass.reshape(saliency.shape), grid)
    target = resize(density.mass.reshape(density.shape), grid, scale=1 / _EMD_CELL)
    return source / source.sum(), target / target.sum()


def _chunks(first: Array, second: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Pieces of two arrays and of a scratch array, small enough to stay in the CPU's cache."""
    scratch = np.empty(min(_CHUNK, len(first)))
    for start in range(0, len(first), _CHUNK):
        piece = first[start : start + _CHUNK]
        yield piece, second[start : start + _CHUNK], scratch[: len(piece)]
