"""Scoring a predicted density on the map that is best for each metric, as the leaderboard does."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.core.progress import notice
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.maps.prediction import resize_density
from saliency_bench.metrics.best_maps import best_for_sim, expected_density
from saliency_bench.metrics.catalogue import Derived, Metric
from saliency_bench.metrics.prepared import EqualisedMap, PreparedMap
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.rows.base import RowSetup
from saliency_bench.scoring.rows.maps import MapRow
from saliency_bench.scoring.survey import survey

_LARGEST_BATCH = 8


class DensityRow(MapRow):
    def __init__(self, source: Source, setup: RowSetup) -> None:
        super().__init__(source, setup)
        self._fixation_count = self.truth.mean_fixation_count()
        self._total: Array | None = None
        self._total_hash = ""
        self._has_sauc = any(metric.derived == "shuffled" for metric in self.metrics)
        if any(metric.derived in ("expected", "sim") for metric in self.metrics):
            self.truth.require_sigma(f"Deriving maps from the densities of {source.label}")

    @classmethod
    def suits(cls, source: Source, setup: RowSetup) -> bool:
        return source.output == "density"

    def own_description(self) -> Description:
        notes = ["a density: each metric is scored on the map derived for it"]
        if self.truth.protocol.needs_order:
            notes = ["one density for each image, which ignores the earlier fixations"]
        if self._has_sauc and (count := len(self._covered())) < len(self.truth.dataset.stimuli):
            notes.append(f"sAUC divides by the mean of the {count} densities at hand")
        return Description(notes=notes) + super().own_description()

    def survey(self, stimuli: Sequence[Stimulus], executor: Executor) -> None:
        """Sum the model's densities over the whole dataset, for sAUC."""
        if not self._has_sauc or len(covered := self._covered()) < 2:
            return
        source = self.source
        source.predictor.keep(stimuli)

        def total() -> Array:
            notice(f"sAUC needs the mean density of {source.label} over all {len(covered)} images.")
            shape = Counter(stimulus.shape for stimulus in covered).most_common(1)[0][0]
            # Workers send sums, since a full-size density for each image would keep them waiting.
            batch = min(_LARGEST_BATCH, 1 + len(covered) // 128)
            sums = survey(source, covered, partial(_at, shape), executor, summed=batch)
            return sum(sums, np.zeros(shape))

        keys = [(source.predictor.key(stimulus), stimulus.content_hash) for stimulus in covered]
        key = ("mean density", keys) if all(known for known, _ in keys) else None
        self._total = self.truth.cache.remember(key, total)
        self._total_hash = hashlib.sha256(self._total.tobytes()).hexdigest()

    def metric_key(self, metric: Metric) -> str:
        return super().metric_key(metric) + (
            self._total_hash if metric.derived == "shuffled" else ""
        )

    def map_for(
        self, metric: Metric, stimulus: Stimulus, known: dict[str, PreparedMap]
    ) -> PreparedMap:
        return self._derived("density" if known["density"].constant else metric.derived, known)

    def _covered(self) -> list[Stimulus]:
        return list(filter(self.source.predictor.covers, self.truth.dataset.stimuli))

    def _derived(self, kind: Derived, known: dict[str, PreparedMap]) -> PreparedMap:
        if kind not in known:
            basis = self._derived("expected" if kind == "sim" else "density", known)
            known[kind] = self._derive(kind, basis)
        return known[kind]

    def _derive(self, kind: Derived, basis: PreparedMap) -> PreparedMap:
        sigma, count = self.truth.sigma or 0.0, self._fixation_count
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
        return EqualisedMap(ratio) if self.truth.protocol.thresholded_sauc else ratio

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
