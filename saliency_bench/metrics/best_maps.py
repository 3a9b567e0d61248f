"""For a predicted density, the saliency map that has the best expected score on a metric."""

import math

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.blur import blur


def expected_density(density: Array, sigma: float) -> Array:
    """The mean human density of fixations drawn from a density: the best map for CC and KL."""
    return blur(density, sigma, "zero")


def best_for_sim(expected: Array, sigma: float, fixation_count: float) -> Array:
    """The map with the highest expected SIM against `fixation_count` fixations of a density.

    Let Q be the human density at a pixel, which is random, and s the map. Expected SIM is the sum
    over pixels of E[min(s, Q)]. At its maximum under sum(s) = 1, every pixel has s at the same
    quantile of its own Q. Q is a sum of Gaussians, which a gamma distribution of the same mean
    and variance describes closely, so no sampling is needed.
    """
    from scipy.optimize import brentq
    from scipy.special import gammaincinv

    # Var Q = E Q * (sum of the squared kernel) / n, where the density is smooth at sigma.
    gamma_scale = 1 / (4 * math.pi * max(sigma, 0.5) ** 2 * fixation_count)
    shapes = expected * (1 / (gamma_scale * expected.sum()))
    # Quantiles are slow, so they are tabulated over the square root of the gamma's shape.
    position = np.sqrt(shapes / shapes.max()) * 1023
    table = np.maximum(shapes.max() * (np.arange(1025) / 1023) ** 2, 1e-12)
    left = position.astype(np.intp)
    fraction = position - left
    toward_right = np.bincount(left.ravel(), fraction.ravel(), 1025)
    weights = np.bincount(left.ravel(), minlength=1025) - toward_right + np.roll(toward_right, 1)

    def surplus(level: float) -> float:
        return float(weights @ gammaincinv(table, level)) * gamma_scale - 1

    quantiles = gammaincinv(table, brentq(surplus, 0.01, 1 - 1e-12, xtol=1e-10))
    best: Array = quantiles[left] + fraction * np.diff(quantiles)[left]
    return best
