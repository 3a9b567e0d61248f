"""Protocol `next-fixation`: each fixation is predicted from the observer's earlier ones.

A map or a density ignores the history, so it is scored by the rows of maps.
"""

import math
from collections.abc import Sequence

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, Metric
from saliency_bench.models.scanpath import PreparedImage
from saliency_bench.predictors.scanpaths import SCANPATH_MODELS, ModelAtWork
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.rows.base import ImageScorer, OpenImage, Row, RowSetup
from saliency_bench.scoring.trials import starting_points, trials_of


class NextFixationRow(Row):
    def __init__(self, source: Source, setup: RowSetup) -> None:
        super().__init__(source, setup)
        for metric in setup.metrics:
            if BUILT_IN_METRICS.get(metric.name) is not metric:
                self.left_out[metric.name] = "a plug-in's metric scores one map for each image"
            elif metric.needs_probabilities and source.output == "next-fixation map":
                self.left_out[metric.name] = "its values are not probabilities"
        self.metrics = [metric for metric in setup.metrics if metric.name not in self.left_out]

    @classmethod
    def suits(cls, source: Source, setup: RowSetup) -> bool:
        return setup.truth.protocol.task == "next fixation" and source.output in SCANPATH_MODELS

    def scorer(self, image: OpenImage) -> ImageScorer:
        return _NextFixationScorer(self, image)


class _NextFixationScorer(ImageScorer):
    def __init__(self, row: Row, image: OpenImage) -> None:
        super().__init__(row, image)
        prediction = image.prediction(row.source)
        assert isinstance(prediction, ModelAtWork)
        self._prediction, self.from_cache = prediction, prediction.from_cache

    def scores(self, metrics: Sequence[Metric], which: Array | None = None) -> dict[str, float]:
        part, weights = np.s_[:] if which is None else which, self.truth.weights
        scores = {
            name: float(np.average(each[part], weights=None if weights is None else weights[part]))
            for name, each in self.each_fixation(metrics).items()
        }
        if not all(map(math.isfinite, scores.values())):
            raise BenchError("the density is 0 at a fixation, so ll and ig are minus infinity")
        return scores

    def each_fixation(self, metrics: Sequence[Metric]) -> dict[str, Array]:
        chosen, known = self.row.truth.chosen_positions(self.stimulus), self._prediction.scores
        if lacking := set(chosen.tolist()) - known.keys():
            self._prediction.use(lambda image: self._predict(image, lacking))
        ll, auc, nss = np.array([known[position] for position in chosen]).T
        scores = {"ll": ll, "auc": auc, "nss": nss}
        if any(metric.name == "ig" for metric in metrics):
            scores["ig"] = ll - np.log2(self.truth.baseline * math.prod(self.stimulus.shape))
        return {m.name: scores[m.name] for m in metrics if m.name not in self.row.left_out}

    def _predict(self, image: PreparedImage, wanted: set[int]) -> None:
        """The history has all earlier fixations, also those that the run does not score."""
        dataset, (height, width) = self.row.truth.complete, self.stimulus.shape
        starts = starting_points(dataset, self.stimulus)
        default = (*(dataset.starting_point or (width / 2, height / 2)), np.nan)
        for trial in trials_of((dataset.fixations or {})[self.stimulus.id]):
            path = np.vstack([starts.get((trial.subject, trial.id), default), trial.path])
            for index, position in enumerate(trial.positions.tolist(), 1):
                if position in wanted:
                    scores = image.next_density(path[:index]).score(*path[index, :2])
                    self._prediction.scores[position] = np.array(scores)
