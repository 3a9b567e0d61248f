"""The grid of `bench figure`: a row of pictures for each image."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.write import LEGEND_ENDS
from saliency_bench.report.figures import PAGE_INCHES, Drawing, canvas

Panel = tuple[Array, str]
"""A picture, and the text below it."""
_GAP, _LINE, _LEGEND = 0.03, 0.125, 0.2
"""In inches."""
_LETTERS_PER_INCH = 15


def grid_figure(
    caption: str,
    titles: Sequence[str],
    rows: Sequence[Sequence[Panel]],
    scale: Array | None,
    file_format: str,
) -> Drawing:
    """Titled columns, a page wide. `scale` has the maps' colours, from the lowest value up."""
    drawing, width = (
        Drawing("grid", caption, PAGE_INCHES),
        (PAGE_INCHES + _GAP) / len(titles) - _GAP,
    )

    def wrapped(texts: Sequence[str]) -> tuple[list[str], float]:
        """The texts, and the height that the longest needs."""
        filled = [textwrap.fill(text, max(6, int(width * _LETTERS_PER_INCH))) for text in texts]
        return filled, 0.05 + _LINE * max(text.count("\n") + 1 for text in filled)

    titles, top = wrapped(titles)
    heights = [width * min(2, row[0][0].shape[0] / row[0][0].shape[1]) for row in rows]
    texts, below = zip(*(wrapped([text for _, text in row]) for row in rows), strict=True)
    total = top + sum(heights) + sum(below) + (0 if scale is None else _LEGEND)
    with canvas(drawing, total, [file_format], dpi=300) as figure:
        figure.set_layout_engine("none")
        for number, (row, height) in enumerate(zip(rows, heights, strict=True)):
            bottom = total - top - sum(heights[: number + 1]) - sum(below[:number])
            for column, (pixels, _) in enumerate(row):
                axes = _picture(figure, (column * (width + _GAP), bottom, width, height), pixels)
                axes.set_xlabel(texts[number][column], labelpad=2)
                if number == 0:
                    axes.set_title(titles[column], pad=3)
        if scale is not None:
            _add_legend(figure, scale)
    return drawing


def _picture(figure: Figure, inches: tuple[float, float, float, float], pixels: Array) -> Axes:
    axes = figure.add_axes(tuple(inches / np.tile(figure.get_size_inches(), 2)))
    axes.imshow(pixels)
    axes.set(xticks=[], yticks=[], frame_on=False)
    return axes


def _add_legend(figure: Figure, scale: Array) -> None:
    axes = _picture(figure, (PAGE_INCHES - 2.1, 0.05, 1.6, 0.08), scale[None])
    axes.set_aspect("auto")
    low, high = LEGEND_ENDS
    low = f"Saliency, each map on its own scale: {low}"
    for x, text, side in ((-0.03, low, "right"), (1.03, high, "left")):
        axes.text(x, 0.4, text, ha=side, va="center", transform=axes.transAxes)
