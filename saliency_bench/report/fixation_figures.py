"""Figures of the fixations themselves."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.fixations import Fixations
from saliency_bench.report.figures import COLUMN_INCHES, PAGE_INCHES, Drawing, canvas

_MOST_POINTS = 600
_FARTHEST = 3
"""In images' widths and heights; what lies beyond is not drawn."""


def pooled_figure(places: Array, aspect: float) -> Drawing:
    """`places` are (x, y) as shares of their image."""
    x, y = np.median(places, axis=0)
    caption = (
        "All fixations, as shares of their image, which the box outlines. The cross is their "
        f"median, ({x:.2f}, {y:.2f}); in free viewing it lies near the middle."
    )
    drawing = Drawing("pooled", caption, COLUMN_INCHES)
    low = np.clip(np.quantile(places, 0.002, axis=0), -_FARTHEST, -0.1)
    high = np.clip(np.quantile(places, 0.998, axis=0), 1.1, _FARTHEST)
    with canvas(drawing, 3.0) as figure:
        axes, bins = figure.subplots(), int(np.clip(math.sqrt(len(places)) / 2, 20, 80))
        *_, mesh = axes.hist2d(
            places[:, 0],
            places[:, 1],
            bins=bins,
            range=np.c_[low, high].tolist(),
            norm=PowerNorm(0.5),
            cmap="Blues",
        )
        axes.add_patch(Rectangle((0, 0), 1, 1, fill=False))
        axes.plot(x, y, "+", color="#D55E00", markersize=9)
        axes.set(xlabel="x", ylabel="y", ylim=(high[1], low[1]), aspect=min(2, max(0.4, aspect)))
        figure.colorbar(mesh, shrink=0.6, label="fixations")
    return drawing


def samples_figure(panels: Sequence[tuple[str, Array, Fixations, Shape]]) -> Drawing:
    caption = "Evenly spaced images with their fixations. Crosses are off the image, and dropped."
    drawing, columns = Drawing("samples", caption, PAGE_INCHES), min(3, len(panels))
    rows = math.ceil(len(panels) / columns)
    with canvas(drawing, rows * (0.2 + 0.72 * PAGE_INCHES / columns)) as figure:
        for number, (name, pixels, points, (height, width)) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number)
            axes.imshow(pixels, extent=(0, width, height, 0))
            some = points[np.arange(0, len(points), 1 + len(points) // _MOST_POINTS)]
            reach = np.maximum(np.abs(some.x / width - 0.5), np.abs(some.y / height - 0.5))
            on, off = some[reach <= 0.5], some[(reach > 0.5) & (reach < _FARTHEST - 0.5)]
            axes.scatter(on.x, on.y, 7, "#F0E442", edgecolors="black", linewidths=0.3)
            axes.scatter(off.x, off.y, 9, "#D55E00", marker="x", linewidths=0.7)
            axes.set_title(name[-40:])
            axes.set_axis_off()
    return drawing
