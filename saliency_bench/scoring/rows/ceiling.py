"""`human-ceiling`: what a perfect model would score against this dataset's observers."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics import ceiling
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, Metric
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer, OpenImage, Row, RowSetup, Scored
from saliency_bench.scoring.rows.histograms import MATCHED_METRICS
from saliency_bench.scoring.rows.humans import HumanPredictor
from saliency_bench.statistics.estimate import estimate_mean

_FEWEST_OBSERVERS, _FEWEST_FIXATIONS = 5, 12
"""On the typical image. The estimates' errors are known from here up."""
_UNSEEN = (
    "it depends on how likely the places are that nobody looked at, which the data cannot show"
)
_NO_ESTIMATE = {
    "kl": _UNSEEN,
    "ig": _UNSEEN,
    "auc_borji": "it depends on a map's contrast; the best contrast gives about the AUC-Judd",
}


class CeilingPredictor(HumanPredictor):
    def __init__(self, label: str, name: str, truth: DatasetTruth) -> None:
        super().__init__(label, name, truth)
        subjects = (points.columns()["subject"] for points, _ in truth.fixated.values())
        observers = median(len(np.unique(one)) for one in subjects)
        self.fixations = truth.mean_fixation_count()
        self.shortage = None
        """Why the dataset is too small for any estimate."""
        if observers < _FEWEST_OBSERVERS or self.fixations < _FEWEST_FIXATIONS:
            self.shortage = (
                f"an estimate takes {_FEWEST_OBSERVERS} observers and {_FEWEST_FIXATIONS} "
                f"fixations on the typical image, which has {observers:g} and {self.fixations:.1f}"
            )

    def covers(self, stimulus: Stimulus) -> bool:
        """With no estimate at all, there is no reason to take an image from the other rows."""
        count = len(np.unique(self.observers(stimulus)))
        return bool(self.shortage) or count >= ceiling.FEWEST_OBSERVERS


class CeilingRow(Row):
    """It has no map. Each score is estimated from how well the image's observers agree."""

    def __init__(self, source: Source, setup: RowSetup) -> None:
        super().__init__(source, setup)
        assert isinstance(source.predictor, CeilingPredictor)
        self._fixations, self._shortage = source.predictor.fixations, source.predictor.shortage
        self.left_out = {m.name: why for m in setup.metrics if (why := self._why_not(m))}
        self.metrics = [metric for metric in setup.metrics if metric.name not in self.left_out]

    @classmethod
    def suits(cls, source: Source, setup: RowSetup) -> bool:
        return isinstance(source.predictor, CeilingPredictor)

    def scorer(self, image: OpenImage) -> ImageScorer:
        return _CeilingScorer(self, image)

    def describe_scores(self, scored: Collection[Scored]) -> Description:
        intervals, errors = {}, {}
        for name in (metric.name for metric in self.metrics):
            estimate = estimate_mean(np.array([one.scores[name] for one in scored]))
            errors[name] = ceiling.method_error(name, estimate.mean, self._fixations)
            intervals[name] = replace(estimate, method_error=errors[name]).interval_in_range(name)
        notes = [
            f"left out {', '.join(m for m in self.left_out if self.left_out[m] == why)}: {why}"
            for why in dict.fromkeys(self.left_out.values())
        ]
        known = {name: list(ends) for name, ends in intervals.items() if ends}
        return Description({"intervals": known, "method_error": errors}, notes)

    def _why_not(self, metric: Metric) -> str | None:
        if self._shortage:
            return self._shortage
        if BUILT_IN_METRICS.get(metric.name) is not metric:
            return "there is no estimate for a plug-in's metric"
        if "density" in metric.needs and not self.truth.computes_density:
            return (
                "models are scored against the dataset's own density maps, whose making is not "
                "known. --protocol tuebingen computes the densities from the fixations"
            )
        if self.setup.matching and metric.name in MATCHED_METRICS:
            return "the estimate is not for maps with matched histograms"
        return _NO_ESTIMATE.get(metric.name)


class _CeilingScorer(ImageScorer):
    def scores(self, metrics: Sequence[Metric], which: Array | None = None) -> dict[str, float]:
        if which is not None:  # A part of the fixations has a ceiling of its own.
            return {}
        truth, sigma = self.truth, self.row.truth.require_sigma("human-ceiling")
        assert truth.fixations is not None
        mirror = truth.protocol.mirrored_density
        best = ceiling.Ceiling(truth.fixations, truth.shape, sigma, mirror=mirror)
        return {
            m.name: best.sauc(truth.negatives) if m.name == "sauc" else getattr(best, m.name)()
            for m in metrics
        }
