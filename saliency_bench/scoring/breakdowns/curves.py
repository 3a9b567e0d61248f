"""`--by index` and `--by time`: the scores of early and late fixations, and tests of their trend.

Each level is scored as a run with the matching `--fixations` or `--time` would score it.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.metrics.catalogue import FIXATION_SCORES, Metric
from saliency_bench.metrics.ceiling import method_error
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.breakdowns.base import Breakdown, Findings, Outcomes, flattened
from saliency_bench.scoring.breakdowns.levels import Level
from saliency_bench.scoring.breakdowns.summaries import (
    correct_p,
    part_means,
    records_csv,
    tested_fields,
)
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer, Scored
from saliency_bench.scoring.rows.ceiling import CeilingRow
from saliency_bench.statistics.crossed import Scores, estimate_crossed
from saliency_bench.statistics.estimate import LONG_TAILED_METRICS, Estimate, estimate_mean
from saliency_bench.statistics.trends import Course

_UNFAIR = (
    "none: that score also changes with how many fixations a level holds, or whose they are, "
    "unlike a fixed model's NSS"
)
_STEP_NOTE = "A slope can miss a step, so curves.csv also tests each index against the first."
_GAP_NOTE = "The ceiling is left out where a level has too few observers or fixations."


class _Detail(NamedTuple):
    """One row on one image, at one level."""

    fixations: int
    each_fixation: Mapping[str, Array]
    by_observer: Mapping[str, Sequence[float]]
    observers: Sequence[str]
    learns_from_level: bool
    is_ceiling: bool


_Images = Mapping[str, Scored]
_Curve = Mapping[Level, _Images]


class Curves(Breakdown):
    name, needs_observers = "curves", True

    def __init__(self, truth: DatasetTruth, levels: Sequence[Level] = ()) -> None:
        super().__init__(truth)
        self._levels = {f"{level.axis} {level.label}": level for level in levels}
        self._axes = list(dict.fromkeys(level.axis for level in levels))
        known = truth.dataset.column("subject", "") if truth.dataset.has_observers else []
        self._has_observers = len({who for one in known for who in np.unique(one)}) > 1

    def check(self, metrics: Sequence[Metric]) -> None:
        if any("density" in metric.needs for metric in metrics):
            self.truth.require_sigma(f"A density for each level of --by {self._axes[0]}")

    def subsets(self) -> Mapping[str, FixationChoice]:
        return {name: level.choice for name, level in self._levels.items()}

    def detail(self, scorer: ImageScorer) -> _Detail:
        points, facts = scorer.truth.fixations, scorer.row.source.description.facts
        assert points is not None
        each, observers, means = scorer.each_fixation(scorer.row.metrics), [], {}
        if self._has_observers:
            subjects = points.columns()["subject"].astype(str)
            observers = np.unique(subjects).tolist()
            means = part_means(each, [subjects == who for who in observers], points.weight)
        learns = facts.get("kind") == "human" or bool(facts.get("folds"))
        is_ceiling = isinstance(scorer.row, CeilingRow)
        return _Detail(len(points), each, means, observers, learns, is_ceiling)

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        tables = {f"by-{axis}": self._table(axis, outcomes, metrics) for axis in self._axes}
        curves, points, trends = [], [], []
        for axis, label, metric in itertools.product(self._axes, outcomes, metrics):
            if curve := self._curve(axis, outcomes[label], metric):
                head = {"model": label, "metric": metric.name, "by": axis}
                levels = [self._point(level, images, metric) for level, images in curve.items()]
                trend, changes = self._tests(axis, curve, metric)
                curves.append({**head, "levels": levels, "trend": trend})
                points += [head | one | change for one, change in zip(levels, changes, strict=True)]
                trends.append((head, trend))
        if not curves:
            return Findings(tables)
        correct_p([trend for _, trend in trends])
        correct_p(points)
        tables["curves"] = records_csv(points)
        tables["trend-tests"] = records_csv([head | trend for head, trend in trends])
        notes = [_STEP_NOTE] if any(point["p"] is not None for point in points) else []
        if any(
            one.details[self.name].is_ceiling and not one.scores for *_, one in flattened(outcomes)
        ):
            notes.append(_GAP_NOTE)
        return Findings(tables, {"curves": curves, "curve_note": " ".join(notes) or None})

    def _table(self, axis: str, outcomes: Outcomes, metrics: Sequence[Metric]) -> str:
        names = [metric.name for metric in metrics]
        lines = [
            [label, image, self._levels[name].value, *map(scored.scores.get, names)]
            for label, name, image, scored in flattened(outcomes)
            if self._levels[name].axis == axis and scored.scores
        ]
        return csv_text([["model", "image", axis, *names], *lines])

    def _curve(self, axis: str, subsets: Mapping[str, _Images], metric: Metric) -> _Curve:
        return {
            self._levels[name]: images
            for name, images in subsets.items()
            if self._levels[name].axis == axis
            and any(metric.name in one.scores for one in images.values())
        }

    def _point(self, level: Level, images: _Images, metric: Metric) -> dict[str, Any]:
        details: list[_Detail] = [one.details[self.name] for one in images.values()]
        count = sum(detail.fixations for detail in details)
        values = np.array([one.scores[metric.name] for one in images.values()])
        estimate = estimate_mean(values, long_tailed=metric.name in LONG_TAILED_METRICS)
        if details[0].is_ceiling:
            error = method_error(metric.name, estimate.mean, count / len(images))
            estimate = replace(estimate, method_error=error)
        elif metric.name in details[0].by_observer:
            cells = Scores(
                np.concatenate([detail.by_observer[metric.name] for detail in details]),
                np.concatenate([detail.observers for detail in details]),
                np.repeat(list(images), [len(detail.observers) for detail in details]),
            )
            estimate = replace(estimate_crossed(cells), mean=estimate.mean)
        low, high = estimate.interval_in_range(metric.name) or (None, None)
        return {
            **{"level": level.value, "label": level.label},
            **{"images": len(images), "fixations": count, "mean": estimate.mean},
            **{"low": low, "high": high, "interval": estimate.method},
        }

    def _tests(
        self, axis: str, curve: _Curve, metric: Metric
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The slope, and each level's change from the first."""
        reason, first = self._why_no_test(curve, metric), next(iter(curve))
        slope = Estimate(np.nan, method=reason)
        changes = [slope] * len(curve)
        if not reason:
            course = self._course(axis, curve, metric)
            slope = course.slope()
            if axis == "index":
                changes = [course.change(first.value, level.value) for level in curve]
        names = {"change": "change", "low": "change_low", "high": "change_high"}
        fields = (tested_fields(change, "change") for change in changes)
        return (
            {"unit": "fixation" if axis == "index" else "second", **tested_fields(slope, "slope")},
            [{names.get(key, key): one[key] for key in one if key != "test"} for one in fields],
        )

    def _why_no_test(self, curve: _Curve, metric: Metric) -> str:
        detail = next(one.details[self.name] for each in curve.values() for one in each.values())
        # The negatives of sAUC and the baseline of ig are made from the level's own fixations.
        if (
            metric not in FIXATION_SCORES
            or "other images" in metric.needs
            or detail.learns_from_level
        ):
            return _UNFAIR
        try:
            for column in "subject", "trial", "index":
                self.truth.dataset.column(column, "it")
        except BenchError as error:
            return f"none: {str(error).rstrip('.')}"
        return ""

    def _course(self, axis: str, curve: _Curve, metric: Metric) -> Course:
        """The levels' scores of single fixations, put back into their trials."""
        parts = []
        for number, image in enumerate(dict.fromkeys(itertools.chain(*curve.values()))):
            points = self.truth.fixated[image][0]
            scores, columns = np.full(len(points), np.nan), points.columns()
            for level in (level for level in curve if image in curve[level]):
                detail = curve[level][image].details[self.name]
                scores[level.choice.which(points)] = detail.each_fixation[metric.name]
            starts = columns["index"] if axis == "index" else columns["onset"] / 1000
            weights = columns.get("weight", np.ones(len(points)))
            parts += [
                (scores[own], starts[own], weights[own], str(columns["subject"][own[0]]), number)
                for own in points.trials()
            ]
        *arrays, subjects, images = zip(*parts, strict=True)
        labels = np.arange(len(parts)), np.unique(subjects, return_inverse=True)[1], images
        lengths = [len(one) for one in arrays[0]]
        return Course(*map(np.concatenate, arrays), *(np.repeat(one, lengths) for one in labels))
