"""Resizing. It follows MATLAB's `imresize`, because resizing is part of the metrics."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.axis_filter import AxisFilter, separable
from saliency_bench.imaging.planes import rgb_planes

Kernel = Literal["bicubic", "bilinear"]


def keys_cubic(distance: Array, a: float = -0.5) -> Array:
    d = np.abs(distance)
    near = ((a + 2) * d - (a + 3)) * d * d + 1
    far = a * (((d - 5) * d + 8) * d - 4)
    return np.where(d <= 1, near, np.where(d < 2, far, 0))


def _triangle(distance: Array) -> Array:
    weights: Array = np.maximum(0, 1 - np.abs(distance))
    return weights


_KERNELS: dict[Kernel, tuple[Callable[[Array], Array], int]] = {
    "bicubic": (keys_cubic, 2),
    "bilinear": (_triangle, 1),
}


def resize(
    planes: Array, shape: Shape, kernel: Kernel = "bicubic", *, scale: float | None = None
) -> Array:
    """Resample (..., H, W) with anti-aliasing and mirrored borders, without clipping.

    `scale` fixes the factor on both axes, where it is not the ratio of the sizes.
    """
    height, width = planes.shape[-2:]
    return separable(
        planes,
        _resampler(height, shape[0], kernel, scale or shape[0] / height),
        _resampler(width, shape[1], kernel, scale or shape[1] / width),
    )


def resize_rgb(pixels: Array, shape: Shape, kernel: Kernel = "bicubic") -> Array:
    """Resize H x W x 3 bytes to three planes from 0 to 1, without a full-size copy in floats."""
    height, width = pixels.shape[:2]
    if (height, width) == shape:
        return rgb_planes(pixels)
    vertical = _resampler(height, shape[0], kernel, shape[0] / height)
    rows = vertical.down(pixels.reshape(height, -1), single=True).reshape(shape[0], width, 3)
    planes = _resampler(width, shape[1], kernel, shape[1] / width).across(np.moveaxis(rows, -1, 0))
    planes /= np.float32(255)
    return planes


def resize_matrix(length: int, size: int, kernel: Kernel) -> Array:
    """The matrix that `resize` applies along one axis, so that a GPU can resize in the same way."""
    return _resampler(length, size, kernel, size / length).matrix(length)


def scaled_shape(shape: Shape, factor: float) -> Shape:
    """Both sides times a factor, with halves rounded up and no side below 1."""
    height, width = (max(1, math.floor(side * factor + 0.5)) for side in shape)
    return height, width


def same_aspect(shape: Shape, other: Shape) -> bool:
    """Whether one is a scaled copy of the other, up to rounding of the smaller one's sides."""
    (height, width), (big_height, big_width) = sorted([shape, other], key=math.prod)
    if shape != other and shape == other[::-1]:
        return False
    return abs(height * big_width - width * big_height) < big_height + big_width


@lru_cache(maxsize=96)
def _resampler(length: int, size: int, kernel: Kernel, scale: float) -> AxisFilter:
    weigh, support = _KERNELS[kernel]
    squeeze = min(scale, 1.0)
    reach = math.ceil(support / squeeze)
    centres = (np.arange(size)[:, None] + 0.5) / scale - 0.5
    positions = np.floor(centres).astype(np.intp) + np.arange(1 - reach, reach + 1)
    weights = weigh((centres - positions) * squeeze)
    return AxisFilter(positions, weights / weights.sum(axis=1, keepdims=True), length, "mirror")


def at_least(planes: Array, side: int) -> Array:
    """Enlarge any side that is shorter than `side`, so that a model's filters fit."""
    shape = max(planes.shape[-2], side), max(planes.shape[-1], side)
    return planes if shape == planes.shape[-2:] else resize(planes, shape, "bilinear")
