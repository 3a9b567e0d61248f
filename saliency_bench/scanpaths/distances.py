"""The metrics that measure distances between fixations: DTW, Fréchet and STDE."""

from functools import partial

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.scanpaths.alignment import Batch, Diagonal, fill_tables, in_batches
from saliency_bench.scanpaths.pairs import Pairs


def dtw(pairs: Pairs) -> Array:
    return in_batches(partial(_best_alignment, np.add), pairs, pairs.points(), pairs.lengths)


def frechet(pairs: Pairs) -> Array:
    return in_batches(partial(_best_alignment, np.maximum), pairs, pairs.points(), pairs.lengths)


def stde(pairs: Pairs) -> Array:
    scaled = pairs.points() / pairs.image_sizes().max(axis=0)
    return in_batches(_stde, pairs, scaled, pairs.lengths)


def from_first_pair(unmatched: int) -> float:
    """The border of a table whose alignments must begin with the first item of both sequences."""
    return np.inf if unmatched else 0.0


def extend_alignments(combine: np.ufunc, a: Array, b: Array, cells: Diagonal) -> None:
    """Combine the cheapest way into each cell with the distance between its two points."""
    np.minimum(cells.i_back, cells.j_back, out=cells.out)
    np.minimum(cells.out, cells.both_back, out=cells.out)
    combine(cells.out, np.abs(a[cells.i] - b[cells.j]), out=cells.out)


def _best_alignment(combine: np.ufunc, a: Batch, b: Batch) -> Array:
    return fill_tables(a, b, partial(extend_alignments, combine, a.items, b.items), from_first_pair)


def _stde(human: Batch, predicted: Batch) -> Array:
    distances = np.abs(human.items[:, None] - predicted.items)
    n, m, _ = distances.shape
    # A run that passes the end of the human path is never the closest one.
    distances += np.where(np.arange(n)[:, None, None] < human.lengths, 0, np.inf)
    run_sums, total = np.zeros_like(distances), np.zeros(len(human.lengths))
    longest_run = np.minimum(human.lengths, predicted.lengths)
    for k in range(1, longest_run.max() + 1):
        run_sums = run_sums[: n - k + 1, : m - k + 1]
        run_sums += distances[k - 1 :, k - 1 :]
        runs = predicted.lengths - k + 1
        closest = np.where(np.arange(m - k + 1)[:, None] < runs, run_sums.min(axis=0), 0)
        mean_distance = closest.sum(axis=0) / (k * np.maximum(runs, 1))
        total += np.where(k <= longest_run, np.exp(-mean_distance), 0)
    return np.asarray(total / longest_run)
