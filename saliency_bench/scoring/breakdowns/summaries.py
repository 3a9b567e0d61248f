"""What a breakdown comes to: each group's and region's means, and tests between the groups."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from saliency_bench.results.significance import holm, paired_p, welch_p
from saliency_bench.scoring.breakdowns.breakdown import SHARES
from saliency_bench.scoring.rows.base import Details

_ByModel = Mapping[str, Mapping[str, Details]]


def region_means(details: _ByModel) -> list[dict[str, Any]]:
    """Over the images that have the region."""
    found = defaultdict(list)
    for model, images in details.items():
        for one in images.values():
            for region, scores in one.regions.items():
                found[model, region].append(scores)
    return [
        {"model": model, "region": region, "images": len(each)}
        | {share: fmean(scores[share] for scores in each) for share in SHARES}
        for (model, region), each in found.items()
    ]


def group_tests(details: _ByModel) -> list[dict[str, Any]]:
    """Each observer is one sample: the mean of their scores over the images that they saw."""
    tests = [test for model, images in details.items() for test in _tests(model, images)]
    tested = [test for test in tests if test["p"] is not None]
    for test, corrected in zip(tested, holm(np.array([t["p"] for t in tested])), strict=True):
        test["p_holm"] = float(corrected)
    return tests


def _tests(model: str, images: Mapping[str, Details]) -> Iterator[dict[str, Any]]:
    groups: dict[str, dict[str, list[dict[str, float]]]] = {}
    metrics: Sequence[str] = ()
    for one in images.values():
        for subject, group, scores in one.observers:
            if group is not None:
                groups.setdefault(group, {}).setdefault(subject, []).append(scores)
                metrics = list(scores)
    for metric, pair in itertools.product(metrics, itertools.combinations(sorted(groups), 2)):
        first, second = (
            {who: fmean(s[metric] for s in each) for who, each in sorted(groups[name].items())}
            for name in pair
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
