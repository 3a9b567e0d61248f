"""Scoring a predicted density on the map that is best for each metric, as the leaderboard does."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from saliency_bench.cache import Cache
from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.core.progress import notice
from saliency_bench.evaluation.ground import DatasetTruth
from saliency_bench.evaluation.runner import predict_all
from saliency_bench.evaluation.source import Scored, Source, Wrapped, score_as_map
from saliency_bench.execution import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.metrics.catalogue import Derived, ImageTruth, Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.metrics.probability import (
    best_for_sim,
    equalised,
    expected_density,
    resize_density,
)


class DensitySource(Wrapped):
    def __init__(self, inner: Source, ground: DatasetTruth, metrics: Sequence[Metric]) -> None:
        super().__init__(inner)
        self._ground = ground
        self._fixation_count = ground.mean_fixation_count()
        self._total: Array | None = None
        self._total_hash = ""
        if any(metric.derived in ("expected", "sim") for metric in metrics):
            ground.require_sigma(f"Deriving maps from the densities of {inner.label}")
        self.notes.append("a density: each metric is scored on the map derived for it")

    def learn_mean(self, executor: Executor, cache: Cache) -> None:
        """Sum the model's densities over the whole dataset, for sAUC."""
        dataset = self._ground.dataset
        stimuli = [stimulus for stimulus in dataset.stimuli if self.inner.covers(stimulus)]
        if len(stimuli) < len(dataset.stimuli):
            self.notes.append(f"sAUC divides by the mean of the {len(stimuli)} densities at hand")
        if len(stimuli) < 2:
            return
        keys = [(self.inner.key(stimulus), stimulus.content_hash) for stimulus in stimuli]
        key = ("mean density", keys) if all(known for known, _ in keys) else None
        if found := cache.get(key):
            self._total = found[0]
            return
        notice(f"sAUC needs the mean density of {self.label} over all {len(stimuli)} images.")
        shape: Shape = Counter(stimulus.shape for stimulus in stimuli).most_common(1)[0][0]
        self._total = np.zeros(shape)
        reads: dict[str, str] = {}
        for density, read in predict_all(
            self.inner, stimuli, partial(resize_density, shape=shape), executor
        ):
            self._total += density
            key = None if read is None else key
            reads.update(read or {})
        cache.put(key, self._total, reads)

    def key(self, stimulus: Stimulus) -> object | None:
        return (inner := self.inner.key(stimulus)) and (inner, "derived")

    def metric_key(self, metric: Metric) -> str:
        if metric.derived != "shuffled" or self._total is None:
            return metric.name
        self._total_hash = self._total_hash or hashlib.sha256(self._total.tobytes()).hexdigest()
        return f"{metric.name} {self._total_hash}"

    def score(
        self, stimulus: Stimulus, picture: Picture, truth: ImageTruth, metrics: Sequence[Metric]
    ) -> Scored:
        prediction = self.inner.predict(stimulus, picture)
        if prediction.values.min() == prediction.values.max():
            return score_as_map(prediction, truth, metrics)
        maps: dict[Derived, PreparedMap] = {"density": PreparedMap(prediction.values)}
        scores = {m.name: m.compute(self._map_for(m.derived, maps), truth) for m in metrics}
        return Scored(scores, prediction.events, prediction.reads)

    def _map_for(self, kind: Derived, known: dict[Derived, PreparedMap]) -> PreparedMap:
        if kind not in known:
            basis = self._map_for("expected" if kind == "sim" else "density", known)
            known[kind] = PreparedMap(self._derive(kind, basis.values))
        return known[kind]

    def _derive(self, kind: Derived, basis: Array) -> Array:
        sigma = self._ground.sigma or 0.0
        if kind == "expected":
            return expected_density(basis, sigma)
        if kind == "sim":
            count = self._fixation_count
            return basis if math.isinf(count) else best_for_sim(basis, sigma, count)
        if kind == "equalised":
            return equalised(basis)
        ratio = self._over_mean_of_others(basis)
        return equalised(ratio) if self._ground.protocol.thresholded_sauc else ratio

    def _over_mean_of_others(self, density: Array) -> Array:
        if self._total is None:
            return density
        total = self._total
        others = np.maximum(total - resize_density(density, shape_of(total)), total * 1e-12)
        mean = resize_density(others, shape_of(density))
        ratio = np.divide(density, mean, out=np.zeros(density.shape), where=mean > 0)
        # Single precision, so that rounding noise does not rank pixels that are really tied.
        return np.asarray(ratio / ratio.max(), np.float32)
