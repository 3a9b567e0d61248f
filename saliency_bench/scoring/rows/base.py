"""A row of a result: a source, and the way in which its predictions are scored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from saliency_bench.core.arrays import Array
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction
from saliency_bench.metrics.catalogue import ImageTruth, Metric
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.scanpaths import Sampling
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.histograms import HistogramMatching


@dataclass(frozen=True)
class RowSetup:
    """What the rows that are scored against one ground truth have in common."""

    truth: DatasetTruth
    stimuli: Sequence[Stimulus]
    metrics: Sequence[Metric]
    sampling: Sampling
    convert: bool = False
    matching: HistogramMatching | None = None


@dataclass
class Scored:
    """The outcome of one row on one image."""

    scores: dict[str, float] = field(default_factory=dict)
    events: Sequence[str] = ()
    from_cache: str | None = None
    """What the cache supplied: "scores", or only the "prediction", or nothing."""
    thumbnail: bytes | None = None
    """A JPEG of the map. It is empty if the row has no map, and None if it was not made."""
    details: dict[str, Any] = field(default_factory=dict)
    """What each breakdown found, under the breakdown's name."""


class OpenImage:
    """The image that is being scored. All rows share its pixels, ground truth and predictions."""

    def __init__(self, stimulus: Stimulus) -> None:
        self.stimulus, self.picture = stimulus, Picture(stimulus)
        self._truths: dict[DatasetTruth, ImageTruth] = {}
        self._latest: dict[Source, Prediction] = {}

    def truth(self, whole: DatasetTruth) -> ImageTruth:
        if whole not in self._truths:
            self._truths[whole] = whole.of(self.stimulus)
        return self._truths[whole]

    def prediction(self, source: Source) -> Prediction:
        """Only the latest one is kept, since the rows of one source follow each other."""
        if source not in self._latest:
            self._latest = {source: source.prediction(self.stimulus, self.picture)}
        return self._latest[source]


class Row:
    """A kind of row is a subclass that defines `suits` and `scorer`, listed in `kinds.py`."""

    def __init__(self, source: Source, setup: RowSetup) -> None:
        self.source, self.setup, self.truth = source, setup, setup.truth
        self.metrics = setup.metrics
        self.left_out: dict[str, str] = {}
        """Why this kind of row can never have some of the run's metrics."""

    @classmethod
    def suits(cls, source: Source, setup: RowSetup) -> bool:
        raise NotImplementedError

    def scorer(self, image: OpenImage) -> "ImageScorer":
        raise NotImplementedError

    def survey(self, stimuli: Sequence[Stimulus], executor: Executor) -> None:
        """Learn whatever the row needs from the whole dataset, before `stimuli` are scored."""

    def own_description(self) -> Description:
        """What the way of scoring adds to the source's description."""
        return Description()

    def describe_scores(self, scored: Collection[Scored]) -> Description:
        """What the row has to say about its scores on all images."""
        return Description()

    def metric_key(self, metric: Metric) -> str:
        """What a cached score depends on besides the prediction and the ground truth."""
        return metric.name


class ImageScorer:
    """One row's prediction for one image, ready to be scored against any of its fixations."""

    from_cache = False
    """Whether the prediction came from the cache."""

    def __init__(self, row: Row, image: OpenImage) -> None:
        self.row, self.stimulus, self.truth = row, image.stimulus, image.truth(row.truth)

    def scores(self, metrics: Sequence[Metric], which: Array | None = None) -> dict[str, float]:
        """Score against all fixations, or those that the mask `which` picks.

        A metric that is undefined for those fixations is left out.
        """
        raise NotImplementedError

    def events(self) -> list[str]:
        """The names of the rules that were applied, and of what explains a surprising score."""
        return []

    def each_fixation(self, metrics: Sequence[Metric]) -> dict[str, Array]:
        """The score of each fixation, for those of the metrics that have such scores."""
        return {}

    def share_of(self, pixels: Array) -> float | None:
        """The predicted share of the fixations that fall in a flat mask, if the row has one."""
        return None

    def thumbnail(self) -> bytes:
        """A small JPEG of the map, or nothing if the row has no map."""
        return b""
