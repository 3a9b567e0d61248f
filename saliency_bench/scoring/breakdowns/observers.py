"""`--by observer`: each prediction scored against one observer's fixations at a time."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from saliency_bench.metrics.catalogue import Metric
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.breakdowns.base import Breakdown, Findings, Outcomes, flattened
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer


class ByObserver(Breakdown):
    name, needs_observers = "by-observer", True

    def __init__(self, truth: DatasetTruth) -> None:
        super().__init__(truth)
        truth.dataset.column("subject", "--by observer")

    def check(self, metrics: Sequence[Metric]) -> None:
        if any("density" in metric.needs for metric in metrics):
            self.truth.require_sigma("A density for each observer")

    def detail(self, scorer: ImageScorer) -> dict[str, dict[str, float]]:
        """By observer and metric."""
        subjects = self.truth.fixated[scorer.stimulus.id][0].columns()["subject"]
        return {
            str(subject): scorer.scores(scorer.row.metrics, subjects == subject)
            for subject in np.unique(subjects)
        }

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        names = [metric.name for metric in metrics]
        lines = (
            [label, image, subject, *map(scores.get, names)]
            for label, _, image, scored in flattened(outcomes)
            for subject, scores in scored.details[self.name].items()
            if scores
        )
        header = ["model", "image", "subject", *names]
        return Findings({self.name: csv_text(chain([header], lines))})
