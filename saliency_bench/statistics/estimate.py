"""A mean with its uncertainty. Its interval and its p come from one rule, so they always agree."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy  # It loads each subpackage on first use, which keeps start-up short.

from saliency_bench.core.arrays import Array

ALPHA = 0.05
LONG_TAILED_METRICS = ("kl",)
"""A few images score far worse than the rest, and a small sample often holds none of them."""
_RANGES = {
    **dict.fromkeys(("auc_judd", "auc_borji", "auc", "sauc", "sim"), (0.0, 1.0)),
    **dict.fromkeys(("mm_vector", "mm_direction", "mm_length", "mm_position"), (0.0, 1.0)),
    **dict.fromkeys(("mm_duration", "scanmatch", "scanmatch_duration"), (0.0, 1.0)),
    **dict.fromkeys(("stde", "sequence_score"), (0.0, 1.0)),
    **dict.fromkeys(("kl", "emd", "sed", "dtw", "frechet"), (0.0, math.inf)),
    "cc": (-1.0, 1.0),
}
_ROUNDING = 1e-9
_SMALLEST_P = 1e-100


@dataclass(frozen=True)
class Spread:
    """How far a mean would move if one random factor, such as the images, were sampled again."""

    error: float
    """The standard error."""
    freedom: float
    """Its degrees of freedom."""
    skews: tuple[float, float] = (0.0, 0.0)
    """The lowest and the highest skewness of the mean that the margins allow for."""

    def with_skew_of(self, values: Array, *, long_tailed: bool) -> Self:
        """Long-tailed values may be more skewed than they look, by one standard error."""
        count, deviations = len(values), values - values.mean()
        squares = float(deviations @ deviations)
        if count < 3 or squares < _ROUNDING**2:
            return self
        skew = float(np.sum(deviations**3)) / squares**1.5
        skew *= math.sqrt(count * (count - 1)) / (count - 2)
        doubt = math.sqrt(6) / count if long_tailed else 0
        return replace(self, skews=(skew - doubt, skew + doubt))

    def margins(self, alpha: float) -> tuple[float, float]:
        """Below and above the mean: Student's, or Hall's (1992) on the side where it is wider."""
        t, (lowest, highest) = -float(scipy.special.stdtrit(self.freedom, alpha / 2)), self.skews
        below, above = _hall_margin(t, -lowest), _hall_margin(t, highest)
        return self.error * max(t, below), self.error * max(t, above)


@dataclass(frozen=True)
class Estimate:
    mean: float
    spreads: tuple[Spread, ...] = ()
    """One for each random factor. With none, there is no interval and no test."""
    method: str = ""
    """The method's name or, where there is no interval, the reason."""
    counted_twice: float = 0.0
    """The variance that is part of two spreads."""
    method_error: float = 0.0
    """How far off the values may all be, if they are estimates. It widens both margins."""

    def interval(self, alpha: float = ALPHA) -> tuple[float, float] | None:
        if not self.spreads:
            return None
        below, above = self._margins(alpha)
        return self.mean - below, self.mean + above

    def interval_in_range(self, metric: str) -> tuple[float, float] | None:
        """For a mean score, which cannot leave its metric's range."""
        if not (ends := self.interval()):
            return None
        lowest, highest = _RANGES.get(metric, (-math.inf, math.inf))
        return max(ends[0], min(lowest, self.mean)), min(ends[1], max(highest, self.mean))

    def p(self) -> float | None:
        """Two-sided, against a mean of 0: the smallest alpha whose interval leaves 0 out."""
        if not self.spreads:
            return None

        def clearance(log_alpha: float) -> float:
            below, above = self._margins(math.exp(log_alpha))
            return abs(self.mean) - (below if self.mean > 0 else above)

        if clearance(0) <= 0:
            return 1.0
        if clearance(math.log(_SMALLEST_P)) >= 0:
            return _SMALLEST_P
        return math.exp(scipy.optimize.brentq(clearance, math.log(_SMALLEST_P), 0, maxiter=1000))

    def _margins(self, alpha: float) -> tuple[float, float]:
        """The factors' margins add as squares (MOVER; Zou and Donner 2008)."""
        shared = self.counted_twice * float(scipy.special.ndtri(alpha / 2)) ** 2

        def joined(margins: tuple[float, ...]) -> float:
            # Scores that differ by rounding alone do not differ.
            squares = [max(margin, _ROUNDING) ** 2 for margin in margins]
            return math.sqrt(max(sum(squares) - shared, *squares)) + self.method_error

        below, above = zip(*(spread.margins(alpha) for spread in self.spreads), strict=True)
        return joined(below), joined(above)


def estimate_mean(values: Array, units: str = "images", *, long_tailed: bool = False) -> Estimate:
    """The mean of independent values. For differences, its `p` is that of a paired test.

    >>> [round(end, 3) for end in estimate_mean(np.array([1.0, 2.0, 3.0])).interval()]
    [-0.484, 4.484]
    """
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Estimate(mean, method=f"none: it takes two or more {units}")
    spread = Spread(float(values.std(ddof=1)) / math.sqrt(count), count - 1)
    method = f"Student's t over the {units}, with Hall's correction for skew"
    return Estimate(mean, (spread.with_skew_of(values, long_tailed=long_tailed),), method)


def _hall_margin(t: float, skew: float) -> float:
    """The upper margin, in standard errors. It inverts Hall's transformation of a t statistic."""
    shifted = t + skew / 6
    root = math.cbrt(1 - skew * shifted)
    # This equals 3 (1 - root) / skew, and also holds without skew.
    return 3 * shifted / (root**2 + root + 1)
