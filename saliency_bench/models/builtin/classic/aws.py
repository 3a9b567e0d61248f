"""Adaptive whitening saliency, rebuilt from the paper's description."""

from functools import lru_cache

import numpy as np
from scipy import fft

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.planes import principal_components, rgb_planes
from saliency_bench.imaging.resize import resize, scaled_shape

_MARGIN = 32
_WAVELENGTHS = (3, 6, 12, 24, 48, 96, 192)


def saliency(pixels: Array, scale: float, smoothing: float) -> Array:
    rgb = rgb_planes(pixels)
    size = scaled_shape(shape_of(rgb), scale)
    total = np.zeros(size)
    for index, component in enumerate(_whitened(resize(rgb, size))):
        spectrum = fft.fft2(np.pad(component, _MARGIN, "symmetric").astype(np.float32))
        rings, wedges = _log_gabor_parts(shape_of(spectrum))
        is_luminance = index == 0
        for wedge in wedges:
            responses = fft.ifft2((rings if is_luminance else rings[1:-1]) * (spectrum * wedge))
            energy = np.abs(responses[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
            total += (_whitened(energy) ** 2).sum(axis=0)
    return blur(total.astype(np.float32), smoothing * max(size), "mirror")


def _whitened(planes: Array) -> Array:
    components, variances = principal_components(planes)
    kept = variances > max(1e-9 * variances[0], 1e-12)
    whitened: Array = components[kept] / np.sqrt(variances[kept])[:, None, None]
    return whitened


@lru_cache(maxsize=4)
def _log_gabor_parts(shape: Shape) -> tuple[Array, Array]:
    fy, fx = fft.fftfreq(shape[0])[:, None], fft.fftfreq(shape[1])
    radius = np.maximum(np.hypot(fy, fx), 1e-30)
    rings = [
        np.log(radius * wavelength) ** 2 / (2 * np.log(0.55) ** 2) for wavelength in _WAVELENGTHS
    ]
    turns = [
        (np.degrees(np.arctan2(fy, fx)) - angle + 180) % 360 - 180 for angle in (0, 45, 90, 135)
    ]
    wedges = 0.5 * (np.array(turns) / 37.5) ** 2
    ring_gains = np.where(np.array(rings) < 40, np.exp(-np.array(rings)), 0)
    return ring_gains.astype(np.float32), np.exp(-wedges).astype(np.float32)
