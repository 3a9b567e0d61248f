"""Metrics that judge a map at fixated pixels, which are given as flat indices.

The three AUCs of the MATLAB benchmark are sampled there; here each is its exact expectation.
"""

import math
from dataclasses import dataclass

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.metrics.prepared import PreparedMap, Ranks

_INNER_THRESHOLDS = np.arange(9, 0, -1) / 10
# Closer to a threshold than this is on it: more than the rounding of a single-precision rescale,
# and less than any 16-bit map can miss one by.
_TIE = 4e-7


@dataclass(frozen=True)
class Negatives:
    """The pixels that sAUC compares against: a pool, less the image's own share of it."""

    pool: Array
    counts: Array | None = None
    own: Array | None = None


class _NegativeRanks:
    def __init__(self, saliency: PreparedMap, negatives: Negatives | None) -> None:
        self._own = None
        if negatives is None:
            self._pool = saliency.ranks
        else:
            self._pool = Ranks(saliency.at(negatives.pool), negatives.counts)
            if negatives.own is not None:
                self._own = Ranks(saliency.at(negatives.own))

    def share_below(self, levels: Array, *, or_equal: bool = False) -> Array:
        below, total = self._pool.below(levels, or_equal=or_equal), self._pool.total
        if self._own is not None:
            below, total = (
                below - self._own.below(levels, or_equal=or_equal),
                total - self._own.total,
            )
        return below / total


def nss(saliency: PreparedMap, pixels: Array, ddof: int) -> float:
    if saliency.constant:
        return 0.0
    deviation = math.sqrt(saliency.scatter / (saliency.size - ddof))
    return float(saliency.excess[pixels].mean() - 1 / saliency.size) / deviation


def rank_auc(saliency: PreparedMap, pixels: Array, negatives: Negatives | None = None) -> float:
    """The share of (fixation, negative) pairs that the fixation wins; ties count half."""
    values, ranks = saliency.at(pixels), _NegativeRanks(saliency, negatives)
    return float(np.mean(ranks.share_below(values) + ranks.share_below(values, or_equal=True)) / 2)


def threshold_auc(
    saliency: PreparedMap, pixels: Array, negatives: Negatives | None = None
) -> float:
    """The area under the ROC curve through eleven evenly spaced thresholds.

    A value on a threshold is above it. If the map's minimum is positive, the original's
    subtraction rounds such a value either way, and the mean of the two areas is taken.
    """
    if saliency.constant:
        return 0.5
    fixated, others = Ranks(saliency.at(pixels)), _NegativeRanks(saliency, negatives)

    def area(nudge: float) -> float:
        thresholds = np.r_[1 - _TIE, _INNER_THRESHOLDS + nudge]
        levels = saliency.low + (saliency.high - saliency.low) * thresholds
        return _area(1 - others.share_below(levels), 1 - fixated.below(levels) / len(pixels))

    return (area(-_TIE) + area(_TIE)) / 2 if saliency.low > 0 else area(-_TIE)


def judd_auc(saliency: PreparedMap, pixels: Array) -> float:
    """The area under the ROC curve with one point for each distinct fixated pixel."""
    values = np.sort(saliency.at(np.unique(pixels)))
    count = len(values)
    if saliency.constant or count == saliency.size:
        return 0.5
    first, past = np.searchsorted(values, values), np.searchsorted(values, values, "right")
    at_most = saliency.ranks.below(values, or_equal=True)
    unfixated_above = (saliency.size - at_most) - (count - past)
    unfixated_tied = at_most - saliency.ranks.below(values) - (past - first)
    # In a random order of tied pixels, k fixated ones cut the others into k + 1 equal parts.
    above = unfixated_above + unfixated_tied * (past - np.arange(count)) / (past - first + 1)
    return _area(above[::-1] / (saliency.size - count), np.arange(1, count + 1) / count)


def information_gain(density: PreparedMap, pixels: Array, baseline: Array) -> float:
    """Bits per fixation over a baseline, which is given as its probability at each one."""
    with np.errstate(divide="ignore"):
        return float(np.mean(np.log2(density.mass[pixels]) - np.log2(baseline)))


def _area(false_alarms: Array, hits: Array) -> float:
    return float(np.trapezoid(np.r_[0, hits, 1], np.r_[0, false_alarms, 1]))
