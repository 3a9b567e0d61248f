"""`--per-fixation`: a table with the scores of each fixation."""

from collections.abc import Mapping, Sequence

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.datasets.regions import region_mask
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, Metric
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.breakdowns.base import Breakdown, Findings, Outcomes, flattened
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer

_BEFORE_SCORES = ("subject", "index", "x", "y")
_AFTER_SCORES = ("trial", "onset", "duration", "group", "region")


class PerFixation(Breakdown):
    name, needs_observers = "per-fixation", True

    def __init__(self, truth: DatasetTruth) -> None:
        super().__init__(truth)
        truth.dataset.column("x", "--per-fixation")
        self._regions = truth.dataset.regions() if truth.dataset.regions else {}

    def detail(self, scorer: ImageScorer) -> Mapping[str, Array]:
        nss, auc, ig = (BUILT_IN_METRICS[name] for name in ("nss", "auc", "ig"))
        has_baseline = len(self.truth.fixated) > 1
        has_ig = ig in scorer.row.metrics or (scorer.row.source.gives_densities and has_baseline)
        ll = [metric for metric in scorer.row.metrics if metric.name == "ll"]
        return scorer.each_fixation([nss, auc, *([ig] if has_ig else []), *ll])

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        each = [(label, id, one.details[self.name]) for label, _, id, one in flattened(outcomes)]
        scored = dict.fromkeys(name for *_, scores in each for name in scores)
        names, images = [*_BEFORE_SCORES, *scored, *_AFTER_SCORES], {id for _, id, _ in each}
        facts = {s.id: self._facts(s) for s in self.truth.dataset.stimuli if s.id in images}
        parts = [csv_text([["model", "image", *names]])]
        for label, image, scores in each:
            if scores:
                known, blank = {**facts[image], **scores}, [None] * len(scores["nss"])
                columns = [known[name].tolist() if name in known else blank for name in names]
                parts.append(csv_text((label, image, *row) for row in zip(*columns, strict=True)))
        return Findings({self.name: "".join(parts)})

    def _facts(self, stimulus: Stimulus) -> dict[str, Array]:
        """The known columns of an image's fixations, and the regions that each one lies in."""
        points, regions = self.truth.fixated[stimulus.id][0], self._regions.get(stimulus.id, {})
        pixels = points.pixels(stimulus.shape)
        inside = {name: region_mask(regions[name], stimulus).take(pixels) for name in regions}
        names = ["|".join(name for name in inside if inside[name][n]) for n in range(len(points))]
        facts = points.columns() | {"region": np.array(names)}
        # A masked value becomes an empty cell.
        return facts | {
            n: np.ma.masked_invalid(facts[n]) for n in ("onset", "duration") if n in facts
        }
