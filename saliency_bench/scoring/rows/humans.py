"""How well observers predict each other. These rows give a model's scores a scale."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction, resize_map
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.predictors.base import Description, Predictor
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer, OpenImage, RowSetup
from saliency_bench.scoring.rows.maps import MapRow, measure

_EMD_NOTE = (
    "EMD is above 0 where a side is no multiple of 32: the benchmark shrinks the map and the "
    "density by slightly different factors"
)
_SCORED_AGAINST = {
    "human-one": "the other observers, whom one observer predicts",
    "human-rest": "one observer at a time, so its CC, SIM, KL and EMD are no ceiling for a model",
    "human-all": "the same fixations that it is made from, so its CC is 1 by construction",
    "human-ceiling": "all observers, as a model is",
}


class HumanPredictor(Predictor):
    """Predicts an image with the density of all its observers."""

    def __init__(self, label: str, name: str, truth: DatasetTruth) -> None:
        super().__init__(label)
        if name == "other-image" or (name == "human-ceiling" and truth.protocol.needs_order):
            raise BenchError(f"Protocol {truth.protocol.name} has no row {name}.")
        self.name, self.truth = name, truth
        self.needs_observers = name != "human-all"
        if self.needs_observers:
            truth.dataset.column("subject", name)
        if self.needs_observers or truth.computes_density:
            truth.require_sigma(name)

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        stored = self.truth.stored_density(stimulus)
        return Prediction(resize_map(stored, stimulus.shape, "bicubic"), unresized=stored)

    def key(self, stimulus: Stimulus) -> object:
        return self.name

    def describe(self) -> Description:
        has_emd = not self.needs_observers and "emd" in self.truth.protocol.metrics
        facts = {"kind": "human", "model": self.name, "scored_against": _SCORED_AGAINST[self.name]}
        return Description(facts, [_EMD_NOTE] if has_emd else [])

    def identity(self) -> object:
        return self.truth.key

    def covers(self, stimulus: Stimulus) -> bool:
        return not self.needs_observers or len(np.unique(self.observers(stimulus))) > 1

    def observers(self, stimulus: Stimulus) -> Any:
        return self.truth.fixated[stimulus.id][0].subject


class HumanRow(MapRow):
    def __init__(self, source: Source, setup: RowSetup) -> None:
        super().__init__(source, replace(setup, matching=None))
        assert isinstance(source.predictor, HumanPredictor)
        self.humans = source.predictor

    @classmethod
    def suits(cls, source: Source, setup: RowSetup) -> bool:
        return isinstance(source.predictor, HumanPredictor)

    def scorer(self, image: OpenImage) -> ImageScorer:
        by_observer = self.humans.needs_observers
        return _ObserverScorer(self, image) if by_observer else super().scorer(image)


class _ObserverScorer(ImageScorer):
    """The mean over the observers, each of whom predicts the others or is predicted by them."""

    row: HumanRow

    def scores(self, metrics: Sequence[Metric], which: Array | None = None) -> dict[str, float]:
        observers = self.row.humans.observers(self.stimulus)
        chosen = np.ones(len(observers), np.bool_) if which is None else which
        each = [
            self._one_observer(metrics, chosen & (observers == who), observers != who)
            for who in np.unique(observers[chosen])
        ]
        return {metric.name: fmean(scores[metric.name] for scores in each) for metric in metrics}

    def _one_observer(
        self, metrics: Sequence[Metric], own: Array, others: Array
    ) -> dict[str, float]:
        masks = (own, others) if self.row.humans.name == "human-one" else (others, own)
        predicting, predicted = (self.row.truth.of(self.stimulus, mask) for mask in masks)
        return {metric.name: measure(metric, predicting.density, predicted) for metric in metrics}
