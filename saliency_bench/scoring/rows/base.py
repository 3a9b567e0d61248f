"""A row of a result: a predictor, and the way that its predictions are scored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from saliency_bench.core.arrays import Array
from saliency_bench.core.blame import blamed
from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.maps.prediction import Prediction
from saliency_bench.metrics import distribution, location
from saliency_bench.metrics.catalogue import ImageTruth, Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.predictors.base import Predictor
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.histograms import MATCHED_METRICS, HistogramMatching

_INVERTED_NSS, _INVERTED_CC = -0.2, -0.1
_NOTABLE_MASS = 0.01


@dataclass
class Details:
    """What a `Breakdown` finds for one row on one image."""

    observers: list[tuple[str, str | None, dict[str, float]]] = field(default_factory=list)
    groups: dict[str, dict[str, float]] = field(default_factory=dict)
    regions: dict[str, dict[str, float]] = field(default_factory=dict)
    fixations: dict[str, Array] = field(default_factory=dict)

    def at(self, level: str) -> dict[str, dict[str, float]]:
        if level == "observer":
            return {subject: scores for subject, group, scores in self.observers if group is None}
        return self.groups if level == "group" else self.regions


@dataclass
class Scored:
    """One row on one image."""

    scores: dict[str, float] = field(default_factory=dict)
    events: Sequence[str] = ()
    from_cache: str | None = None
    """Its "scores", or else its "prediction", or nothing."""
    thumbnail: Array | None = None
    details: Details | None = None


class Row:
    """Scores each prediction as it is."""

    def __init__(self, predictor: Predictor, metrics: Sequence[Metric]) -> None:
        self.predictor, self.metrics = predictor, metrics
        self.matching: HistogramMatching | None = None

    def metric_key(self, metric: Metric) -> str:
        """What a cached score depends on besides the prediction and the ground truth."""
        return metric.name

    def maps(
        self, stimulus: Stimulus, saliency: PreparedMap, metrics: Sequence[Metric]
    ) -> dict[Metric, PreparedMap]:
        """The map that each metric is scored on."""
        return dict.fromkeys(metrics, saliency)

    def score(
        self, stimulus: Stimulus, maps: Mapping[Metric, PreparedMap], truth: ImageTruth
    ) -> dict[str, float]:
        return self.measure_each(maps, truth)

    def score_observer(
        self,
        stimulus: Stimulus,
        own: Array,
        maps: Mapping[Metric, PreparedMap],
        truth: DatasetTruth,
    ) -> dict[str, float]:
        """`own` picks the observer's fixations."""
        return self.measure_each(maps, truth.of(stimulus, own))

    def measure_each(
        self, maps: Mapping[Metric, PreparedMap], truth: ImageTruth
    ) -> dict[str, float]:
        if self.matching:
            chosen = {metric: one for metric, one in maps.items() if metric.name in MATCHED_METRICS}
            matched = {
                one: self.matching(one, truth.image_density()) for one in set(chosen.values())
            }
            maps = {**maps, **{metric: matched[one] for metric, one in chosen.items()}}
        return {metric.name: measure(metric, one, truth) for metric, one in maps.items()}


def measure(metric: Metric, saliency: PreparedMap, truth: ImageTruth) -> float:
    if "density" in metric.needs:
        _ = truth.density  # A faulty file of the dataset is not the metric's fault.
    with blamed():
        score = float(metric.compute(saliency, truth))
    if not math.isfinite(score):
        raise BenchError(f"{metric.name} is not a finite number")
    return score


def oddities(saliency: PreparedMap, prediction: Prediction, truth: ImageTruth) -> list[str]:
    """What explains a surprising score."""
    if saliency.constant:
        return ["constant"]
    may_be_rounded = prediction.eight_bit and saliency.low == 0
    if truth.fixations is None:
        mass, total = truth.density.mass
        inverted = distribution.cc(saliency, truth.density) < _INVERTED_CC
        zero = may_be_rounded and mass @ (saliency.values.ravel() == 0) > _NOTABLE_MASS * total
    else:
        inverted = location.nss(saliency, truth.pixels, 0) < _INVERTED_NSS
        zero = may_be_rounded and not saliency.at(truth.pixels).all()
    found = {"negative": saliency.low < 0, "inverted": inverted, "zero at fixations": zero}
    return [event for event, holds in found.items() if holds]
