"""Itti and Koch's scanpath: go to the most salient place, inhibit it, and go on to the next."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import scaled_shape
from saliency_bench.models.scanpath import ScanpathModel
from saliency_bench.scanpaths.cell_density import CellDensity, cell_edges

_LONGER_SIDE = 256
"""Of the grid, in cells."""
_FLOOR = 1e-9
"""The priority of the least salient place, which keeps it above the inhibited places."""


class _Grid(NamedTuple):
    log_priority: Array
    y: Array
    x: Array
    """The centres of the rows and of the columns, in pixels."""
    shape: Shape


class _Winner(CellDensity):
    def draw(self, generator: np.random.RandomState) -> tuple[float, float]:
        row, column = np.unravel_index(self.logits.argmax(), self.logits.shape)
        y, x = map(_centres, self.shape, self.logits.shape)
        return float(x[column]), float(y[row])


class WinnerTakeAll(ScanpathModel):
    """Itti and Koch's scanpath with inhibition of return, over any model's map."""

    name = "winner-take-all"
    citation = (
        "Itti, Koch and Niebur, A model of saliency-based visual attention for rapid scene "
        "analysis, TPAMI 1998"
    )
    output = "map"
    thread_safe = True

    map: str = "itti-koch"
    """The saliency map: anything that `--model` takes."""
    radius: float = Field(1 / 6, gt=0, le=1)
    """Of the inhibited disc around each fixation, as a share of the image's shorter side."""

    def base_model(self) -> str:
        return self.map

    def prepare(self, image: Array) -> _Grid:
        shape = shape_of(image)
        grid = scaled_shape(shape, min(1, _LONGER_SIDE / max(shape)))
        # Each cell keeps its highest pixel, so that the winner is the cell with the map's peak.
        for axis in (0, 1):
            image = np.maximum.reduceat(image, cell_edges(shape[axis], grid[axis])[:-1], axis)
        priority = np.log(unit(image).astype(np.float64) + _FLOOR)
        return _Grid(priority, _centres(shape[0], grid[0]), _centres(shape[1], grid[1]), shape)

    def next_density(self, image: _Grid, history: Array) -> CellDensity:
        free = np.ones(image.log_priority.shape, np.bool_)
        # The starting point won nothing. If every place is inhibited, the oldest ones recover.
        for x, y in history[:0:-1, :2]:
            outside = np.add.outer((image.y - y) ** 2, (image.x - x) ** 2)
            outside = free & (outside > (self.radius * min(image.shape)) ** 2)
            if not outside.any():
                break
            free = outside
        return _Winner(np.where(free, image.log_priority, -np.inf), image.shape)

    def next_fixation(self, image: _Grid, history: Array) -> Array:
        return self.next_density(image, history).log_density()


def _centres(pixels: int, cells: int) -> Array:
    edges = cell_edges(pixels, cells)
    return np.asarray((edges[:-1] + edges[1:]) / 2)
