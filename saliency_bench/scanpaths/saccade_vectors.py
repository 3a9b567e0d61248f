"""MultiMatch (Dewhurst et al. 2012), without its simplification of the scanpaths."""

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.scanpaths.alignment import Batch, Diagonal, fill_tables, in_batches
from saliency_bench.scanpaths.distances import extend_alignments, from_first_pair
from saliency_bench.scanpaths.pairs import Pairs, positions_within

_FEWEST_FIXATIONS = 3
_I_STAYS, _J_STAYS = 1, 2


def multimatch(pairs: Pairs) -> Array:
    """5 x pairs: the similarity of vector, direction, length, position and duration."""
    counts = np.where(pairs.lengths >= _FEWEST_FIXATIONS, pairs.lengths - 1, 0)
    (starts,) = (positions_within(pairs.lengths) < counts.repeat(pairs.lengths)).nonzero()
    x, y, duration = pairs.fixations[:, starts]
    dx, dy = pairs.fixations[:2, starts + 1] - (x, y)
    saccades = np.stack([dx, dy, np.arctan2(dy, dx), np.hypot(dx, dy), x, y, duration])
    differences = in_batches(_median_differences, pairs, saccades, counts)
    diagonal = np.hypot(*pairs.sizes)[pairs.human]
    largest = np.broadcast_arrays(2 * diagonal, np.pi, diagonal, diagonal, 1)
    return np.asarray(1 - differences / np.stack(largest))


def _median_differences(a: Batch, b: Batch) -> Array:
    i, j, steps = _align(a, b)
    pair = np.arange(len(steps))
    first, second = (
        side.items.reshape(len(side.items), -1).take(at * len(pair) + pair[:, None], axis=1)
        for side, at in ((a, i), (b, j))
    )
    dx, dy, angle, length, x, y, duration = np.abs(first - second)
    longer = np.maximum(first[-1], second[-1])
    differences = np.stack(
        [
            np.sqrt(dx * dx + dy * dy),
            np.minimum(angle, 2 * np.pi - angle),
            length,
            np.sqrt(x * x + y * y),
            duration / np.where(longer == 0, 1, longer),
        ]
    )
    # Sorting moves the padding to the end, and an unknown duration beyond it.
    np.copyto(differences, np.inf, where=np.arange(i.shape[1]) >= steps[:, None])
    differences.sort()
    medians = (differences[:, pair, (steps - 1) // 2] + differences[:, pair, steps // 2]) / 2
    return np.where(np.isnan(differences[..., -1]), np.nan, medians)


def _align(a: Batch, b: Batch) -> tuple[Array, Array, Array]:
    """The saccades that are matched, as two arrays of pairs x steps, and each pair's step count.

    Of equally cheap ways back from a cell, one that moves in only one path is taken. The original
    program nearly always does the same; there it depends on the order of a priority queue.
    """
    (_, n, count), m = a.items.shape, b.items.shape[1]
    vectors = a.items[0] + 1j * a.items[1], b.items[0] + 1j * b.items[1]
    ways_back = np.empty((n + m - 1, n, count), np.uint8)

    def fill(cells: Diagonal) -> None:
        way = np.where(cells.i_back < cells.j_back, np.uint8(_J_STAYS), np.uint8(_I_STAYS))
        way *= np.minimum(cells.i_back, cells.j_back) <= cells.both_back
        ways_back[cells.i.start + cells.j.start, cells.i] = way
        extend_alignments(np.add, *vectors, cells)
        if cells.i.start + cells.j.start == 0:
            cells.out[:] = 0  # Every alignment has this cell. The original program leaves it out.

    fill_tables(a, b, fill, from_first_pair)
    pair, i, j = np.arange(count), [a.lengths - 1], [b.lengths - 1]
    steps = np.ones(count, np.intp)
    while (moving := i[-1] + j[-1] > 0).any():
        way = ways_back[i[-1] + j[-1], i[-1], pair]
        i.append(i[-1] - (moving & (way != _I_STAYS)))
        j.append(j[-1] - (moving & (way != _J_STAYS)))
        steps += moving
    return np.stack(i, axis=1), np.stack(j, axis=1), steps
