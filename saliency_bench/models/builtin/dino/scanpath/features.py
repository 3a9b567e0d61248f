"""What the history network reads: features of each cell of a grid, and of the history as a whole.

Lengths are in units of 1/25 of the image's mean side, which is about one degree in the training
data. So the model needs no pixels per degree, and its saccades grow with the image.
"""

import math

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.resize import resize
from saliency_bench.models.builtin.dino.windows import window_shape
from saliency_bench.scanpaths.cell_density import cell_edges

CELL_FEATURES = 22
_UNITS_PER_SIDE = 25
_CELLS_PER_UNIT = 4
_REMEMBERED = 24
"""Older fixations are forgotten, since no training trial is much longer."""
_SURROUND = 2.0
_SHORTEST = 0.3
"""Added to a length before its logarithm is taken."""
_LONGEST = 25
"""Longer saccades count as this long, since only long images have many."""
_USUAL_MS = 220


class Scene:
    """An image's density on the grid of cells, in the network's units."""

    def __init__(self, log_density: Array, shape: Shape, stretch: float = 1.0) -> None:
        self.shape = shape
        unit = math.sqrt(math.prod(window_shape(shape))) / _UNITS_PER_SIDE
        rows, columns = (min(max(round(n / unit * _CELLS_PER_UNIT), 1), n) for n in shape)
        self.grid, self.unit = (rows, columns), unit * stretch
        self._edges = cell_edges(shape[0], rows), cell_edges(shape[1], columns)
        self._y, self._x = (
            ((edges[:-1] + edges[1:]) / (2 * self.unit)).astype(np.float32) for edges in self._edges
        )
        density = np.exp(resize((log_density - log_density.max()).astype(np.float32), self.grid))
        density /= density.mean()
        self.log_density: Array = np.log(density)
        """In nats above a uniform density."""
        self._log_surround = np.log(blur(density, _SURROUND * _CELLS_PER_UNIT, "mirror"))
        down, across = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)
        planes = self.log_density / 2, self._log_surround / 2, down, across, down**4, across**4
        self._fixed = np.array(np.broadcast_arrays(*planes), np.float32)

    def cells_of(self, path: Array) -> tuple[Array, Array]:
        """The row and column of each fixation. One that is off the image gets the nearest."""
        rows, columns = (
            edges[1:-1].searchsorted(at, "right")
            for edges, at in zip(self._edges, (path[:, 1], path[:, 0]), strict=True)
        )
        return rows, columns

    def distances(self, point: Array) -> Array:
        x, y = self._in_units(point[None])[0]
        return np.asarray(np.sqrt((self._x - x) ** 2 + (self._y[:, None] - y) ** 2))

    def visited(self, history: Array) -> Array:
        """For each cell, from 0 where no fixation was near to 1 where many were."""
        points = self._in_units(history[-_REMEMBERED:])
        visits = _gaussian(self._y - points[:, 1:], 0.8).T @ _gaussian(self._x - points[:, :1], 0.8)
        return np.asarray(visits / (1 + visits))

    def cell_features(self, history: Array) -> Array:
        """Features x cells."""
        points = self._in_units(history[-_REMEMBERED:])[::-1]
        dx, dy = self._x - points[:, :1], self._y - points[:, 1:]
        planes = np.zeros((CELL_FEATURES, *self.grid), np.float32)
        planes[:6] = self._fixed
        # The saccade to the cell.
        across, down = dx[0].clip(-_LONGEST, _LONGEST), dy[0, :, None].clip(-_LONGEST, _LONGEST)
        length = np.sqrt(across**2 + (down**2 + 0.01))
        planes[6], planes[7] = np.log(length + _SHORTEST) - 1.5, length / 10 - 1
        cosine, sine = np.divide(across, length, planes[8]), np.divide(down, length, planes[9])
        planes[10], planes[11] = np.abs(cosine), np.abs(sine)
        planes[12] = np.log(np.abs(across) + _SHORTEST) - 1
        planes[13] = np.log(np.abs(down) + _SHORTEST) - 1
        if len(points) > 1:
            # Its direction relative to the last saccade.
            last = points[0] - points[1]
            last /= max(math.hypot(*last), 0.1)
            planes[14] = cosine * last[0] + sine * last[1]
            planes[15] = np.abs(cosine * last[1] - sine * last[0])
            # Returns to earlier fixations.
            for plane, back in zip(planes[16:18], range(1, len(points)), strict=False):
                plane[:] = 1 / np.sqrt(dx[back] ** 2 + (dy[back, :, None] ** 2 + 0.5))
            recent = 0.7 ** np.arange(len(points) - 1, dtype=np.float32)
            kernels = (0.6, 1), (1.3, 1), (1.3, recent), (3.5, 1)
            for plane, (sigma, weights) in zip(planes[18:], kernels, strict=True):
                visits = (_gaussian(dy[1:], sigma).T * weights) @ _gaussian(dx[1:], sigma)
                np.divide(2 * visits, 1 + visits, out=plane)
        return planes.reshape(CELL_FEATURES, -1)

    def context(self, history: Array) -> Array:
        """What is the same for all cells."""
        history = history[-_REMEMBERED:]
        points, cells = self._in_units(history), self.cells_of(history)
        # The starting point was not chosen by the observer.
        salience = self.log_density[cells][1:] / 2
        steps = points[1:] - points[:-1]
        lengths = np.hypot(steps[:, 0], steps[:, 1])
        log_lengths = np.log(lengths + _SHORTEST) - 1.5
        known = ~np.isnan(history[1:, 2])
        durations = np.log(np.clip(history[1:, 2], 40, 1500) / _USUAL_MS) * 2
        direction = steps[-1] / max(lengths[-1], 0.1) if len(steps) else (0, 0)
        row, column = cells[0][-1], cells[1][-1]
        values = [
            *(math.log(len(history)) - 1.5, len(history) == 1, len(history) == 2),
            *self._fixed[:4, row, column],
            *direction,
            *_last_two_and_mean(log_lengths),
            *_last_two_and_mean(salience)[1:],
            *_last_two_and_mean(np.where(known, durations, 0)),
            len(steps) > 0 and known[-1],
            _mean(np.abs(steps[:, 1]) / (lengths + _SHORTEST) - 0.5) * 2,
            _mean(np.log(np.hypot(*(points[:-1] - points[-1]).T) + _SHORTEST) - 1.5),
            _mean(np.hypot(*self._fixed[2:4, cells[0][1:], cells[1][1:]]) - 0.5) * 2,
            math.log(self.grid[1] / self.grid[0]),
        ]
        return np.array(values, np.float32)

    def _in_units(self, path: Array) -> Array:
        return np.asarray(np.clip(path[:, :2], 0, self.shape[::-1]) / self.unit, np.float32)


def _gaussian(offsets: Array, sigma: float) -> Array:
    # The floor keeps products above the subnormal numbers, on which processors are slow.
    return np.asarray(np.exp(np.maximum(offsets**2 * (-0.5 / sigma**2), -20)))


def _mean(values: Array) -> float:
    """Drawn towards 0 while there are few values."""
    return float(values.sum()) / (len(values) + 2)


def _last_two_and_mean(values: Array) -> list[float]:
    last, before = [*values[:-3:-1].tolist(), 0, 0][:2]
    return [last, before, _mean(values)]
