"""The training targets and the centre bias: where people looked, on the heads' output grid."""

import math

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.blur import blur, blur_points
from saliency_bench.imaging.resize import resize
from saliency_bench.models.trainable import Example

PRIOR_GRID = (64, 64)


def target(example: Example, grid: Shape, spread: float = 0) -> Array:
    """The fixations on `grid`, with sum 1. `spread` is a blur, as a share of the mean side."""
    shape = example.stimulus.shape
    if example.fixations is None:
        density = example.density()
    else:
        sigma = spread * math.sqrt(math.prod(shape))
        density = blur_points(example.fixations, shape, sigma, mirror=True)
    values = resize(density, grid, "bilinear")
    return np.asarray(values / values.sum(), np.float32)


def on_prior_grid(values: Array) -> Array:
    """Resize a target for summing into a centre bias, in which every image has the same weight."""
    return resize(values, PRIOR_GRID, "bilinear") * values.size


def log_prior(total: Array, bandwidth: float) -> Array:
    """The log centre bias from a sum of targets. `bandwidth` is a share of each side."""
    prior = blur(total / total.mean(), bandwidth * PRIOR_GRID[0], "mirror")
    return np.asarray(np.log(prior + 0.01), np.float32)
