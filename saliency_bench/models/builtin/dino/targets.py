"""Where people looked, on the heads' grid."""

import math

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.blur import blur, blur_points
from saliency_bench.imaging.resize import resize
from saliency_bench.models.trainable import Example

PRIOR_GRID = (64, 64)


def target(example: Example, grid: Shape, spread: float = 0) -> Array:
    """With sum 1. `spread` blurs each fixation, as a share of the image's mean side."""
    shape = example.stimulus.shape
    if example.fixations is None:
        density = example.density()
    else:
        sigma = spread * math.sqrt(math.prod(shape))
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
