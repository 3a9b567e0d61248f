"""How well observers predict each other: the rows that put a model's scores in scale."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.metrics.catalogue import ImageTruth, Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.prediction.predictor import Predictor
from saliency_bench.prediction.reading import Prediction
from saliency_bench.scoring.row import Row, Scored, measure
from saliency_bench.scoring.truth import DatasetTruth


class HumanPredictor(Predictor):
    """Everyone's density. `ObserverRow` splits it by observer."""

    def __init__(self, label: str, name: str, truth: DatasetTruth) -> None:
        super().__init__(label)
        self.name, self.truth = name, truth
        self.needs_observers = name != "human-all"
        if self.needs_observers and not truth.dataset.has_observers:
            raise BenchError(
                f"{name} needs an observer id for every fixation, and {truth.dataset.name} has "
                "none. In your own data they are the subject column. human-all needs no ids."
            )
        if self.needs_observers or truth.computes_density:
            truth.require_sigma(name)
        if not self.needs_observers and "emd" in truth.protocol.metrics:
            self.notes.append(
                "EMD is above 0 where a side is no multiple of 32: the benchmark shrinks the map "
                "and the density by slightly different factors"
            )

    def key(self, stimulus: Stimulus) -> object:
        return self.name

    def describe(self) -> dict[str, Any]:
        return {"kind": "human", "model": self.name}

    def covers(self, stimulus: Stimulus) -> bool:
        return not self.needs_observers or len(np.unique(self.observers(stimulus))) > 1

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        return Prediction(self.truth.density(stimulus))

    def observers(self, stimulus: Stimulus) -> Any:
        return self.truth.fixated[stimulus.id][0].subject


class ObserverRow(Row):
    """The mean over observers, each of whom predicts the others or is predicted by them."""

    predictor: HumanPredictor

    def score(
        self,
        stimulus: Stimulus,
        prediction: Prediction,
        truth: ImageTruth,
        metrics: Sequence[Metric],
    ) -> Scored:
        humans, each = self.predictor, []
        observers = humans.observers(stimulus)
        for observer in np.unique(observers):
            predicting = (observers == observer) == (humans.name == "human-one")
            saliency = PreparedMap(humans.truth.of(stimulus, predicting).make_density())
            rest = humans.truth.of(stimulus, ~predicting)
            each.append([measure(metric, saliency, rest) for metric in metrics])
        return Scored({m.name: fmean(row[i] for row in each) for i, m in enumerate(metrics)})
