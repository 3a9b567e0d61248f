"""A map with the statistics that its metrics share, each computed once."""

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.core.lazy import lazy


class Ranks:
    """Counts how many of some (weighted) values lie below a level."""

    def __init__(self, values: Array, weights: Array | None = None) -> None:
        self._running: Array | None = None
        if values.dtype.kind == "u" and values.dtype.itemsize <= 2:
            counts = _histogram(values, weights)
            self._sorted: Array = np.flatnonzero(counts)
            self._running = np.concatenate([[0], np.cumsum(counts[self._sorted])])
        elif weights is None:
            self._sorted = np.sort(values, axis=None)
        else:
            order = np.argsort(values)
            self._sorted = values[order]
            self._running = np.concatenate([[0], np.cumsum(weights[order])])
        self.total = float(len(self._sorted) if self._running is None else self._running[-1])

    def below(self, levels: Array, *, or_equal: bool = False) -> Array:
        places = np.searchsorted(self._sorted, levels, "right" if or_equal else "left")
        return places if self._running is None else self._running[places]


def _histogram(values: Array, weights: Array | None) -> Array:
    if values.dtype == np.uint8 and weights is None and values.size:
        # Pillow counts bytes in place; bincount would widen each to 64 bits first.
        return np.array(Image.fromarray(np.atleast_2d(values)).histogram())
    return np.bincount(values.ravel(), weights)


class PreparedMap:
    """A finite 2-D map. Nothing derived here depends on its scale."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.shape = shape_of(values)
        self.size = values.size
        self.low, self.high = float(values.min()), float(values.max())
        self.constant = self.low == self.high

    def at(self, pixels: Array) -> Array:
        return self.values.ravel().take(pixels)

    @lazy
    def ranks(self) -> Ranks:
        return Ranks(self.values)

    @lazy
    def _excess_and_total(self) -> tuple[Array, float]:
        if self.constant:
            return np.full(self.size, 1 / self.size), 0.0
        flat = self.values.ravel()
        if self.low == 0 and flat.dtype == np.float64:
            total = float(flat.sum())
            return flat * (1 / total), total
        excess = flat.astype(np.float64)
        if self.low:
            excess -= self.low
        total = float(excess.sum())
        excess *= 1 / total
        return excess, total

    @property
    def excess(self) -> Array:
        """Flat; the map above its minimum, scaled to sum 1. Uniform if it is constant."""
        return self._excess_and_total[0]

    @lazy
    def mass(self) -> Array:
        """Flat; the map scaled to sum 1, after a shift up to 0 if it has negative values."""
        excess, total = self._excess_and_total
        if self.low <= 0 or self.constant:
            return excess
        mass: Array = np.multiply(
            self.values.ravel(), 1 / (total + self.low * self.size), dtype=np.float64
        )
        return mass

    @lazy
    def scatter(self) -> float:
        """The sum of squared deviations of `excess` from its mean."""
        return float(self.excess @ self.excess) - 1 / self.size
