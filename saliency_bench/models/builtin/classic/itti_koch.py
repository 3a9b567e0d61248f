"""Itti-Koch, in the variant that was released with GBVS."""

import numpy as np

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.models.builtin.classic.harel import (
    finish,
    orientation_energy,
    pyramid,
    without_noise,
)

_CHANNELS = (slice(0, 2), slice(2, 3), slice(3, 7))


def saliency(pixels: Array, smoothing: float) -> Array:
    return finish(conspicuity(pixels).sum(axis=0), smoothing)


def conspicuity(pixels: Array) -> Array:
    """The colour, intensity and orientation maps, at an eighth of the image's size."""
    levels = pyramid(pixels, 5)
    longer = max(full := shape_of(levels[0]))
    size = scaled_shape(full, int(longer / 8 + 0.5) / longer)
    features = {level: without_noise(_features(levels[level])) for level in (2, 3, 4, 5)}
    contrasts = [
        resize((features[c] - resize(features[c + 2], shape_of(features[c]))) ** 2, size)
        for c in (2, 3)
    ]
    sums = (
        np.sum([_promote_peaks(plane) for planes in contrasts for plane in planes[channel]], axis=0)
        for channel in _CHANNELS
    )
    return np.stack([_promote_peaks(total) for total in sums])


def _features(level: Array) -> Array:
    red, green, blue, intensity = level
    opponents = np.abs([blue - np.minimum(red, green), red - green])
    colour = np.divide(opponents, intensity, out=np.zeros_like(opponents), where=intensity > 0)
    return np.concatenate([colour, intensity[None], orientation_energy(intensity)])


def _promote_peaks(plane: Array) -> Array:
    """A map with one strong peak outweighs a map with many."""
    scaled = 10 * unit(plane)
    inner = scaled[1:-1, 1:-1]
    around = np.max([scaled[:-2, 1:-1], scaled[2:, 1:-1], scaled[1:-1, :-2], scaled[1:-1, 2:]], 0)
    peaks = inner[(inner >= 1) & (inner >= around)]
    gain = (10 - float(peaks.mean())) ** 2 if len(peaks) > 1 else 100 if len(peaks) else 1
    return np.asarray(scaled * gain)
