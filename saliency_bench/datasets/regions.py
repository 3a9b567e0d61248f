"""Named parts of images, which may overlap."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from saliency_bench.core.arrays import Array, shape_of, size_text
from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import read_map

Part = tuple[float, ...] | Path
"""A box as (left, top, width, height) in the image's pixels, or a mask file."""
Regions = dict[str, dict[str, list[Part]]]
"""By image and by name. A region is the union of its parts."""


def region_mask(parts: Sequence[Part], stimulus: Stimulus) -> Array:
    """A box holds the pixels whose centres lie in it; a mask, those above half its peak."""
    mask = np.zeros(stimulus.shape, np.bool_)
    for part in parts:
        if isinstance(part, Path):
            plane = read_map(part, stimulus.exif_rule)
            if shape_of(plane) != stimulus.shape:
                sizes = size_text(shape_of(plane)), size_text(stimulus.shape)
                raise BenchError(f"{part}: it is {sizes[0]}, but its image is {sizes[1]}")
            mask |= plane > plane.max() / 2
        else:
            edges = part[0], part[0] + part[2], part[1], part[1] + part[3]
            left, right, top, bottom = (max(0, math.ceil(edge - 0.5)) for edge in edges)
            mask[top:bottom, left:right] = True
    return mask
