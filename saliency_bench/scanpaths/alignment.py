"""Dynamic programming on many pairs of sequences at once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.scanpaths.pairs import Pairs, starts_of

_ITEMS_IN_CACHE = 40_000
"""A batch has at most this many items of sequences, so that it fits the processor's cache."""
_MOST_CELLS = 2_000_000
"""A batch of several pairs has at most this many pairs of items, which bounds its memory."""
_MOST_PAIRS = 4000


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
    n, m, starts = lengths[pairs.human], lengths[pairs.predicted], starts_of(lengths)

    def batch(paths: Array) -> Batch:
        positions = starts[paths] + np.arange(lengths[paths].max())[:, None]
        return Batch(items.take(positions, axis=-1, mode="clip"), lengths[paths])

    scores = None
    for chosen in _of_similar_lengths(n, m):
        found = score(batch(pairs.human[chosen]), batch(pairs.predicted[chosen]))
        if scores is None:
            scores = np.full((*found.shape[:-1], len(n)), np.nan)
        scores[..., chosen] = found
    return np.full(len(n), np.nan) if scores is None else scores


def fill_tables(
    a: Batch, b: Batch, fill: Callable[[Diagonal], object], border: Callable[[int], float]
) -> Array:
    """The last cell of each pair's table, in which (i, j) aligns a[: i + 1] with b[: j + 1].

    `border(k)` is the value of aligning k items with none. A cell depends only on the two diagonals
    before its own, so no more than three are kept.
    """
    n, m, ends = a.items.shape[-2], b.items.shape[-2], a.lengths + b.lengths
    # Row r of a diagonal is the cell that has used r items of a.
    older, old, new = np.empty((3, n + 1, len(ends)))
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


def _of_similar_lengths(n: Array, m: Array) -> Iterator[Array]:
    """Groups of pairs that need little padding. Pairs with an empty sequence are left out."""
    # NumPy sorts narrow integers by radix, which is several times faster.
    narrow = np.min_scalar_type(max(n.max(initial=0), m.max(initial=0)))
    waiting = np.lexsort((m.astype(narrow), n.astype(narrow)))
    waiting = waiting[(np.minimum(n, m) > 0)[waiting]]
    while len(waiting):
        rows, columns = n[waiting[:_MOST_PAIRS]], np.maximum.accumulate(m[waiting[:_MOST_PAIRS]])
        count = np.arange(1, len(rows) + 1)
        fits = (count * (rows + columns) <= _ITEMS_IN_CACHE) & (
            count * rows * columns <= _MOST_CELLS
        )
        taken = max(1, np.count_nonzero(fits))
        yield waiting[:taken]
        waiting = waiting[taken:]
