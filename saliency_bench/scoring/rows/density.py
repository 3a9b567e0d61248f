"""Scoring a predicted density on the map that is best for each metric, as the leaderboard does."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.core.cache import Cache
from saliency_bench.core.progress import notice
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.maps.prediction import resize_density
from saliency_bench.metrics.best_maps import best_for_sim, expected_density
from saliency_bench.metrics.catalogue import Derived, Metric
from saliency_bench.metrics.prepared import EqualisedMap, PreparedMap
from saliency_bench.predictors.base import Predictor
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import Row
from saliency_bench.scoring.runner import predict_all

_LARGEST_GROUP = 8


class DensityRow(Row):
    def __init__(
        self, predictor: Predictor, metrics: Sequence[Metric], truth: DatasetTruth
    ) -> None:
        super().__init__(predictor, metrics)
        self._truth, self._fixation_count = truth, truth.mean_fixation_count()
        self._total: Array | None = None
        self._total_hash = ""
        if any(metric.derived in ("expected", "sim") for metric in metrics):
            truth.require_sigma(f"Deriving maps from the densities of {predictor.label}")
        predictor.notes.append("a density: each metric is scored on the map derived for it")

    def learn_mean(self, executor: Executor, cache: Cache) -> None:
        """Sum the model's densities over the whole dataset, for sAUC."""
        predictor, everything = self.predictor, self._truth.dataset.stimuli
        stimuli = [stimulus for stimulus in everything if predictor.covers(stimulus)]
        if len(stimuli) < len(everything):
            predictor.notes.append(
                f"sAUC divides by the mean of the {len(stimuli)} densities at hand"
            )
        if len(stimuli) < 2:
            return

        def total() -> Array:
            notice(
                f"sAUC needs the mean density of {predictor.label} over all {len(stimuli)} images."
            )
            shape = Counter(stimulus.shape for stimulus in stimuli).most_common(1)[0][0]
            # Workers send sums, since a full-size density for each image would keep them waiting.
            group = min(_LARGEST_GROUP, 1 + len(stimuli) // 128)
            sums = predict_all(predictor, stimuli, partial(_at, shape), executor, summed=group)
            return sum(sums, np.zeros(shape))

        keys = [(predictor.key(stimulus), stimulus.content_hash) for stimulus in stimuli]
        key = ("mean density", keys) if all(known for known, _ in keys) else None
        self._total = cache.remember(key, total)
        self._total_hash = hashlib.sha256(self._total.tobytes()).hexdigest()

    def metric_key(self, metric: Metric) -> str:
        return f"{metric.name} {self._total_hash}" if metric.derived == "shuffled" else metric.name

    def maps(
        self, stimulus: Stimulus, saliency: PreparedMap, metrics: Sequence[Metric]
    ) -> dict[Metric, PreparedMap]:
        known: dict[Derived, PreparedMap] = {"density": saliency}
        return {
            m: saliency if saliency.constant else self._map_for(m.derived, known) for m in metrics
        }

    def _map_for(self, kind: Derived, known: dict[Derived, PreparedMap]) -> PreparedMap:
        if kind not in known:
            basis = self._map_for("expected" if kind == "sim" else "density", known)
            known[kind] = self._derive(kind, basis)
        return known[kind]

    def _derive(self, kind: Derived, basis: PreparedMap) -> PreparedMap:
        sigma, count = self._truth.sigma or 0.0, self._fixation_count
        if kind == "expected":
            return PreparedMap(expected_density(basis.values, sigma))
        if kind == "sim":
            return (
                basis
                if math.isinf(count)
                else PreparedMap(best_for_sim(basis.values, sigma, count))
            )
        if kind == "equalised":
            return EqualisedMap(basis)
        ratio = PreparedMap(self._over_mean_of_others(basis.values))
        return EqualisedMap(ratio) if self._truth.protocol.thresholded_sauc else ratio

    def _over_mean_of_others(self, density: Array) -> Array:
        if self._total is None:
            return density
        total = self._total
        others = np.maximum(total - resize_density(density, shape_of(total)), total * 1e-12)
        mean = resize_density(others, shape_of(density))
        ratio = np.divide(density, mean, out=np.zeros(density.shape), where=mean > 0)
        # Single precision, so that rounding noise does not rank pixels that are really tied.
        return np.asarray(ratio / ratio.max(), np.float32)


def _at(shape: Shape, stimulus: Stimulus, density: Array) -> Array:
    return resize_density(density, shape)
