"""`--by group`: each group scored as `--group` would score it, and tests between the groups."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.breakdowns.base import Breakdown, Findings, Outcomes, flattened
from saliency_bench.scoring.breakdowns.observers import observer_scores
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import ImageScorer, Scored
from saliency_bench.statistics.significance import holm, paired_p, welch_p


class ByGroup(Breakdown):
    name = "by-group"

    def __init__(self, truth: DatasetTruth) -> None:
        super().__init__(truth)
        columns = truth.dataset.column("group", "--by group")
        self._groups = sorted({str(name) for column in columns for name in np.unique(column)})
        self._has_observers = truth.dataset.has_observers

    def check(self, metrics: Sequence[Metric]) -> None:
        if any("density" in metric.needs for metric in metrics):
            self.truth.require_sigma("A density for each group")

    def subsets(self) -> Mapping[str, FixationChoice]:
        return {name: FixationChoice(group=name) for name in self._groups}

    def detail(self, scorer: ImageScorer) -> dict[str, dict[str, float]]:
        return observer_scores(scorer) if self._has_observers else {}

    def findings(self, outcomes: Outcomes, metrics: Sequence[Metric]) -> Findings:
        names = [metric.name for metric in metrics]
        lines = [
            [label, image, group, *map(scored.scores.get, names)]
            for label, group, image, scored in flattened(outcomes)
        ]
        tables = {self.name: csv_text([["model", "image", "group", *names], *lines])}
        if not (tests := _corrected_tests(outcomes, names)):
            note = "A test between groups needs two groups, and observer ids."
            return Findings(tables, {"group_tests": []}, [note])
        tables["group-tests"] = csv_text([tests[0].keys(), *(test.values() for test in tests)])
        return Findings(tables, {"group_tests": tests})


def _corrected_tests(outcomes: Outcomes, metrics: Sequence[str]) -> list[dict[str, Any]]:
    """Each observer is one sample: the mean of their scores over the images that they saw."""
    tests = [
        test
        for model, metric in itertools.product(outcomes, metrics)
        for test in _tests(model, metric, outcomes[model])
    ]
    tested = [test for test in tests if test["p"] is not None]
    for test, corrected in zip(tested, holm(np.array([t["p"] for t in tested])), strict=True):
        test["p_holm"] = float(corrected)
    return tests


def _tests(
    model: str, metric: str, outcomes: Mapping[str, Mapping[str, Scored]]
) -> Iterator[dict[str, Any]]:
    groups: dict[str, dict[str, list[float]]] = {}
    for _, group, _, scored in flattened({model: outcomes}):
        for subject, scores in scored.details[ByGroup.name].items():
            if metric in scores:
                groups.setdefault(group, {}).setdefault(subject, []).append(scores[metric])
    for pair in itertools.combinations(sorted(groups), 2):
        first, second = (
            {who: fmean(each) for who, each in sorted(groups[name].items())} for name in pair
        )
        a, b = np.array(list(first.values())), np.array(list(second.values()))
        test, p = "none: a group has one observer", None
        if first.keys() != second.keys() and first.keys() & second.keys():
            test = "none: only some observers are in both"
        elif min(len(a), len(b)) > 1:
            paired = first.keys() == second.keys()
            test, p = ("paired t", paired_p(a - b)) if paired else ("Welch's t", welch_p(a, b))
        yield {
            "model": model,
            "metric": metric,
            "first": pair[0],
            "second": pair[1],
            "first_observers": len(a),
            "second_observers": len(b),
            "first_mean": float(a.mean()),
            "second_mean": float(b.mean()),
            "test": test,
            "p": p,
            "p_holm": None,
        }
