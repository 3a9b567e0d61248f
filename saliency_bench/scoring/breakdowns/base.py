"""What a breakdown is: scores below the level of an image, which a run adds as tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer, Scored

Outcomes = Mapping[str, Mapping[str, Mapping[str, Scored]]]
"""By the row's label, the subset's name and the image. Without subsets, that name is empty."""


@dataclass(frozen=True)
class Findings:
    """What a breakdown adds to a result."""

    tables: Mapping[str, str]
    """The text of each CSV file, by the file's stem."""
    record: Mapping[str, Any] = field(default_factory=dict)
    """Keys and values for `run.json`."""
    notes: Sequence[str] = ()


class Breakdown:
    """A kind of breakdown is a subclass, listed in `kinds.py`.

    It can look closer at each image's prediction, with `detail`. It can also name `subsets` of
    the fixations, on each of which every row is then scored as in a run of its own.
    """

    name: ClassVar[str]
    """The stem of its main table."""
    needs_observers: ClassVar[bool] = False

    def __init__(self, truth: DatasetTruth) -> None:
        """A subclass refuses here if the dataset lacks what it needs."""
        self.truth = truth

    def check(self, metrics: Sequence[Metric]) -> None:
        """Refuse metrics that it cannot give."""

    def subsets(self) -> Mapping[str, FixationChoice]:
        return {}

    def detail(self, scorer: ImageScorer) -> Any:
        """Called for each row and image. With subsets, it is called for each subset's rows."""

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        raise NotImplementedError


def flattened(outcomes: Outcomes) -> Iterator[tuple[str, str, str, Scored]]:
    """Each label, subset, image and outcome."""
    for label, subsets in outcomes.items():
        for subset, images in subsets.items():
            for image, scored in images.items():
                yield label, subset, image, scored
