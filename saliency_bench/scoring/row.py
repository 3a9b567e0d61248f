"""A row of a result: a predictor, and the way that its predictions are scored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from saliency_bench.core.arrays import Array
from saliency_bench.core.blame import blamed
from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics import distribution, location
from saliency_bench.metrics.catalogue import ImageTruth, Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.prediction.predictor import Predictor
from saliency_bench.prediction.reading import Prediction
from saliency_bench.scoring.histograms import MATCHED_METRICS, HistogramMatching

_INVERTED_NSS, _INVERTED_CC = -0.2, -0.1
_NOTABLE_MASS = 0.01


@dataclass
class Scored:
    """One row on one image."""

    scores: dict[str, float] = field(default_factory=dict)
    events: Sequence[str] = ()
    from_cache: str | None = None
    """Its "scores", or else its "prediction", or nothing."""
    thumbnail: Array | None = None


class Row:
    """Scores each prediction as it is."""

    def __init__(self, predictor: Predictor, metrics: Sequence[Metric]) -> None:
        self.predictor, self.metrics = predictor, metrics
        self.matching: HistogramMatching | None = None

    def metric_key(self, metric: Metric) -> str:
        """What a cached score depends on besides the prediction and the ground truth."""
        return metric.name

    def score(
        self,
        stimulus: Stimulus,
        prediction: Prediction,
        truth: ImageTruth,
        metrics: Sequence[Metric],
    ) -> Scored:
        saliency = PreparedMap(prediction.values)
        scores = self.measure_each(dict.fromkeys(metrics, saliency), truth)
        return Scored(scores, [*prediction.events, *oddities(saliency, prediction, truth)])

    def measure_each(
        self, maps: Mapping[Metric, PreparedMap], truth: ImageTruth
    ) -> dict[str, float]:
        if self.matching:
            chosen = {metric: one for metric, one in maps.items() if metric.name in MATCHED_METRICS}
            matched = {one: self.matching(one, truth) for one in set(chosen.values())}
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
