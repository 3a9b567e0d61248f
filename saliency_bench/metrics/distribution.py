"""The metrics that compare a map with a human density of the same size."""

import math
from collections.abc import Iterator

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.resize import resize
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.metrics.transport import transport_cost

_EMD_CELL = 32
_CHUNK = 16_384


def cc(saliency: PreparedMap, density: PreparedMap) -> float:
    if saliency.constant or density.constant:
        return 0.0
    p, q = saliency.excess, density.excess
    covariance = float(p.values @ q.values) / (p.total * q.total) - 1 / saliency.size
    return max(-1.0, min(1.0, covariance / math.sqrt(saliency.scatter * density.scatter)))


def sim(saliency: PreparedMap, density: PreparedMap, from_minimum: bool) -> float:
    p, q = (saliency.excess, density.excess) if from_minimum else (saliency.mass, density.mass)
    shared = 0.0
    for predicted, human, work in _chunks(p.values, q.values):
        np.multiply(predicted, q.total / p.total, out=work)
        shared += float(np.minimum(work, human, out=work).sum())
    return min(1.0, shared / q.total)


def kl(saliency: PreparedMap, density: PreparedMap, epsilon: float) -> float:
    """The sum of Q ln(eps + Q / (P + eps)), with both totals taken out of the logarithm."""
    import cv2  # Its logarithm is vectorised on every CPU, and NumPy's only with AVX-512.

    p, q = saliency.mass, density.mass
    ratio, weighted = q.total / p.total, 0.0
    for predicted, human, work in _chunks(p.values, q.values):
        np.add(predicted, epsilon * p.total, out=work)
        np.divide(human, work, out=work)
        work += epsilon * ratio
        weighted += float(human @ cv2.log(work, work).ravel())
    return weighted / q.total - math.log(ratio)


def emd(saliency: PreparedMap, density: PreparedMap) -> float:
    source, target = emd_grids(saliency, density)
    return transport_cost(source - target)


def emd_shape(shape: Shape) -> Shape:
    return math.ceil(shape[0] / _EMD_CELL), math.ceil(shape[1] / _EMD_CELL)


def emd_grids(saliency: PreparedMap, density: PreparedMap) -> tuple[Array, Array]:
    """Both maps on the benchmark's coarse grid, each with sum 1."""
    grid = emd_shape(density.shape)
    source = resize(saliency.mass.values.reshape(saliency.shape), grid)
    target = resize(density.mass.values.reshape(density.shape), grid, scale=1 / _EMD_CELL)
    return source / source.sum(), target / target.sum()


def _chunks(first: Array, second: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Pieces of two arrays and of a scratch array, small enough to stay in the CPU's cache."""
    scratch = np.empty(min(_CHUNK, len(first)))
    for start in range(0, len(first), _CHUNK):
        piece = first[start : start + _CHUNK]
        yield piece, second[start : start + _CHUNK], scratch[: len(piece)]
