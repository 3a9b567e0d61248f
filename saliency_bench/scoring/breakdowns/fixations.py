"""`--per-fixation`: a table with the scores of each fixation."""

from collections.abc import Mapping, Sequence

from saliency_bench.core.arrays import Array
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.breakdowns.base import Breakdown, Findings, Outcomes, flattened
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer

_COLUMNS = ("subject", "index", "x", "y")


class PerFixation(Breakdown):
    name, needs_observers = "per-fixation", True

    def __init__(self, truth: DatasetTruth) -> None:
        super().__init__(truth)
        truth.dataset.column("x", "--per-fixation")

    def detail(self, scorer: ImageScorer) -> Mapping[str, Array]:
        return scorer.each_fixation()

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        each = [(label, id, one.details[self.name]) for label, _, id, one in flattened(outcomes)]
        names = [*_COLUMNS, *dict.fromkeys(name for *_, scores in each for name in scores)]
        parts = (self._lines(label, id, scores, names) for label, id, scores in each if scores)
        return Findings({self.name: csv_text([["model", "image", *names]]) + "".join(parts)})

    def _lines(
        self, label: str, image: str, scores: Mapping[str, Array], names: Sequence[str]
    ) -> str:
        points = self.truth.fixated[image][0]
        known = {**points.columns(), **scores}
        columns = [known[n].tolist() if n in known else [None] * len(points) for n in names]
        return csv_text((label, image, *values) for values in zip(*columns, strict=True))
