"""The 33 feature maps, on a grid of 200 x 200."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from scipy import fft

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.planes import distance_to_centre, rgb_planes, unit
from saliency_bench.imaging.resize import resize
from saliency_bench.models.builtin.classic.itti_koch import conspicuity
from saliency_bench.models.builtin.judd.detectors import Detectors

_GRID = (200, 200)
_TORRALBA_WEIGHTS = [2] * 6 + [4] * 6 + [8] * 4
_COLOUR_BINS = 10


class JuddFeatures:
    def __init__(self, runtime: Runtime) -> None:
        self._detectors = Detectors(runtime)

    def __call__(self, picture: Picture) -> Array:
        full = rgb_planes(picture.pixels)
        # Rounded, so that the histograms of a flat image do not sort its rounding error.
        rgb = np.clip(resize(full, _GRID), 0, 1).round(4)
        residual, *bands = _steerable_pyramid(rgb.mean(axis=0, dtype=np.float64), 4)
        planes = [
            *map(_subband_energy, [residual, *bands[:12]]),
            *(unit(resize(channel, _GRID, "bilinear")) for channel in conspicuity(picture.pixels)),
            *rgb,
            *map(_channel_surprise, rgb),
            *(_colour_surprise(rgb, side) for side in (1, 2, 4, 8, 16)),
            _torralba_saliency(bands),
            _horizon(),
            *self._detectors.masks(full, _GRID),
            resize(distance_to_centre(picture.shape), _GRID, "bilinear"),
        ]
        return np.array(planes, np.float32)


def _steerable_pyramid(grey: Array, scales: int) -> Iterator[Array]:
    """The high-pass residual, then four orientations at each scale, from fine to coarse."""
    spectrum = fft.fft2(grey - grey.mean(), norm="forward")
    fy, fx = fft.fftfreq(len(grey))[:, None], fft.fftfreq(grey.shape[1])
    octave = np.log2(np.maximum(2 * np.hypot(fy, fx), 1e-9))
    angle = np.arctan2(fy, fx)

    def above(edge: int) -> Array:
        return np.asarray(np.cos(np.pi / 2 * np.clip(edge - octave, 0, 1)))

    def image(gain: Array) -> Array:
        return np.asarray(fft.ifft2(spectrum * gain, norm="forward").real.round(9))

    yield image(above(0))
    for scale in range(scales):
        ring = above(-scale - 1) * np.sqrt(1 - above(-scale) ** 2)
        for orientation in range(4):
            # The ring holds nothing above the coarser grid's Nyquist limit, so skipping is exact.
            band = image(1j * ring * np.cos(angle - orientation * math.pi / 4) ** 3)
            yield band[:: 2**scale, :: 2**scale]


def _subband_energy(band: Array) -> Array:
    energy = blur(np.abs(band), 2, "replicate", 6)
    return resize(energy / max(energy.mean(), 1e-9), _GRID)


def _probability(bins: Array, count: int) -> Array:
    """The probability of each pixel's bin in the image's histogram, with 1 added to every bin."""
    histogram = np.bincount(bins.ravel(), minlength=count) + 1
    return np.asarray((histogram / histogram.sum())[bins])


def _value_probability(plane: Array) -> Array:
    return _probability(np.minimum(100 * unit(plane), 99).astype(np.intp), 100)


def _channel_surprise(plane: Array) -> Array:
    surprise = -np.log(_value_probability(plane))
    return np.asarray((surprise - surprise.min()) / surprise.max())


def _colour_surprise(rgb: Array, side: int) -> Array:
    """Each pixel's self-information in the joint colour histogram, after a median filter."""
    bins = np.zeros(shape_of(rgb), np.intp)
    for plane in rgb:
        bins *= _COLOUR_BINS
        # The median reaches a level if half of the window does, which box sums tell quickly.
        for level in range(1, _COLOUR_BINS):
            reaching = (plane >= level / _COLOUR_BINS).astype(np.float32)
            counts = cv2.boxFilter(
                reaching, -1, (side, side), None, (-1, -1), False, cv2.BORDER_REFLECT
            )
            bins += 2 * counts >= side * side
    return -np.log(_probability(bins, _COLOUR_BINS**3))


def _torralba_saliency(bands: list[Array]) -> Array:
    rarity = (np.log(resize(1 / _value_probability(band), _GRID, "bilinear")) for band in bands)
    total = 1 + np.sum([w * r for w, r in zip(_TORRALBA_WEIGHTS, rarity, strict=True)], axis=0)
    return np.asarray(total / total.max())


def _horizon() -> Array:
    """A horizon at the middle row, because the original's horizon detector is not available."""
    stripe = np.zeros(_GRID)
    stripe[_GRID[0] // 2 - 2 : _GRID[0] // 2 + 3] = 1
    blurred = blur(stripe, 24, "zero")
    return np.asarray(blurred / blurred.max())
