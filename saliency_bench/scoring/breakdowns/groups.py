"""`--by group`: each group scored as `--group` would score it."""

from collections.abc import Mapping, Sequence

import numpy as np

from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.breakdowns.base import Breakdown, Findings, Outcomes, flattened
from saliency_bench.scoring.ground_truth import DatasetTruth


class ByGroup(Breakdown):
    name = "by-group"

    def __init__(self, truth: DatasetTruth) -> None:
        super().__init__(truth)
        columns = truth.dataset.column("group", "--by group")
        self._groups = sorted({str(name) for column in columns for name in np.unique(column)})

    def check(self, metrics: Sequence[Metric]) -> None:
        if any("density" in metric.needs for metric in metrics):
            self.truth.require_sigma("A density for each group")

    def subsets(self) -> Mapping[str, FixationChoice]:
        return {name: FixationChoice(group=name) for name in self._groups}

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        names = [metric.name for metric in metrics]
        lines = [
            [label, image, group, *map(scored.scores.get, names)]
            for label, group, image, scored in flattened(outcomes)
        ]
        return Findings({self.name: csv_text([["model", "image", "group", *names], *lines])})
