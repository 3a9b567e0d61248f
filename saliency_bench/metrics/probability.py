"""Telling densities from maps, and the best map of a density for each metric."""

import math

import numpy as np

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.resize import resize

LOG_DENSITY_TOLERANCE = 0.001
"""How far from 0 the benchmark lets a log density's log-sum-exp be."""

# Negative maps whose exponentials sum to within a factor of about 7 of 1 were meant as densities.
_NEAR_MISS = 2.0
_SMALLEST = np.finfo(np.float64).tiny


def log_sum_exp(plane: Array) -> float:
    peak = float(plane.max())
    return peak + math.log(np.exp(np.subtract(plane, peak, dtype=np.float64)).sum())


def is_log_density(plane: Array) -> bool:
    if plane.dtype.kind != "f" or plane.flat[0] > 0 or plane.max() > LOG_DENSITY_TOLERANCE:
        return False
    return abs(log_sum_exp(plane)) <= LOG_DENSITY_TOLERANCE


def refuse_near_miss(plane: Array) -> None:
    """Scored as an ordinary map, a badly normalised log density gives plausible wrong numbers."""
    if plane.dtype.kind != "f" or plane.flat[0] >= 0 or plane.max() >= 0:
        return
    if LOG_DENSITY_TOLERANCE < abs(total := log_sum_exp(plane)) < _NEAR_MISS:
        raise BenchError(
            f"it looks like a log density, but its log-sum-exp is {total:.4f}, not within "
            f"{LOG_DENSITY_TOLERANCE} of 0; subtract that from it"
        )


def to_density(plane: Array) -> Array:
    """Probabilities that sum to 1, from a log density or from non-negative weights."""
    if is_log_density(plane):
        plane = np.maximum(np.exp(plane, dtype=np.float64), _SMALLEST)
    elif plane.min() < 0 or plane.max() == 0:
        raise BenchError(
            "a density must be non-negative and not all zero, or a natural-log density whose "
            f"log-sum-exp is within {LOG_DENSITY_TOLERANCE} of 0"
        )
    density: Array = plane / plane.sum(dtype=np.float64)
    return density


def to_log_density(density: Array) -> Array:
    log_density: Array = np.log(np.maximum(density, _SMALLEST)).astype(np.float32)
    return log_density


def equalised(plane: Array) -> Array:
    """Each value replaced by its mid-rank, which keeps the order and spreads the thresholds."""
    _, levels, counts = np.unique(plane, return_inverse=True, return_counts=True)
    midranks: Array = (np.cumsum(counts) - counts / 2)[levels].reshape(plane.shape)
    return midranks


def expected_density(density: Array, sigma: float) -> Array:
    """The mean human density of fixations drawn from a density: the best map for CC and KL."""
    return blur(density, sigma, "zero")


def best_for_sim(expected: Array, sigma: float, fixation_count: float) -> Array:
    """The map with the highest expected SIM against so many fixations drawn from a density.

    Expected SIM is a sum over pixels of E[min(s, Q)], so at its maximum under sum(s) = 1 every
    pixel sits at the same quantile of its own Q. Q is a sum of Gaussian bumps, which a gamma
    distribution of the same mean and variance describes closely. That needs no sampling.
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


def resize_density(density: Array, shape: Shape) -> Array:
    """A density at another size; bilinear, because bicubic can make probabilities negative."""
    if shape_of(density) == shape:
        return density
    return to_density(resize(density, shape, "bilinear"))
