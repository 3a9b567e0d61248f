"""A map with the statistics that its metrics share, each computed once."""

from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.core.lazy import lazy
from saliency_bench.metrics.ranks import Ranks


class Mass(NamedTuple):
    """A map as flat, non-negative doubles, and their sum. Dividing later saves a pass over it."""

    values: Array
    total: float


class PreparedMap:
    """A finite 2-D map, `values`, with statistics that are computed on first use."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.shape = shape_of(values)
        self.size = values.size
        self.low, self.high = float(values.min()), float(values.max())
        self.constant = self.low == self.high

    def at(self, pixels: Array) -> Array:
        """The values at some flat indices."""
        return self.values.ravel().take(pixels)

    @property
    def starts_above_zero(self) -> bool:
        return self.low > 0

    def levels(self, shares: Array) -> Array:
        """The thresholds that lie at these shares of the map's range."""
        return self.low + (self.high - self.low) * shares

    @lazy
    def ranks(self) -> Ranks:
        return Ranks(self.values)

    @lazy
    def excess(self) -> Mass:
        """The map minus its minimum. A constant map becomes uniform."""
        return Mass(np.ones(self.size), self.size) if self.constant else self._above(self.low)

    @lazy
    def mass(self) -> Mass:
        """The map itself, after a shift up to 0 if it has negative values."""
        return self.excess if self.low <= 0 or self.constant else self._above(0)

    @lazy
    def scatter(self) -> float:
        """The sum of squared deviations from the mean, once `excess` sums to 1."""
        values, total = self.excess
        return float(values @ values) / total**2 - 1 / self.size

    def _above(self, floor: float) -> Mass:
        flat, span = self.values.ravel(), self.high - floor
        flat = np.subtract(flat, floor, dtype=np.float64) if floor else np.asarray(flat, np.float64)
        if not 1e-50 < span < 1e50:  # Squares would leave the range of doubles.
            flat = flat / span
        return Mass(flat, float(flat.sum()))


class EqualisedMap(PreparedMap):
    """A map that the thresholded AUCs score as if each value were replaced by its mid-rank.

    Ranking keeps the order of the values, so it is enough to move the thresholds.
    """

    starts_above_zero = True

    def __init__(self, original: PreparedMap) -> None:
        super().__init__(original.values)
        self.ranks = original.ranks

    def levels(self, shares: Array) -> Array:
        lowest, highest = self.ranks.around(np.array([self.low, self.high])).mean(axis=0)
        wanted = lowest + (highest - lowest) * shares
        values = self.ranks.at_ranks(wanted.astype(np.intp)).astype(np.float64)
        reached = self.ranks.around(values).mean(axis=0) >= wanted
        return np.where(reached, values, np.nextafter(values, np.inf))
