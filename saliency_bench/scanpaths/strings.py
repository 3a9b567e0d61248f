"""The metrics that turn a scanpath into a string of regions: ScanMatch, SED and Sequence Score."""

from collections.abc import Callable
from functools import partial

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.scanpaths.alignment import Batch, Diagonal, fill_tables, in_batches
from saliency_bench.scanpaths.clustering import find_clusters, nearest
from saliency_bench.scanpaths.pairs import Pairs

_COLUMNS, _ROWS, _THRESHOLD, _BIN_MS = 16, 12, 3.5, 50
_LONGEST_MS = 3_600_000
_SED_CELLS = 5

# A cell's code is its column plus twice the grid's width for each row. So the difference of two
# codes tells how far apart the cells are. A negative difference indexes from the table's end.
_down, _across = np.mgrid[1 - _ROWS : _ROWS, 1 - _COLUMNS : _COLUMNS]
_REWARDS = np.zeros(4 * _ROWS * _COLUMNS)
_REWARDS[2 * _COLUMNS * _down + _across] = 1 - np.hypot(_down, _across) / _THRESHOLD


def scanmatch(pairs: Pairs) -> Array:
    return in_batches(_scanmatch, pairs, _scanmatch_cells(pairs), pairs.lengths)


def scanmatch_duration(pairs: Pairs) -> Array:
    totals = pairs.sum_by_path(pairs.fixations[2])
    if (totals > _LONGEST_MS).any():
        raise BenchError(
            "A scanpath lasts over an hour, which is the limit for ScanMatch with durations. "
            "Check that the durations are in milliseconds."
        )
    undefined = np.isnan(totals) | (pairs.lengths == 0)
    durations = np.where(undefined.repeat(pairs.lengths), 0, pairs.fixations[2])
    repeats = np.rint(durations / _BIN_MS).astype(np.intp)
    lengths = pairs.sum_by_path(repeats).astype(np.intp)
    scores = in_batches(_scanmatch, pairs, _scanmatch_cells(pairs).repeat(repeats), lengths)
    # Where all fixations of one path are too brief to count, nothing matches the other path.
    scores[pairs.in_either(lengths == 0) & pairs.in_either(lengths > 0)] = 0
    scores[pairs.in_either(undefined)] = np.nan
    return scores


def sed(pairs: Pairs) -> Array:
    # As in the original program, the cell's size is rounded down. Up to four leftover columns of
    # pixels therefore get the number of the next row's first cell, and leftover rows new numbers.
    row, column = _pixels(pairs) // np.maximum(pairs.image_sizes() // _SED_CELLS, 1).astype(np.intp)
    cells = (row * _SED_CELLS + column).astype(np.int8)
    return in_batches(_edit_distance, pairs, cells, pairs.lengths)


def sequence_score(pairs: Pairs, centres: Array | None = None) -> Array:
    """Unless `centres` are given, the clusters are those of each image's human paths."""
    labels, path, fixation = [], 0, 0
    for human, predicted in pairs.counts.tolist():
        lengths = pairs.lengths[path : path + human + predicted]
        points = pairs.fixations[:2, fixation : fixation + lengths.sum()].T
        own = centres
        if own is None:
            own = find_clusters(points[: lengths[:human].sum()], lengths[:human])
        labels.append(nearest(points, own))
        path, fixation = path + len(lengths), fixation + len(points)
    return in_batches(partial(_best_match, np.equal), pairs, np.concatenate(labels), pairs.lengths)


def _pixels(pairs: Pairs) -> Array:
    """2 x N: row and column. A fixation that is off the image counts as the nearest pixel."""
    return np.asarray(np.clip(pairs.fixations[1::-1], 0, pairs.image_sizes() - 1), np.intp)


def _scanmatch_cells(pairs: Pairs) -> Array:
    row, column = _pixels(pairs) * [[_ROWS], [_COLUMNS]] // pairs.image_sizes().astype(np.intp)
    return np.asarray(2 * _COLUMNS * row + column)


def _scanmatch(a: Batch, b: Batch) -> Array:
    return _best_match(lambda first, second: _REWARDS[first - second], a, b)


def _best_match(reward: Callable[[Array, Array], Array], a: Batch, b: Batch) -> Array:
    """Needleman-Wunsch with free gaps: the best total reward over the longer string's length."""

    def fill(cells: Diagonal) -> None:
        np.add(cells.both_back, reward(a.items[cells.i], b.items[cells.j]), out=cells.out)
        np.maximum(cells.out, cells.i_back, out=cells.out)
        np.maximum(cells.out, cells.j_back, out=cells.out)

    return np.asarray(fill_tables(a, b, fill, lambda _: 0.0) / np.maximum(a.lengths, b.lengths))


def _edit_distance(a: Batch, b: Batch) -> Array:
    def fill(cells: Diagonal) -> None:
        # Every way into a cell costs one edit, except the match of two equal letters.
        np.subtract(cells.both_back, a.items[cells.i] == b.items[cells.j], out=cells.out)
        np.minimum(cells.out, cells.i_back, out=cells.out)
        np.minimum(cells.out, cells.j_back, out=cells.out)
        np.add(cells.out, 1, out=cells.out)

    return fill_tables(a, b, fill, np.int16)
