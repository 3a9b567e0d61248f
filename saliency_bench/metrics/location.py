"""The metrics that score a map at the fixated pixels, which are given as flat indices.

The MATLAB benchmark draws random numbers for its three AUCs. These are their exact expectations.
"""

import math
from dataclasses import dataclass

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.metrics.ranks import Ranks

_INNER_THRESHOLDS = np.arange(9, 0, -1) / 10
# A value this close to a threshold counts as on it. This is above the rounding error of single
# precision, and below the smallest distance by which a 16-bit map can miss a threshold.
_TIE = 4e-7


@dataclass(frozen=True)
class Negatives:
    """The negatives of sAUC: the pixels of `pool` without those of `own`, the image's fixations.

    `counts` and `own_weights` weight the two sets of pixels.
    """

    pool: Array
    counts: Array | None = None
    own: Array | None = None
    own_weights: Array | None = None


class _NegativeRanks:
    def __init__(self, saliency: PreparedMap, negatives: Negatives | None) -> None:
        self._own = None
        if negatives is None:
            self._pool = saliency.ranks
        else:
            self._pool = Ranks(saliency.at(negatives.pool), negatives.counts)
            if negatives.own is not None:
                self._own = Ranks(saliency.at(negatives.own), negatives.own_weights)

    def shares_around(self, levels: Array) -> Array:
        counts, total = self._pool.around(levels), self._pool.total
        if self._own is not None:
            counts, total = counts - self._own.around(levels), total - self._own.total
        return counts / total


def z_scores(saliency: PreparedMap, pixels: Array, ddof: int) -> Array:
    if saliency.constant:
        return np.zeros(len(pixels))
    deviation = math.sqrt(saliency.scatter / (saliency.size - ddof))
    values, total = saliency.excess
    return np.asarray((values[pixels] / total - 1 / saliency.size) / deviation)


def nss(saliency: PreparedMap, pixels: Array, ddof: int, weights: Array | None = None) -> float:
    return float(np.average(z_scores(saliency, pixels, ddof), weights=weights))


def rank_shares(saliency: PreparedMap, pixels: Array, negatives: Negatives | None = None) -> Array:
    """The share of the negatives that each fixation beats; ties count half."""
    return np.asarray(
        _NegativeRanks(saliency, negatives).shares_around(saliency.at(pixels)).mean(0)
    )


def rank_auc(
    saliency: PreparedMap,
    pixels: Array,
    negatives: Negatives | None = None,
    weights: Array | None = None,
) -> float:
    return float(np.average(rank_shares(saliency, pixels, negatives), weights=weights))


def threshold_areas(
    saliency: PreparedMap, pixels: Array, negatives: Negatives | None = None
) -> Array:
    """For each fixation alone, the area under the ROC curve through eleven even thresholds.

    A value on a threshold is above it. If the map's minimum is positive, the original's
    subtraction rounds such a value either way, and the mean of the two areas is taken.
    """
    if saliency.constant:
        return np.full(len(pixels), 0.5)
    nudges = (-_TIE, _TIE) if saliency.starts_above_zero else (-_TIE,)
    thresholds = np.array([np.r_[1 - _TIE, _INNER_THRESHOLDS + nudge] for nudge in nudges])
    levels = saliency.levels(thresholds)
    false_alarms = 1 - _NegativeRanks(saliency, negatives).shares_around(levels)[0]
    values, areas = saliency.at(pixels), []
    for own_levels, own_alarms in zip(levels, false_alarms, strict=True):
        # The curve rises from 0 to 1 between the last threshold missed and the first one reached.
        missed = len(own_levels) - own_levels[::-1].searchsorted(values, "right")
        corners = np.r_[0, own_alarms, 1]
        areas.append(1 - (corners[missed] + corners[missed + 1]) / 2)
    return np.asarray(np.mean(areas, axis=0))


def threshold_auc(
    saliency: PreparedMap, pixels: Array, negatives: Negatives | None = None
) -> float:
    return float(threshold_areas(saliency, pixels, negatives).mean())


def judd_auc(saliency: PreparedMap, pixels: Array) -> float:
    """The area under the ROC curve with one point for each distinct fixated pixel."""
    values = np.sort(saliency.at(np.unique(pixels)))
    count = len(values)
    if saliency.constant or count == saliency.size:
        return 0.5
    first, past = np.searchsorted(values, values), np.searchsorted(values, values, "right")
    below, at_most = saliency.ranks.around(values)
    unfixated_above = (saliency.size - at_most) - (count - past)
    unfixated_tied = at_most - below - (past - first)
    # In a random order of tied pixels, k fixated ones cut the others into k + 1 equal parts.
    above = unfixated_above + unfixated_tied * (past - np.arange(count)) / (past - first + 1)
    return _area(above[::-1] / (saliency.size - count), np.arange(1, count + 1) / count)


def information_gains(density: PreparedMap, pixels: Array, baseline: Array) -> Array:
    """Each fixation's gain in bits. `baseline` is the baseline's probability at each fixation."""
    values, total = density.mass
    with np.errstate(divide="ignore"):
        return np.asarray(np.log2(values[pixels] / total) - np.log2(baseline))


def _area(false_alarms: Array, hits: Array) -> float:
    return float(np.trapezoid(np.r_[0, hits, 1], np.r_[0, false_alarms, 1]))
