"""Scanpaths drawn over an image, with each fixation's index in a disc."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from saliency_bench.core.arrays import Array, Shape

# Okabe and Ito's colours, which need no colour vision, less those too dark for a black number.
_COLOURS = ("#F0E442", "#56B4E9", "#E69F00", "#CC79A7", "#2EC49A", "#FFFFFF")
_LEGIBLE_RADIUS = 9
_SMOOTHING = 3
"""Pillow's lines have jagged edges, so they are drawn this much larger and then shrunk."""


def with_paths(
    pixels: Array, paths: Sequence[Array], shape: Shape, side: int, radius: float = 9
) -> Image.Image:
    """The image at a longer side of `side`, with paths that are in the pixels of `shape`.

    `radius` is that of the discs, in the pixels of the result. A narrow image gets smaller ones.
    """
    scale = side / max(shape)
    size = max(1, round(shape[1] * scale)), max(1, round(shape[0] * scale))
    layer = Image.new("RGBA", (size[0] * _SMOOTHING, size[1] * _SMOOTHING))
    radius = min(radius, max(_LEGIBLE_RADIUS, min(size) / 20)) * _SMOOTHING
    pen, font = ImageDraw.Draw(layer), ImageFont.load_default(1.35 * radius)
    placed = [(path[:, :2] * scale * _SMOOTHING).tolist() for path in paths]
    for points, colour in zip(placed, cycle(_COLOURS)):
        for ink, width in (("black", radius / 2.5), (colour, radius / 4.5)):
            pen.line([tuple(point) for point in points], ink, round(width))
    for points, colour in zip(placed, cycle(_COLOURS)):
        for index, point in reversed(list(enumerate(points, 1))):  # The first ones stay on top.
            pen.circle(point, radius, colour, "black", _SMOOTHING)
            pen.text(point, str(index), "black", font, "mm", stroke_width=1)
    picture = Image.fromarray(np.asarray(pixels)).resize(size, Image.Resampling.BICUBIC)
    small = layer.resize(size, Image.Resampling.BOX)
    picture.paste(small, mask=small)
    return picture
