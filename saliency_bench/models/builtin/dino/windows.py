"""How an image is divided into patches, and how a very long one is first cut into windows."""

import math

import numpy as np

from saliency_bench.core.arrays import Shape
from saliency_bench.imaging.resize import scaled_shape

_LONG_ASPECT = 2.6
"""An image is long above this aspect ratio, which no training image or phone screen reaches."""
_SCREEN = (3, 4)
_SHORTEST_WINDOW = 448
_STEP = 2 / 3
_MOST_WINDOWS = 40


def window_shape(shape: Shape) -> Shape:
    """What a viewer would have on the screen at once: the whole image, unless it is very long."""
    short, long = sorted(shape)
    if long <= _LONG_ASPECT * short:
        return shape
    axis = shape.index(long)
    screen = short * _SCREEN[axis] / _SCREEN[1 - axis]
    length = min(long, round(max(screen, _SHORTEST_WINDOW, long / (_STEP * _MOST_WINDOWS))))
    return (length, short) if axis == 0 else (short, length)


def long_axis(shape: Shape) -> int | None:
    """The axis along which the image is cut into windows, or None if it is not cut."""
    return None if window_shape(shape) == shape else shape.index(max(shape))


def patch_grid(shape: Shape, patches: int) -> Shape:
    rows, columns = scaled_shape(shape, math.sqrt(patches / math.prod(shape)))
    # Rounding would otherwise give a very thin image more patches than were asked for.
    return min(rows, patches), min(columns, patches)


def window_starts(total: int, length: int) -> list[int]:
    """Evenly spaced starts of windows, such that neighbours overlap by a third or more.

    >>> window_starts(70, 30), window_starts(30, 30)
    ([0, 20, 40], [0])
    """
    count = 1 + math.ceil((total - length) / (_STEP * length))
    return [round(start) for start in np.linspace(0, total - length, count)]
