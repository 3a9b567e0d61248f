"""How well observers predict each other: the rows that put a model's scores in scale."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from saliency_bench.core.errors import BenchError
from saliency_bench.evaluation.ground import DatasetTruth
from saliency_bench.evaluation.loaded import Prediction
from saliency_bench.evaluation.source import Scored, Source, score_as_map
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.metrics.catalogue import ImageTruth, Metric


class HumanSource(Source):
    def __init__(self, name: str, ground: DatasetTruth) -> None:
        super().__init__(name)
        self._name, self._ground = name, ground
        self.needs_observers = name != "human-all"
        if self.needs_observers and not ground.dataset.has_observers:
            raise BenchError(
                f"{name} needs an observer id for every fixation, and {ground.dataset.name} has "
                "none. In your own data they are the subject column. human-all needs no ids."
            )
        if self.needs_observers or ground.computes_density:
            ground.require_sigma(name)
        if not self.needs_observers and "emd" in ground.protocol.metrics:
            self.notes.append(
                "EMD is above 0 where a side is no multiple of 32: the benchmark shrinks the map "
                "and the density by slightly different factors"
            )

    def key(self, stimulus: Stimulus) -> object:
        return self._name

    def covers(self, stimulus: Stimulus) -> bool:
        return not self.needs_observers or len(np.unique(self._observers(stimulus))) > 1

    def describe(self) -> dict[str, Any]:
        return {"kind": "human", "model": self._name}

    def score(
        self, stimulus: Stimulus, picture: Picture, truth: ImageTruth, metrics: Sequence[Metric]
    ) -> Scored:
        if not self.needs_observers:
            return score_as_map(Prediction(truth.density.values), truth, metrics)
        observers, each = self._observers(stimulus), []
        for observer in np.unique(observers):
            predicting = (observers == observer) == (self._name == "human-one")
            prediction = Prediction(self._ground.truth(stimulus, predicting).make_density())
            each.append(
                score_as_map(prediction, self._ground.truth(stimulus, ~predicting), metrics)
            )
        return Scored({m.name: fmean(scored.scores[m.name] for scored in each) for m in metrics})

    def _observers(self, stimulus: Stimulus) -> Any:
        return self._ground.fixated[stimulus.id][0].subject
