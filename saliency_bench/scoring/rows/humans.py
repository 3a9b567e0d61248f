"""How well observers predict each other: the rows that put a model's scores in scale."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction
from saliency_bench.metrics.catalogue import ImageTruth, Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.predictors.base import Predictor
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import Row


class HumanPredictor(Predictor):
    """Everyone's density. `ObserverRow` splits it by observer."""

    def __init__(self, label: str, name: str, truth: DatasetTruth) -> None:
        super().__init__(label)
        self.name, self.truth = name, truth
        self.needs_observers = name != "human-all"
        if self.needs_observers:
            truth.dataset.column("subject", name)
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

    def identity(self) -> object:
        return self.truth.content_hash, self.truth.sigma, self.truth.protocol.name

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
        self, stimulus: Stimulus, maps: Mapping[Metric, PreparedMap], truth: ImageTruth
    ) -> dict[str, float]:
        observers, whole = self.predictor.observers(stimulus), self.predictor.truth
        each = [
            self.score_observer(stimulus, observers == who, maps, whole)
            for who in np.unique(observers)
        ]
        return {metric.name: fmean(scores[metric.name] for scores in each) for metric in maps}

    def score_observer(
        self,
        stimulus: Stimulus,
        own: Array,
        maps: Mapping[Metric, PreparedMap],
        truth: DatasetTruth,
    ) -> dict[str, float]:
        observers = self.predictor.observers(stimulus)
        others = observers != observers[own][0]
        predicting, predicted = (
            (own, others) if self.predictor.name == "human-one" else (others, own)
        )
        saliency = PreparedMap(truth.of(stimulus, predicting).make_density())
        return self.measure_each(dict.fromkeys(maps, saliency), truth.of(stimulus, predicted))
