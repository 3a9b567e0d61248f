"""The t-tests, and the correction for making many."""

import numpy as np
import scipy  # It loads each subpackage on first use, which keeps start-up short.

from saliency_bench.core.arrays import Array
from saliency_bench.statistics.estimate import ALPHA


def paired_p(differences: Array) -> float:
    """Two-sided paired t-test. Rows that differ by rounding alone do not differ."""
    if np.abs(differences).max() < 1e-9:
        return 1.0
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    t = abs(differences.mean()) / max(error, 1e-300)
    return float(2 * scipy.special.stdtr(len(differences) - 1, -t))


def holm(p: Array) -> Array:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return adjusted


def holm_alpha(p: Array) -> float:
    """The level at which Holm's procedure stops.

    At this level, an interval leaves out 0 exactly if its corrected p is below 0.05.
    """
    return ALPHA / max(1, int(np.sum(holm(p) >= ALPHA)))


def welch_p(first: Array, second: Array) -> float:
    """Two-sided t-test of two independent samples, whose variances may differ."""
    if abs(gap := first.mean() - second.mean()) < 1e-9:
        return 1.0
    counts = np.array([len(first), len(second)])
    errors = np.maximum([first.var(ddof=1), second.var(ddof=1)], 1e-100) / counts
    freedom = errors.sum() ** 2 / (errors**2 / (counts - 1)).sum()
    return float(2 * scipy.special.stdtr(freedom, -abs(gap) / np.sqrt(errors.sum())))
