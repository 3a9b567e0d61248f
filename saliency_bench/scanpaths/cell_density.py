"""The density of one fixation, which is scored and sampled without an array of the image's size."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from saliency_bench.core.arrays import Array, Shape, shape_of, to_numpy
from saliency_bench.core.errors import BenchError
from saliency_bench.core.lazy import lazy
from saliency_bench.maps.log_density import TOLERANCE


class FixationScores(NamedTuple):
    ll: float
    """Bits above a uniform density."""
    auc: float
    nss: float


def cell_edges(pixels: int, cells: int) -> Array:
    """Where the cells of one axis begin and end. They are whole pixels, and as equal as possible.

    >>> cell_edges(10, 4).tolist()
    [0, 2, 5, 7, 10]
    """
    return np.arange(cells + 1) * pixels // cells


@dataclass(frozen=True, eq=False)
class CellDensity:
    """A density over an image's pixels that is constant within each cell of a grid.

    Parameters
    ----------
    logits
        Rows x columns: the natural logarithm of the density at the pixels of each cell, plus any
        constant. Minus infinity stands for a density of 0. Of n cells along an axis of p pixels,
        cell k begins at pixel `k * p // n`.
    shape
        The image's (height, width) in pixels.

    Raises
    ------
    BenchError
        If the grid is finer than the image, holds NaN or plus infinity, or is 0 everywhere.

    Examples
    --------
    >>> CellDensity(np.log([[3.0, 1.0]]), (10, 20)).score(x=4, y=7).auc
    0.75
    """

    logits: Array
    shape: Shape

    def __post_init__(self) -> None:
        grid = self.logits.shape
        if len(grid) != 2 or not (0 < grid[0] <= self.shape[0] and 0 < grid[1] <= self.shape[1]):
            raise BenchError(
                f"a density must be a 2-D array no larger than its image, but its shape is {grid}"
            )
        if not math.isfinite(self._peak):
            raise BenchError("the log density holds NaN or plus infinity, or no finite value")

    @classmethod
    def of_pixels(cls, log_density: object) -> Self:
        """From a normalised natural-log density with one value for each pixel."""
        values = to_numpy(log_density)
        if values.dtype.kind != "f" or values.ndim != 2:
            raise BenchError(
                "next_fixation must return a 2-D array of natural logarithms, but it returned "
                f"{values.dtype.name} values of shape {values.shape}"
            )
        density = cls(values, shape_of(values))
        if abs(density._log_total) > TOLERANCE:
            raise BenchError(
                "next_fixation must return a normalised natural-log density, but its log-sum-exp "
                f"is {density._log_total:.4f}, not 0. For a density p, return np.log(p / p.sum()). "
                "For logits z, return z - scipy.special.logsumexp(z)"
            )
        return density

    def log_density(self) -> Array:
        """Return the normalised natural-log density as an H x W array."""
        rows, columns = map(np.diff, self._edges)
        logs = np.subtract(self.logits, self._log_total, dtype=np.float64)
        return np.asarray(logs.repeat(rows, axis=0).repeat(columns, axis=1))

    def score(self, x: float, y: float) -> FixationScores:
        """Return the log-likelihood, AUC and NSS of a fixation at (x, y), over all pixels.

        The fixation must lie on the image.
        """
        if not (0 <= y < self.shape[0] and 0 <= x < self.shape[1]):
            raise BenchError(f"the fixation at ({x}, {y}) is off the image")
        row, column = (
            edges.searchsorted(at, "right") - 1
            for edges, at in zip(self._edges, (y, x), strict=True)
        )
        level, pixels = self.logits[row, column], math.prod(self.shape)
        below, tied = self._sum(self.logits < level), self._sum(self.logits == level)
        centred = self._weights - self._total / pixels
        own = float(centred[row, column])
        deviation = math.sqrt(self._sum(np.square(centred, out=centred)) / pixels)
        return FixationScores(
            ll=(float(level) - self._log_total + math.log(pixels)) / math.log(2),
            auc=(below + tied / 2) / pixels,
            nss=own / deviation if deviation else 0.0,
        )

    def draw(self, generator: np.random.RandomState) -> tuple[float, float]:
        """Return the x and y of a random fixation."""
        heights, widths = map(np.diff, self._edges)
        row = _choose(self._weights @ widths * heights, generator)
        column = _choose(self._weights[row] * widths, generator)
        top, left = self._edges[0][row], self._edges[1][column]
        down, across = generator.random_sample(2)
        return float(left + across * widths[column]), float(top + down * heights[row])

    @lazy
    def _edges(self) -> tuple[Array, Array]:
        rows, columns = map(cell_edges, self.shape, self.logits.shape)
        return rows, columns

    @lazy
    def _areas(self) -> Array:
        return np.outer(*(np.diff(edges).astype(np.float64) for edges in self._edges)).ravel()

    @lazy
    def _peak(self) -> float:
        return float(self.logits.max())

    @lazy
    def _weights(self) -> Array:
        weights: Array = np.subtract(self.logits, self._peak, dtype=np.float64)
        np.exp(weights, out=weights)
        return weights

    @lazy
    def _total(self) -> float:
        return self._sum(self._weights)

    @property
    def _log_total(self) -> float:
        return self._peak + math.log(self._total)

    def _sum(self, values: Array) -> float:
        """Over all pixels, of one value for each cell."""
        if values.shape != self.shape:
            return float(values.ravel() @ self._areas)
        return float(np.count_nonzero(values) if values.dtype == np.bool_ else values.sum())


def _choose(weights: Array, generator: np.random.RandomState) -> int:
    running = weights.cumsum()
    return int(running.searchsorted(generator.random_sample() * running[-1], "right"))
