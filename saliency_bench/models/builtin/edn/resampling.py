"""Resampling as eDN's authors do it. Our usual resize would match their maps only at r = 0.995."""

from functools import lru_cache

import numpy as np

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.imaging.axis_filter import AxisFilter, separable
from saliency_bench.imaging.blur import gaussian_filter
from saliency_bench.imaging.planes import mix, unit
from saliency_bench.imaging.resize import keys_cubic

_LONGEST_SIDE = 4096
_RGB_TO_YUV = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)
# Added before rounding down, so that a value such as 2.9999999 becomes 3 and not 2.
_GUARD = 1e-6


def working_size(shape: Shape) -> Shape:
    factor = 256 / max(shape) + 192 / min(shape)
    height, width = (min(int(factor * side + _GUARD), _LONGEST_SIDE) for side in shape)
    return height, width


def working_image(pixels: Array, colour: str) -> Array:
    """The image at the working size, as 3 x height x width whole numbers from 0 to 255."""
    planes = np.moveaxis(pixels, -1, 0)
    filters = map(_sharp_cubic, shape_of(planes), working_size(shape_of(planes)))
    image = np.floor(np.clip(separable(planes, *filters), 0, 255) + _GUARD)
    if colour == "yuv":
        image = np.floor(mix(_RGB_TO_YUV, np.rint(255 * unit(image))) + _GUARD)
        image[1:] += 128
    return np.asarray(image, np.float32)


def spline_resample(planes: Array, shape: Shape) -> Array:
    if shape_of(planes) == shape:
        return planes
    rows, columns = map(_spline, shape_of(planes), shape)
    return np.asarray(rows @ planes @ columns.T)


def enlarge_and_blur(scores: Array, shape: Shape, sigma: float) -> Array:
    rows, columns = (_blurred_spline(n, m, sigma) for n, m in zip(scores.shape, shape, strict=True))
    return unit(rows @ unit(scores) @ columns.T)


@lru_cache(maxsize=64)
def _sharp_cubic(length: int, size: int) -> AxisFilter:
    centres = np.arange(size)[:, None] * length / size - 0.5
    positions = np.floor(centres).astype(np.intp) + np.arange(-1, 3)
    return AxisFilter(positions, keys_cubic(centres - positions, a=-1), length, "replicate")


@lru_cache(maxsize=64)
def _spline(length: int, size: int) -> Array:
    """The matrix of interpolating cubic B-splines with aligned corners."""
    from scipy.ndimage import spline_filter1d

    centres = np.linspace(0, length - 1, size)[:, None]
    positions = np.floor(centres).astype(np.intp) + np.arange(-1, 3)
    distance = np.abs(centres - positions)
    weights = ((2 - distance) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    # These splines mirror about the edge sample itself.
    positions = np.clip(length - 1 - np.abs(length - 1 - np.abs(positions)), 0, length - 1)
    coefficients = spline_filter1d(np.eye(length), axis=0, mode="mirror")
    matrix = AxisFilter(positions, weights, length, "replicate").down(coefficients)
    return np.where(np.abs(matrix) > 1e-9, matrix, 0).astype(np.float32)


@lru_cache(maxsize=64)
def _blurred_spline(length: int, size: int, sigma: float) -> Array:
    return gaussian_filter(size, sigma, "mirror", None).down(_spline(length, size))
