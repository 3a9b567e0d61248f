"""Where people looked, on the heads' grid."""

import math
from collections.abc import Sequence

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.blur import blur, blur_points
from saliency_bench.imaging.resize import resize
from saliency_bench.models.trainable import Example

UPSCALE = 2
PRIOR_GRID = (64, 64)
_TARGET_BLUR = 0.0087
"""As a share of the image's mean side: just enough to spread a fixation over the nearest cells."""


def output_grid(feature_shape: Sequence[int]) -> Shape:
    return UPSCALE * feature_shape[0], UPSCALE * feature_shape[1]


def target(example: Example, grid: Shape, *, blurred: bool = True) -> Array:
    """With sum 1. Heads learn better from a blurred one, which would mislead a fit of the blur."""
    shape = example.stimulus.shape
    if example.fixations is None:
        density = example.density()
    else:
        sigma = _TARGET_BLUR * math.sqrt(math.prod(shape)) if blurred else 0
        density = blur_points(example.fixations, shape, sigma, mirror=True)
    values = resize(density, grid, "bilinear")
    return np.asarray(values / values.sum(), np.float32)


def prior_part(values: Array) -> Array:
    """A target's part in a centre bias. Each image counts alike."""
    return resize(values, PRIOR_GRID, "bilinear") * values.size


def log_prior(total: Array, bandwidth: float) -> Array:
    """From the sum of some parts; the bandwidth is a share of each side."""
    prior = blur(total / total.mean(), bandwidth * PRIOR_GRID[0], "mirror")
    return np.asarray(np.log(prior + 0.01), np.float32)
