"""The uncertainty of a board's means. Images are a random factor, and so are runs."""

from dataclasses import dataclass, replace

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.report.entry import Entry
from saliency_bench.statistics.crossed import Scores, estimate_crossed
from saliency_bench.statistics.estimate import LONG_TAILED_METRICS, Estimate, estimate_mean


@dataclass(frozen=True)
class Mean:
    value: float
    interval: tuple[float, float] | None
    deviation: float | None = None
    """The standard deviation between the means of several runs."""


def mean_of(entry: Entry, metric: str, images: Array | slice = slice(None)) -> Mean | None:
    """With its 95 % interval, which ends where the metric's range does."""
    if metric not in entry.scores:
        return None
    table = entry.table(metric)[:, images]
    estimate = replace(estimate_of(table, metric), method_error=method_error(entry, metric))
    deviation = float(table.mean(axis=1).std(ddof=1)) if entry.runs else None
    return Mean(estimate.mean, estimate.interval_in_range(metric), deviation)


def difference_of(first: Entry, second: Entry, metric: str) -> Estimate:
    """Two single runs are compared as the two models that they are, not as two methods."""
    a, b = first.table(metric), second.table(metric)
    if (first.runs or second.runs) and all(e.runs or e.may_be_trained for e in (first, second)):
        estimate = _over_runs(metric, Scores.of_table(a), Scores.of_table(b, first_unit=len(a)))
    else:
        estimate = estimate_of(a - b, metric)
    return replace(estimate, method_error=sum(method_error(e, metric) for e in (first, second)))


def estimate_of(table: Array, metric: str) -> Estimate:
    """The mean of a table that has one row for each run, and one column for each image."""
    if len(table) > 1:
        return _over_runs(metric, Scores.of_table(table))
    return estimate_mean(np.ravel(table), long_tailed=metric in LONG_TAILED_METRICS)


def method_error(entry: Entry, metric: str) -> float:
    """The scores of `human-ceiling` are themselves estimates."""
    return float(entry.record.get("method_error", {}).get(metric) or 0)


def _over_runs(metric: str, *sides: Scores) -> Estimate:
    return estimate_crossed(*sides, units="runs", long_tailed=metric in LONG_TAILED_METRICS)
