"""A row of a result: anything that can be scored on an image."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from saliency_bench.cache import Reads
from saliency_bench.evaluation.loaded import Prediction
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.metrics.catalogue import ImageTruth, Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.models.base import Output


@dataclass
class Scored:
    scores: dict[str, float] = field(default_factory=dict)
    events: Sequence[str] = ()
    reads: Reads | None = field(default_factory=dict)


class Source:
    """Models, folders of maps and human rows."""

    light = True
    """A copy in each worker process costs little, and behaves like the original."""

    def __init__(self, label: str, output: Output = "map") -> None:
        self.label = label
        self.output = output
        self.marks: list[str] = []
        """Warnings that become part of the row's name."""
        self.notes: list[str] = []

    def key(self, stimulus: Stimulus) -> object | None:
        """Identifies its prediction for an image; None if nothing can."""
        raise NotImplementedError

    def metric_key(self, metric: Metric) -> str:
        """What a cached score depends on besides the prediction and the ground truth."""
        return metric.name

    def covers(self, stimulus: Stimulus) -> bool:
        return True

    def prepare(self, stimuli: Sequence[Stimulus]) -> None:
        """Load whatever predicting these images needs."""

    def predict(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """Its entry in `run.json`."""
        raise NotImplementedError

    def score(
        self, stimulus: Stimulus, picture: Picture, truth: ImageTruth, metrics: Sequence[Metric]
    ) -> Scored:
        return score_as_map(self.predict(stimulus, picture), truth, metrics)


class Wrapped(Source):
    """Another source's predictions, scored in a different way."""

    def __init__(self, inner: Source) -> None:
        super().__init__(inner.label, inner.output)
        self.inner, self.marks, self.notes = inner, inner.marks, inner.notes
        self.light = inner.light

    def prepare(self, stimuli: Sequence[Stimulus]) -> None:
        self.inner.prepare(stimuli)

    def describe(self) -> dict[str, Any]:
        return self.inner.describe()


def score_as_map(prediction: Prediction, truth: ImageTruth, metrics: Sequence[Metric]) -> Scored:
    saliency = PreparedMap(prediction.values)
    rules = ["constant"] if saliency.constant else ["negative"] * (saliency.low < 0)
    scores = {metric.name: metric.compute(saliency, truth) for metric in metrics}
    return Scored(scores, [*prediction.events, *rules], prediction.reads)
