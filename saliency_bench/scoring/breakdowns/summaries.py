"""What the breakdowns share: means of some fixations, and the fields of estimates and tests."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.results.text import csv_text
from saliency_bench.statistics.estimate import Estimate
from saliency_bench.statistics.significance import holm


def part_means(
    by_metric: Mapping[str, Array], parts: Sequence[Array], weights: Array | None
) -> dict[str, list[float]]:
    """From the scores of an image's fixations to the mean of each part of them."""
    return {
        name: [
            float(np.average(scores[part], weights=None if weights is None else weights[part]))
            for part in parts
        ]
        for name, scores in by_metric.items()
    }


def interval_fields(estimate: Estimate) -> dict[str, float | None]:
    low, high = estimate.interval() or (None, None)
    return {"low": low, "high": high}


def tested_fields(estimate: Estimate, quantity: str) -> dict[str, Any]:
    """`quantity` is the key of what was tested against 0. `correct_p` fills in `p_holm`."""
    return {
        quantity: None if math.isnan(estimate.mean) else estimate.mean,
        **interval_fields(estimate),
        "test": estimate.method,
        "p": estimate.p(),
        "p_holm": None,
    }


def correct_p(tests: Sequence[dict[str, Any]]) -> None:
    """Apply Holm's correction over those of the tests that were made."""
    made = [test for test in tests if test["p"] is not None]
    for test, corrected in zip(made, holm(np.array([test["p"] for test in made])), strict=True):
        test["p_holm"] = float(corrected)


def records_csv(records: Sequence[Mapping[str, Any]]) -> str:
    return csv_text([records[0].keys(), *(record.values() for record in records)])
