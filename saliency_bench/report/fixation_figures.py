"""Figures of the fixations themselves."""

import math

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from saliency_bench.core.arrays import Array
from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.resize import resize_rgb, scaled_shape
from saliency_bench.report.figures import COLUMN_INCHES, PAGE_INCHES, Drawing, canvas

_MOST_POINTS, _MOST_NUMBERED, _LONGER_SIDE = 600, 25, 1000
_FARTHEST = 3
"""In images' widths and heights; what lies beyond is not drawn."""


def pooled_figure(positions: Array, aspect: float) -> Drawing:
    """`positions` are (x, y) as shares of their image."""
    x, y = np.median(positions, axis=0)
    caption = (
        "All fixations, as shares of their image, which the box outlines. The cross is their "
        f"median, ({x:.2f}, {y:.2f}); in free viewing it lies near the middle."
    )
    drawing = Drawing("pooled", caption, COLUMN_INCHES)
    low = np.clip(np.quantile(positions, 0.002, axis=0), -_FARTHEST, -0.1)
    high = np.clip(np.quantile(positions, 0.998, axis=0), 1.1, _FARTHEST)
    with canvas(drawing, 3.0, ["png"]) as figure:
        axes, bins = figure.subplots(), int(np.clip(math.sqrt(len(positions)) / 2, 20, 80))
        *_, mesh = axes.hist2d(
            positions[:, 0],
            positions[:, 1],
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


def scanpath_figure(
    name: str, stimulus: Stimulus, points: Fixations, trial: Array | None
) -> Drawing:
    """One image with all its fixations. `trial` has the positions of one trial's, in order."""
    which = "all its" if len(points) < _MOST_POINTS else "a sample of its"
    caption = f"Image {stimulus.id}. The dots are {which} fixations."
    if not points.are_within(stimulus.shape).all():
        caption += " Crosses are off the image, and dropped."
    if trial is not None:
        caption += " " + _trial_caption(points[trial])
    drawing, (height, width) = Drawing(name, caption, PAGE_INCHES), stimulus.shape
    inches = min(PAGE_INCHES * height / width, 0.8 * PAGE_INCHES)
    with canvas(drawing, max(inches, 1.5), ["png"], dpi=130) as figure:
        axes = figure.subplots()
        axes.imshow(small_picture(stimulus), extent=(0, width, height, 0))
        some = _near(points[np.arange(0, len(points), 1 + len(points) // _MOST_POINTS)], stimulus)
        on, off = some[some.are_within(stimulus.shape)], some[~some.are_within(stimulus.shape)]
        axes.scatter(on.x, on.y, 12, "#F0E442", edgecolors="black", linewidths=0.4)
        axes.scatter(off.x, off.y, 16, "#D55E00", marker="x", linewidths=0.9)
        if trial is not None:
            path = _near(points[trial[:_MOST_NUMBERED]], stimulus)
            axes.plot(path.x, path.y, color="white", linewidth=2.4)
            axes.plot(path.x, path.y, color="#0072B2", linewidth=1.2)
            disc = {"boxstyle": "circle,pad=0.25", "facecolor": "#0072B2", "edgecolor": "white"}
            # The earliest are drawn last, so that later ones do not hide them.
            for x, y, index in np.c_[path.x, path.y, np.asarray(path.index)][::-1]:
                axes.text(x, y, f"{index:g}", color="white", ha="center", va="center", bbox=disc)
        axes.set_axis_off()
    return drawing


def _trial_caption(path: Fixations) -> str:
    who = "" if path.subject is None else f" of observer {path.subject[0]}"
    cut = f", up to the {_MOST_NUMBERED}th" if len(path) > _MOST_NUMBERED else ""
    return f"The numbers are the fixation indices in trial {np.asarray(path.trial)[0]}{who}{cut}."


def _near(points: Fixations, stimulus: Stimulus) -> Fixations:
    height, width = stimulus.shape
    reach = np.maximum(np.abs(points.x / width - 0.5), np.abs(points.y / height - 0.5))
    return points[reach < _FARTHEST - 0.5]


def small_picture(stimulus: Stimulus) -> Array:
    size = scaled_shape(stimulus.shape, min(1, _LONGER_SIDE / max(stimulus.shape)))
    return np.moveaxis(resize_rgb(Picture(stimulus).pixels, size, "bilinear"), 0, -1).clip(0, 1)
