"""The tests of `--by group`: does a model predict one group's fixations better than another's?

Each observer's fixations on each image, in each group, give one score. All groups are scored with
the same maps, the same sAUC negatives and the same baseline, so that only their fixations differ.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import abridged
from saliency_bench.core.files import natural_order
from saliency_bench.datasets.base import Dataset
from saliency_bench.metrics.catalogue import FIXATION_SCORES, Metric
from saliency_bench.scoring.breakdowns.base import Breakdown, Findings, Outcomes
from saliency_bench.scoring.breakdowns.summaries import (
    correct_p,
    part_means,
    records_csv,
    tested_fields,
)
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer, Scored
from saliency_bench.scoring.rows.humans import HumanPredictor
from saliency_bench.statistics.crossed import Scores, estimate_crossed
from saliency_bench.statistics.estimate import LONG_TAILED_METRICS
from saliency_bench.statistics.groups import compare_groups, design_of, equal_counts

_OF_HUMANS = (
    "The human rows get no test between groups: they are made from the same fixations that would "
    "be compared."
)
_OF_SCANPATHS = (
    "There is no test between groups: these scores change with the length of a path, so groups "
    "that look at the same places can differ. --protocol next-fixation has one."
)
_THINNED = "on fixations that were thinned at random to equal numbers in all groups"


@dataclass(frozen=True, eq=False)
class _Cell:
    """One observer's fixations on one image, in one group."""

    group: str
    observer: str
    positions: Array


class GroupTests(Breakdown):
    name = "group-tests"

    def __init__(self, truth: DatasetTruth) -> None:
        super().__init__(truth)
        self._cells = _cells_by_image(truth) if truth.dataset.has_observers else {}
        self._groups = {cell.group for cells in self._cells.values() for cell in cells}
        self._thinned = _thinned(self._cells)
        self._why_not = _OF_SCANPATHS if truth.protocol.task == "scanpath" else None
        if len(self._groups) < 2:
            self._why_not = "A test between groups needs two groups, and observer ids."

    def detail(self, scorer: ImageScorer) -> dict[str, list[float]] | None:
        """By metric, the score of each of the image's cells."""
        if self._why_not or isinstance(scorer.row.source.predictor, HumanPredictor):
            return None
        metrics, cells = scorer.row.metrics, self._cells[scorer.stimulus.id]
        parts = [cell.positions for cell in cells]
        found = part_means(scorer.each_fixation(metrics), parts, scorer.truth.weights)
        if not (others := [metric for metric in metrics if metric.name not in found]):
            return found
        every = np.arange(len(scorer.truth.every_pixel))
        each = [scorer.scores(others, np.isin(every, self._thinned[cell])) for cell in cells]
        return found | {metric.name: [one[metric.name] for one in each] for metric in others}

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        if self._why_not:
            return Findings({}, {"group_tests": []}, [self._why_not])
        models = {
            label: subsets[""]
            for label, subsets in outcomes.items()
            if all(one.details[self.name] is not None for one in subsets[""].values())
        }
        notes = [_OF_HUMANS] if len(models) < len(outcomes) else []
        tests = [
            {"model": label, "metric": metric.name, **test}
            for (label, images), metric in itertools.product(models.items(), metrics)
            for test in self._tests(images, metric)
        ]
        correct_p(tests)
        said = [assumed_design(self.truth.dataset)]
        if by_count := ", ".join(m.name for m in metrics if m not in FIXATION_SCORES):
            said.append(
                f"Compare the groups' {by_count} by these tests only: the pooled scores in "
                "by-group.csv change with a group's number of fixations."
            )
        record = {"group_tests": tests, "group_note": " ".join(said)}
        return Findings({self.name: records_csv(tests)} if tests else {}, record, notes)

    def _tests(self, images: Mapping[str, Scored], metric: Metric) -> Iterator[dict[str, Any]]:
        rows = defaultdict(list)
        for image, scored in images.items():
            if values := scored.details[self.name].get(metric.name):
                for cell, value in zip(self._cells[image], values, strict=True):
                    rows[cell.group].append((value, cell.observer, image))
        groups = {name: Scores(*map(np.array, zip(*rows[name], strict=True))) for name in rows}
        for first, second in itertools.combinations(sorted(groups), 2):
            yield {"first": first, "second": second, **_test(groups[first], groups[second], metric)}


def assumed_design(dataset: Dataset) -> str:
    """Only the ids tell whether the groups are the same people."""
    columns = (np.concatenate(dataset.column(name, "A group")) for name in ("subject", "group"))
    pairs = set(zip(*(column.astype(str).tolist() for column in columns), strict=True))
    counts = Counter(observer for observer, _ in pairs)
    if shared := sorted((id for id in counts if counts[id] > 1), key=natural_order):
        return (
            f"Assumed: an observer id that occurs in several groups ({abridged(shared, 4)}) is one "
            "person. If these are different people, give them different ids, such as P1 for "
            "patient 1 and C1 for control 1."
        )
    return (
        "Assumed: the groups are different people, since no observer id occurs in two of them. If "
        "they are the same people, give each person one id."
    )


def _cells_by_image(truth: DatasetTruth) -> dict[str, list[_Cell]]:
    cells = {}
    for image, (points, _) in truth.fixated.items():
        positions = defaultdict(list)
        labels = (points.columns()[name].astype(str).tolist() for name in ("group", "subject"))
        for position, label in enumerate(zip(*labels, strict=True)):
            positions[label].append(position)
        cells[image] = [_Cell(g, who, np.array(own)) for (g, who), own in sorted(positions.items())]
    return cells


def _thinned(by_image: Mapping[str, Sequence[_Cell]]) -> dict[_Cell, Array]:
    """Some of each cell's fixations, drawn so that no group has more of them than another."""
    groups, random = defaultdict(list), np.random.RandomState(0)
    for cell in itertools.chain.from_iterable(by_image.values()):
        groups[cell.group].append(cell)
    counts = [np.array([len(cell.positions) for cell in cells]) for cells in groups.values()]
    return {
        cell: random.permutation(cell.positions)[:count]
        for cells, kept in zip(groups.values(), equal_counts(counts, random), strict=True)
        for cell, count in zip(cells, kept, strict=True)
    }


def _test(first: Scores, second: Scores, metric: Metric) -> dict[str, Any]:
    estimate = compare_groups(first, second, long_tailed=metric.name in LONG_TAILED_METRICS)
    if estimate.spreads and metric not in FIXATION_SCORES:
        estimate = replace(estimate, method=f"{estimate.method}, {_THINNED}")
    return {
        "first_observers": len(set(first.units)),
        "second_observers": len(set(second.units)),
        "first_images": len(set(first.images)),
        "second_images": len(set(second.images)),
        "first_mean": estimate_crossed(first).mean,
        "second_mean": estimate_crossed(second).mean,
        "design": design_of(first, second),
        **tested_fields(estimate, "difference"),
    }
