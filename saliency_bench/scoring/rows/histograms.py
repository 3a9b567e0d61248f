"""Histogram matching, which the MIT benchmark applied to each map in its first years."""

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.planes import unit
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.scoring.ground_truth import DatasetTruth, EmptyDensityError

MATCHED_METRICS = ("sim", "emd")
_LEVELS = 256


class HistogramMatching:
    """The target is the mean histogram of the human densities of all other images."""

    def __init__(self, truth: DatasetTruth, jobs: int) -> None:
        def of_image(stimulus: Stimulus) -> Array:
            try:
                return _human_histogram(truth.density(stimulus))
            except EmptyDensityError:
                return np.zeros(_LEVELS)

        def total() -> Array:
            stimuli = [stimulus for stimulus in truth.dataset.stimuli if truth.has_truth(stimulus)]
            return sum(Executor(jobs).map(of_image, stimuli, "Counting levels"), np.zeros(_LEVELS))

        self._total = truth.cache.remember(("human histogram", truth.key), total)
        if self._total.sum() < 1.5:
            raise BenchError("--match-histogram needs the human densities of at least two images.")

    def __call__(self, saliency: PreparedMap, own_density: Array) -> PreparedMap:
        if saliency.constant:
            return saliency
        target = np.maximum(self._total - _human_histogram(own_density), 0)
        # A trace in every bin keeps the running share rising, so that it can be inverted.
        target_shares = np.r_[0, np.cumsum(target + target.mean() * 1e-8)]
        position = unit(saliency.values) * _LEVELS
        bins = np.minimum(position.astype(np.intp), _LEVELS - 1)
        shares = np.r_[0, np.cumsum(np.bincount(bins.ravel(), minlength=_LEVELS))] / bins.size
        edges = np.interp(shares, target_shares / target_shares[-1], np.arange(_LEVELS + 1) - 0.5)
        return PreparedMap(np.maximum(edges[bins] + (position - bins) * np.diff(edges)[bins], 0))


def _human_histogram(density: Array) -> Array:
    """The share of pixels at each grey level, with the peak at 255."""
    levels = np.rint(np.maximum(density, 0) * ((_LEVELS - 1) / density.max())).astype(np.uint8)
    return np.asarray(np.bincount(levels.ravel(), minlength=_LEVELS) / levels.size)
