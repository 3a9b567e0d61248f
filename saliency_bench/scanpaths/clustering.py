"""The clusters of an image's human fixations, which Sequence Score uses as regions."""

from collections.abc import Iterator

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.scanpaths.pairs import positions_within

_NEIGHBOUR_SHARE = 0.3
_BANDWIDTH_FACTORS = (0.2, 0.5, 0.8, 1, 1.2, 1.5, 1.8)
_SETTLED = 0.001
"""A move of at most this many bandwidths ends the mean shift."""
_MOST_MOVES = 301
_MOST_DISTANCES = 1_000_000


def find_clusters(points: Array, lengths: Array) -> Array:
    """The centres, k x 2. `points` holds paths of these lengths, one after the other."""
    neighbour = max(int(_NEIGHBOUR_SHARE * len(points)), 1) - 1
    reach = [np.partition(d, neighbour)[:, neighbour].copy() for d in _distances(points, points)]
    if not any(part.any() for part in reach):
        return np.unique(points, axis=0)  # Too few different points to have a bandwidth.
    bandwidth = float(np.concatenate(reach).mean())
    is_saccade = positions_within(lengths)[1:] > 0

    def merit(centres: Array) -> float:
        changes = (np.diff(nearest(points, centres)) != 0)[is_saccade]
        return float((changes.sum() - (~changes).sum()) / len(centres))

    return max((_mean_shift(points, f * bandwidth) for f in _BANDWIDTH_FACTORS), key=merit)


def nearest(points: Array, centres: Array) -> Array:
    """Each point's label. Without centres, all labels are 0."""
    if not len(points) or not len(centres):
        return np.zeros(len(points), np.intp)
    return np.concatenate([part.argmin(axis=1) for part in _distances(points, centres)])


def _mean_shift(points: Array, bandwidth: float) -> Array:
    """With a flat kernel, and a seed at every point."""
    seeds, settled = points, []
    with_ones = np.column_stack([points, np.ones(len(points))])
    for move in range(1, _MOST_MOVES + 1):
        sums = np.concatenate([(d <= bandwidth) @ with_ones for d in _distances(seeds, points)])
        means = sums[:, :2] / sums[:, 2:]
        stops = (np.hypot(*(means - seeds).T) <= _SETTLED * bandwidth) | (move == _MOST_MOVES)
        settled.append(np.column_stack([means, sums[:, 2]])[stops])
        # Seeds that have met stay together, so one of them is enough.
        seeds = np.unique(means[~stops].view(np.complex128)).view(np.float64).reshape(-1, 2)
        if not len(seeds):
            break
    x, y, support = np.concatenate(settled).T
    modes, centres = (x + 1j * y)[np.lexsort((y, x, support))[::-1]], []
    while len(modes):
        centres.append(modes[0])
        modes = modes[np.abs(modes - modes[0]) > bandwidth]
    return np.column_stack([np.real(centres), np.imag(centres)])


def _distances(rows: Array, columns: Array) -> Iterator[Array]:
    """The matrix of distances, some rows at a time."""
    from scipy.spatial.distance import cdist

    step = max(1, _MOST_DISTANCES // max(len(columns), 1))
    return (cdist(rows[start : start + step], columns) for start in range(0, len(rows), step))
