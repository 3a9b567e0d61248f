"""`--by region`: each region's share of the prediction, of the fixations and of the area."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from saliency_bench.core.errors import BenchError
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.regions import Regions, region_mask
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.breakdowns.base import Breakdown, Findings, Outcomes, flattened
from saliency_bench.scoring.breakdowns.summaries import interval_fields
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer
from saliency_bench.statistics.estimate import estimate_mean

_SHARES = ("model_share", "fixation_share", "area_share")


class ByRegion(Breakdown):
    name = "by-region"

    def __init__(self, truth: DatasetTruth) -> None:
        super().__init__(truth)
        self._regions = regions_of(truth.dataset, "--by region")

    def detail(self, scorer: ImageScorer) -> dict[str, dict[str, float]]:
        """By region: the shares, and the location-based metrics of the fixations inside it."""
        truth, found = scorer.truth, {}
        for name, parts in self._regions.get(scorer.stimulus.id, {}).items():
            inside, scores = region_mask(parts, scorer.stimulus).ravel(), {}
            if (predicted := scorer.share_of(inside)) is None:
                continue
            if truth.fixations is None:
                human = truth.density.mass.values @ inside / truth.density.mass.total
            else:
                which = inside[truth.every_pixel]
                human = np.average(which, weights=truth.weights)
                if which.any():
                    scores = scorer.scores(_location_based(scorer.row.metrics), which)
            shares = map(float, (predicted, human, inside.mean()))
            found[name] = scores | dict(zip(_SHARES, shares, strict=True))
        return found

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        columns = [*(metric.name for metric in _location_based(metrics)), *_SHARES]
        lines: list[list[Any]] = [["model", "image", "region", *columns]]
        by_region = defaultdict(list)
        for label, _, image, scored in flattened(outcomes):
            for region, scores in scored.details[self.name].items():
                lines.append([label, image, region, *map(scores.get, columns)])
                by_region[label, region].append(scores)
        means = [
            {"model": label, "region": region, **_mean_shares(each)}
            for (label, region), each in by_region.items()
        ]
        return Findings({self.name: csv_text(lines)}, {"regions": means})


def regions_of(dataset: Dataset, purpose: str) -> Regions:
    if not (regions := dataset.regions() if dataset.regions else {}):
        raise BenchError(
            f"{purpose} needs regions, and {dataset.name} has none. In your own data they are "
            "boxes in regions.csv, or masks in regions/NAME/."
        )
    return regions


def _mean_shares(images: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """With the predicted share minus the fixations' share, and its interval over the images."""
    means = {share: fmean(image[share] for image in images) for share in _SHARES}
    gap = estimate_mean(np.array([one["model_share"] - one["fixation_share"] for one in images]))
    return {"images": len(images), **means, "difference": gap.mean, **interval_fields(gap)}


def _location_based(metrics: Sequence[Metric]) -> list[Metric]:
    return [metric for metric in metrics if "density" not in metric.needs]
