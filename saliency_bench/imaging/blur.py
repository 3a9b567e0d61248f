"""Gaussian blur, for maps and for sets of points."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.axis_filter import AxisFilter, Border, separable

_TILE_HEIGHT, _TILE_WIDTH = 64, 160


def gaussian_kernel(sigma: float, taps: int | None = None) -> Array:
    """Weights that sum to 1; by default out to a radius of floor(4 sigma + 1/2)."""
    taps = taps or 2 * int(4 * sigma + 0.5) + 1
    offsets = np.arange(taps) - (taps - 1) / 2
    weights: Array = np.exp(-0.5 * (offsets / sigma) ** 2) if taps > 1 else np.ones(1)
    weights /= weights.sum()
    return weights


def blur(
    planes: Array, sigma: float | tuple[float, float], border: Border, taps: int | None = None
) -> Array:
    """Blur (..., H, W). A pair of sigmas is vertical, then horizontal.

    An even number of taps covers the offsets 1 - taps/2 to taps/2, as in MATLAB.
    """
    vertical, horizontal = sigma if isinstance(sigma, tuple) else (sigma, sigma)
    return separable(
        planes,
        gaussian_filter(planes.shape[-2], vertical, border, taps),
        gaussian_filter(planes.shape[-1], horizontal, border, taps),
    )


@lru_cache(maxsize=48)
def gaussian_filter(length: int, sigma: float, border: Border, taps: int | None) -> AxisFilter:
    kernel = gaussian_kernel(sigma, taps)
    positions = np.arange(length)[:, None] + np.arange(len(kernel)) - (len(kernel) - 1) // 2
    return AxisFilter(positions, kernel, length, border)


def blur_points(points: Fixations, shape: Shape, sigma: float, *, mirror: bool) -> Array:
    """The blurred count map of some points, with mirrored borders or zeros outside."""
    height, width = shape
    if len(points) > height:
        counts = np.bincount(points.pixels(shape), points.weight, height * width).reshape(shape)
        return blur(counts, sigma, "mirror" if mirror else "zero")
    # With few points, a product of one Gaussian column and row for each is much faster.
    pixels = points.pixels(shape)
    y, x = np.divmod(pixels[order := np.argsort(pixels)], width)
    columns = _impulse_responses(y, height, sigma, mirror)
    if points.weight is not None:
        columns *= points.weight[order, None]
    rows = _impulse_responses(x, width, sigma, mirror)
    radius = int(4 * sigma + 0.5)
    tops = range(0, height, _TILE_HEIGHT)
    reaches = np.array(tops)[:, None] + [-radius, _TILE_HEIGHT + radius]
    density = np.empty(shape)
    # Each tile needs only the points that reach it.
    for left in range(0, width, _TILE_WIDTH):
        strip = slice(left, left + _TILE_WIDTH)
        near = (x >= left - radius) & (x < strip.stop + radius)
        down, across = columns[near].T, rows[near, strip]
        for top, (first, last) in zip(tops, y[near].searchsorted(reaches).tolist(), strict=True):
            band = slice(top, top + _TILE_HEIGHT)
            np.matmul(down[band, first:last], across[first:last], out=density[band, strip])
    return density


def blur_at_points(points: Fixations, shape: Shape, sigma: float) -> Array:
    """The values of `blur_points`, with mirrored borders, at the points themselves."""
    y, x = np.divmod(points.pixels(shape), shape[1])
    if len(points) > 2 * max(shape):
        return np.asarray(blur_points(points, shape, sigma, mirror=True)[y, x])
    columns = _impulse_responses(y, shape[0], sigma, True)
    if points.weight is not None:
        columns *= points.weight[:, None]
    rows = _impulse_responses(x, shape[1], sigma, True)
    return np.asarray(np.einsum("ij,ij->j", columns[:, y], rows[:, x]))


def _impulse_responses(at: Array, length: int, sigma: float, mirror: bool) -> Array:
    shifted = _shifted_kernels(length, sigma, mirror)
    responses: Array = shifted[2 * length - at]
    if mirror:
        responses += shifted[2 * length + at + 1]
    return responses


@lru_cache(maxsize=64)
def _shifted_kernels(length: int, sigma: float, mirror: bool) -> Array:
    """Row 2 * length - i is the kernel centred on sample i."""
    kernel = gaussian_kernel(sigma)
    offsets = np.arange(len(kernel)) - len(kernel) // 2
    if not mirror:
        kernel = kernel * (np.abs(offsets) < length)
    # A mirrored signal repeats every 2 * length samples.
    period = np.bincount(offsets % (2 * length), kernel, 2 * length)
    return sliding_window_view(np.tile(period, 2), length)
