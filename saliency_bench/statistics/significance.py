"""The correction for making many tests."""

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.statistics.estimate import ALPHA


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
