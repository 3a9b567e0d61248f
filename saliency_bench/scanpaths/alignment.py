"""Dynamic programming on many pairs of sequences at once."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.scanpaths.pairs import Pairs, starts_of

_ITEMS_IN_CACHE = 40_000
"""A batch has at most this many items of sequences, so that it fits the processor's cache."""
_MOST_CELLS = 2_000_000
"""A batch of several pairs has at most this many pairs of items, which bounds its memory."""


class Batch(NamedTuple):
    """One side of some pairs."""

    items: Array
    """... x longest x pairs. Beyond the end of its sequence, a column holds arbitrary items."""
    lengths: Array


class Diagonal(NamedTuple):
    """The cells (i, j) of the tables that have one value of i + j. Arrays are cells x pairs."""

    i: slice
    j: slice
    both_back: Array
    """The tables at (i - 1, j - 1)."""
    i_back: Array
    j_back: Array
    out: Array
    """To be filled."""


def in_batches(
    score: Callable[[Batch, Batch], Array], pairs: Pairs, items: Array, lengths: Array
) -> Array:
    """The scores of all pairs, with NaN where a sequence is empty.

    Each path stands for a sequence. The last axis of `items` holds these one after the other.
    """
    # NumPy sorts narrow integers by radix, which is several times faster.
    narrow = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
    order = np.lexsort((narrow[pairs.predicted], narrow[pairs.human]))
    order = order[~pairs.in_either(lengths == 0)[order]]
    if not len(order):
        return np.full(len(pairs.human), np.nan)
    human, predicted, starts = pairs.human[order], pairs.predicted[order], starts_of(lengths)
    n, m = lengths[human], lengths[predicted]

    def batch(paths: Array, own_lengths: Array) -> Batch:
        positions = starts[paths] + np.arange(own_lengths.max())[:, None]
        return Batch(items.take(positions, axis=-1, mode="clip"), own_lengths)

    parts = [score(batch(human[p], n[p]), batch(predicted[p], m[p])) for p in _batches(n, m)]
    scores = np.full((*parts[0].shape[:-1], len(pairs.human)), np.nan)
    scores[..., order] = np.concatenate(parts, axis=-1)
    return scores


def fill_tables(
    a: Batch, b: Batch, fill: Callable[[Diagonal], object], border: Callable[[int], Any]
) -> Array:
    """The last cell of each pair's table, in which (i, j) aligns a[: i + 1] with b[: j + 1].

    `border(k)` is the value of aligning k items with none, and its type is that of the tables. A
    cell depends only on the two diagonals before its own, so no more than three are kept.
    """
    n, m, ends = a.items.shape[-2], b.items.shape[-2], a.lengths + b.lengths
    # Row r of a diagonal is the cell that has used r items of a.
    older, old, new = np.empty((3, n + 1, len(ends)), type(border(0)))
    older[0], old[:2] = border(0), border(1)
    last_cells, first_end = np.empty(len(ends)), ends.min()
    for used in range(2, ends.max() + 1):
        low, high = max(1, used - m), min(n + 1, used)
        new[0] = border(used)
        new[used : used + 1] = border(used)
        i = slice(low - 1, high - 1)
        j = slice(used - low - 1, used - high - 1 if used > high else None, -1)
        fill(Diagonal(i, j, older[i], old[i], old[low:high], new[low:high]))
        if used >= first_end:
            (ending,) = (ends == used).nonzero()
            last_cells[ending] = new[a.lengths[ending], ending]
        older, old, new = old, new, older
    return last_cells


def _batches(n: Array, m: Array) -> Iterator[slice]:
    """Cut the pairs, which are sorted by their lengths n and m, into batches."""
    start = 0
    while start < len(n):
        count = min(len(n) - start, max(1, _ITEMS_IN_CACHE // (n[start] + m[start])))
        while count > 1:
            rows, columns = n[start + count - 1], m[start : start + count].max()
            room = min(_ITEMS_IN_CACHE // (rows + columns), _MOST_CELLS // (rows * columns))
            if count <= room:
                break
            count = count * 3 // 4
        yield slice(start, start + count)
        start += count
