"""The test between two groups of an eye-tracking study, whatever its design."""

from collections.abc import Sequence

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.statistics.crossed import Scores, estimate_crossed
from saliency_bench.statistics.estimate import Estimate


def compare_groups(first: Scores, second: Scores, *, long_tailed: bool = False) -> Estimate:
    """The first group's mean minus the second's. The units of both are observers."""
    estimate = estimate_crossed(first, second, long_tailed=long_tailed)
    if min(len(np.unique(group.units)) for group in (first, second)) < 2:
        return Estimate(estimate.mean, method="none: a group has only one observer")
    return estimate


def design_of(first: Scores, second: Scores) -> str:
    """In words, what the two groups share."""
    observers = _overlap(first.units, second.units)
    images = _overlap(first.images, second.images)
    design = f"{observers} observers, {images} images"
    trials = [set(zip(one.units, one.images, strict=True)) for one in (first, second)]
    if "different" not in (observers, images) and trials[0].isdisjoint(trials[1]):
        return f"{design}, counterbalanced"
    return design


def equal_counts(groups: Sequence[Array], random: np.random.RandomState) -> list[Array]:
    """How many fixations each trial keeps, so that all groups have one distribution of counts.

    A trial keeps the smallest count that any group has at the trial's rank in its own group.

    >>> equal_counts([np.array([9, 2, 6]), np.array([3, 4, 5])], np.random.RandomState(0))
    [array([5, 2, 4]), array([2, 4, 5])]
    """
    kept = []
    for counts in groups:
        ranks = np.lexsort((random.permutation(len(counts)), counts)).argsort()
        quantiles = (ranks + 0.5) / len(counts)
        at_rank = [np.sort(other)[(quantiles * len(other)).astype(np.intp)] for other in groups]
        kept.append(np.min(at_rank, axis=0))
    return kept


def _overlap(first: Array, second: Array) -> str:
    if set(first) == set(second):
        return "the same"
    return "different" if set(first).isdisjoint(second) else "partly the same"
