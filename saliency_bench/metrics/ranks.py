"""Counting the values of a map that lie below some levels, from which every AUC follows."""

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array


class Ranks:
    """Counts how many of some (weighted) values lie below a level."""

    def __init__(self, values: Array, weights: Array | None = None) -> None:
        values = values.ravel()
        self._running: Array | None = None
        self._lowest, self._ties = 0.0, 0
        if values.dtype.kind == "u" and values.dtype.itemsize <= 2:
            counts = _histogram(values, weights)
            self._ordered, self._running = np.arange(len(counts)), _running_total(counts)
        elif weights is not None:
            order = np.argsort(values)
            self._ordered, self._running = values[order], _running_total(weights[order])
        else:
            # The background of a sparse map need not be sorted.
            self._lowest = float(values.min())
            above = values > self._lowest
            sparse = 4 * np.count_nonzero(above) < 3 * len(values)
            self._ordered = values[above] if sparse else values.copy()
            self._ordered.sort()
            self._ties = len(values) - len(self._ordered)
        self.total = float(len(values) if self._running is None else self._running[-1])

    def around(self, levels: Array) -> Array:
        """Two rows of counts: the values below each level, and the values at or below it."""
        positions = _positions(self._ordered, levels)
        if self._running is not None:
            return self._running[positions]
        exact = levels.astype(np.float64)
        return np.asarray(
            positions + self._ties * np.stack([exact > self._lowest, exact >= self._lowest])
        )

    def at_ranks(self, ranks: Array) -> Array:
        """The value at each rank, where the lowest value has rank 0."""
        if self._running is not None:
            return self._ordered[self._running.searchsorted(ranks, "right") - 1]
        above = self._ordered.take(ranks - self._ties, mode="clip")
        return np.where(ranks < self._ties, self._lowest, above)


def _positions(ordered: Array, levels: Array) -> Array:
    if ordered.dtype != np.float32:
        return np.stack([ordered.searchsorted(levels), ordered.searchsorted(levels, "right")])
    # NumPy would widen the whole map to compare it with doubles.
    near = levels.astype(np.float32)
    left, right = ordered.searchsorted(near), ordered.searchsorted(near, "right")
    return np.stack([np.where(near < levels, right, left), np.where(near > levels, left, right)])


def _running_total(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts)])


def _histogram(values: Array, weights: Array | None) -> Array:
    if values.dtype != np.uint8 or weights is not None or len(values) < 10_000:
        return np.bincount(values, weights)
    # Pillow counts bytes in place, fastest as four channels; bincount would widen each first.
    whole = len(values) // 4 * 4
    channels = Image.fromarray(values[:whole].reshape(1, -1, 4)).histogram()
    rest = np.bincount(values[whole:], minlength=256)
    return np.asarray(np.reshape(channels, (4, 256)).sum(axis=0) + rest)
