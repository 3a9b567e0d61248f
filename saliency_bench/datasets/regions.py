"""Named parts of images, which may overlap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from saliency_bench.core.arrays import Array, shape_of, size_text
from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import read_map


@dataclass(frozen=True)
class Polygon:
    """Its corners in order, in the image's pixels."""

    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class Ellipse:
    """The ellipse that fills a box."""

    box: tuple[float, ...]


Part = tuple[float, ...] | Polygon | Ellipse | Path
"""A box as (left, top, width, height) in the image's pixels, another shape, or a mask file."""
Regions = dict[str, dict[str, list[Part]]]
"""By image and by name. A region is the union of its parts."""


def region_mask(parts: Sequence[Part], stimulus: Stimulus) -> Array:
    """A shape holds the pixels whose centres lie in it; a mask, those above half its peak."""
    mask = np.zeros(stimulus.shape, np.bool_)
    for part in parts:
        if isinstance(part, Path):
            plane = read_map(part, stimulus.exif_rule)
            if shape_of(plane) != stimulus.shape:
                sizes = size_text(shape_of(plane)), size_text(stimulus.shape)
                raise BenchError(f"{part}: it is {sizes[0]}, but its image is {sizes[1]}")
            mask |= plane > plane.max() / 2
        elif isinstance(part, Polygon):
            from skimage.draw import polygon

            # A centre on an edge counts as it does for a box: inside on the left and at the top.
            y, x = np.array([part.y, part.x]) - 0.5 - 1e-6
            mask[polygon(y, x, stimulus.shape)] = True
        elif isinstance(part, Ellipse):
            left, top, width, height = part.box
            y, x = np.ogrid[: stimulus.shape[0], : stimulus.shape[1]]
            mask |= np.hypot((x + 0.5 - left) / width - 0.5, (y + 0.5 - top) / height - 0.5) <= 0.5
        else:
            edges = part[0], part[0] + part[2], part[1], part[1] + part[3]
            left, right, top, bottom = (max(0, math.ceil(edge - 0.5)) for edge in edges)
            mask[top:bottom, left:right] = True
    return mask
