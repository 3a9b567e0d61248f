"""What Harel's releases of Itti-Koch and GBVS share: pyramids, Gabor energy, the last blur."""

from functools import cache, lru_cache

import cv2
import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.axis_filter import AxisFilter, separable
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.planes import rgb_planes, unit
from saliency_bench.imaging.resize import at_least

_GABOR_RADIUS = 13
_SMALLEST_SIDE = 128


def pyramid(pixels: Array, depth: int) -> list[Array]:
    """Levels 0 to `depth`, each with the planes R, G, B and their maximum."""
    rgb = at_least(rgb_planes(pixels), _SMALLEST_SIDE)
    levels = [np.concatenate([rgb, rgb.max(axis=0, keepdims=True)])]
    for _ in range(depth):
        height, width = (last := levels[-1]).shape[1:]
        reducible = min(height, width) > 10
        levels.append(separable(last, _halver(height), _halver(width)) if reducible else last)
    return levels


def orientation_energy(intensity: Array) -> Array:
    """The Gabor energy at 0, 45, 90 and 135 degrees."""
    responses = [
        cv2.filter2D(intensity, -1, kernel, borderType=cv2.BORDER_REPLICATE) for kernel in _gabors()
    ]
    energy = np.abs(responses).reshape(4, 2, *intensity.shape).sum(axis=1)
    return _tapered(energy, _GABOR_RADIUS)


def finish(master: Array, smoothing: float) -> Array:
    sigma = smoothing * max(master.shape)
    taps = 2 * int(2 * sigma + 0.5) + 1
    return unit(blur(unit(_tapered(master, 4)), sigma, "replicate", taps))


def without_noise(planes: Array) -> Array:
    """Set flat planes to 0, or rescaling them would turn rounding error into structure."""
    spread = np.ptp(planes, axis=(-2, -1), keepdims=True)
    return np.where(spread > 1e-5, planes, 0)


@lru_cache(maxsize=64)
def _halver(length: int) -> AxisFilter:
    positions = 2 * np.arange(length // 2)[:, None] + np.arange(-2, 4)
    weights = np.array([1, 5, 10, 10, 5, 1]) * ((positions >= 0) & (positions < length))
    return AxisFilter(positions, weights / weights.sum(axis=1, keepdims=True), length, "zero")


def _tapered(planes: Array, border: int) -> Array:
    border = min(border, min(planes.shape[-2:]) // 2)
    rows, columns = (
        np.minimum(np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1)) / (border + 1), 1)
        for side in planes.shape[-2:]
    )
    tapered: Array = planes * np.outer(rows, columns).astype(np.float32)
    return tapered


@cache
def _gabors() -> list[Array]:
    y, x = np.mgrid[-_GABOR_RADIUS : _GABOR_RADIUS + 1, -_GABOR_RADIUS : _GABOR_RADIUS + 1]
    kernels = []
    for angle in np.radians([0, 45, 90, 135]):
        u, v = y * np.cos(angle) - x * np.sin(angle), y * np.sin(angle) + x * np.cos(angle)
        for phase in (0, np.pi / 2):
            kernel = np.cos(2 * u + phase) * np.exp(-(u**2) / 8 - v**2 / 32)
            kernel -= kernel.mean()
            kernels.append((kernel / np.linalg.norm(kernel)).astype(np.float32))
    return kernels
