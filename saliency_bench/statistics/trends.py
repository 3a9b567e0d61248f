"""Tests of whether scores change in the course of a trial.

Comparisons are made within trials, so they cannot be caused by which trials last longest. Each
trial's last fixation is left out. It is more often a long one, because the trial ended during it,
and long fixations score differently.
"""

from dataclasses import dataclass, replace

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.statistics.crossed import Scores, estimate_crossed
from saliency_bench.statistics.estimate import Estimate


@dataclass(frozen=True)
class Course:
    """One entry for each fixation. A trial's fixations follow each other, in their order."""

    scores: Array
    """NaN for a fixation that has no score."""
    starts: Array
    """The index, or the onset."""
    weights: Array
    trials: Array
    observers: Array
    images: Array
    """These three are whole numbers from 0."""

    def slope(self) -> Estimate:
        """The change in score for one unit of `starts`, by least squares within trials."""
        # Against onsets, a long fixation would count as early, merely because it delays the rest.
        middles = (self.starts + np.roll(self.starts, -1)) / 2
        estimate = self._slope(middles, np.ones(len(middles), np.bool_))
        method = f"the slope within trials, without their last fixation; {estimate.method}"
        return replace(estimate, method=method) if estimate.spreads else estimate

    def change(self, first: int, later: int) -> Estimate:
        """The score at one index minus that at an earlier one, in the trials that have both."""
        return self._slope(1.0 * (self.starts == later), np.isin(self.starts, (first, later)))

    def _slope(self, positions: Array, chosen: Array) -> Estimate:
        has_next = np.append(self.trials[1:] == self.trials[:-1], False)
        kept = chosen & has_next & np.isfinite(self.scores)
        kept &= np.bincount(self.trials, kept)[self.trials] > 1
        trial = np.unique(self.trials[kept], return_inverse=True)[1]
        weights, positions = self.weights[kept], positions[kept]
        centres = np.bincount(trial, weights * positions) / np.bincount(trial, weights)
        if not (centred := positions - centres[trial]).any():
            return Estimate(np.nan, method="none: it takes trials of three or more fixations")
        width = self.images.max() + 1
        cells, cell = np.unique((self.observers * width + self.images)[kept], return_inverse=True)
        products, squares = (
            Scores(np.bincount(cell, weights * centred * factor), *np.divmod(cells, width))
            for factor in (self.scores[kept], centred)
        )
        scaled = products.values / estimate_crossed(squares).mean
        return estimate_crossed(replace(products, values=scaled))
