"""Where levels fall among a map's values, which is all that the AUCs need to know."""

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array

_BINS = 16_384


class Ranks:
    """Counts how many of some (weighted) values lie below a level, without sorting them all.

    A histogram settles every bin but the level's own. Small integers have a bin each.
    """

    def __init__(self, values: Array, weights: Array | None = None) -> None:
        self._values, self._weights = values.ravel(), weights
        self._exact = values.dtype.kind == "u" and values.dtype.itemsize <= 2
        if not self._exact:
            self._low, self._high = float(values.min()), float(values.max())
        self._bins = self._values if self._exact else self._bin_of(self._values)
        self._counts = _histogram(self._bins, weights)
        self._running = _running_total(self._counts)
        self.total = float(self._running[-1])

    def around(self, levels: Array) -> Array:
        """Two rows: how many lie below each level, and how many do not exceed it."""
        if self._exact:
            return self._running[_places(np.arange(len(self._counts)), levels)]
        bins = self._bin_of(np.clip(levels.astype(np.float64), self._low, self._high))
        unsettled = np.zeros(len(self._counts), np.bool_)
        unsettled[bins] = True
        members = np.flatnonzero(unsettled.take(self._bins))
        settled_below: Array = _running_total(self._counts * ~unsettled)[bins]
        values = self._values[members]
        if self._weights is None:
            return np.asarray(settled_below + _places(np.sort(values), levels))
        order = np.argsort(values)
        running = _running_total(self._weights[members][order])
        return np.asarray(settled_below + running[_places(values[order], levels)])

    def _bin_of(self, values: Array) -> Array:
        position = values.astype(np.float64)
        position -= self._low
        position *= _BINS / max(self._high - self._low, 1e-300)
        return position.astype(np.intp)


def _places(ordered: Array, levels: Array) -> Array:
    return np.stack([ordered.searchsorted(levels), ordered.searchsorted(levels, "right")])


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
