"""Means of scores that vary with two crossed random factors: images, and observers or runs.

Each factor's variance comes from how far the mean moves without one of its members (a two-way
jackknife). In a complete table these are the mean squares of Clark's (1973) quasi-F test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.statistics.estimate import Estimate, Spread


@dataclass(frozen=True)
class Scores:
    """Flat arrays of one length. A unit has at most one score for an image."""

    values: Array
    units: Array
    """The observer or run of each score."""
    images: Array

    @classmethod
    def of_table(cls, table: Array, first_unit: int = 0) -> Self:
        """From one row for each unit and one column for each image."""
        units, images = np.indices(table.shape).reshape(2, -1)
        return cls(table.ravel(), first_unit + units, images)


class _Pulls(NamedTuple):
    """How far each member of a factor pulls a side's mean. The squares add up to a variance."""

    labels: Array
    amounts: Array


def estimate_crossed(
    first: Scores,
    second: Scores | None = None,
    *,
    units: str = "observers",
    long_tailed: bool = False,
) -> Estimate:
    """The mean of `first`, minus that of `second`. Each is a mean over its images' means.

    A label that occurs on both sides is the same unit or image. A side with a single unit is
    assumed to vary between units as much as the other side does (Crawford and Howell 1998).
    """
    given = [first] if second is None else [first, second]
    all_images = np.unique(np.concatenate([scores.images for scores in given]))
    sides = [_Side(scores, sign, all_images) for scores, sign in zip(given, (1, -1), strict=False)]
    mean = sum(side.mean for side in sides)
    varied = [side for side in sides if side.unit_count > 1]
    has_lone_unit = any(side.unit_count == 1 for side in sides)
    if min(len(side.images) for side in sides) < 2:
        return Estimate(mean, method="none: it takes two or more images")
    if not varied:
        return Estimate(mean, method=f"none: it takes two or more {units}")

    by_image = [side.image_pulls() for side in sides]
    image_spread = _spread(by_image).with_skew_of(_joined(by_image), long_tailed=long_tailed)
    unit_spread = _spread([side.unit_pulls() for side in varied])
    all_units = np.unique(np.concatenate([side.units for side in varied]))
    residuals = _joined([side.cell_pulls(all_units) for side in varied])
    # The mean of k units has variance v, so its difference from one more unit has (k + 1) v.
    factor = varied[0].unit_count + 1 if has_lone_unit else 1
    return Estimate(
        mean,
        (image_spread, Spread(unit_spread.error * math.sqrt(factor), unit_spread.freedom)),
        f"Student's t over both {units} and images (two-way jackknife, MOVER)",
        counted_twice=factor * float(residuals @ residuals),
    )


class _Side:
    def __init__(self, scores: Scores, sign: int, all_images: Array) -> None:
        self._values, self._all_images = sign * scores.values, all_images
        self.images, self._image = np.unique(scores.images, return_inverse=True)
        self.units, self._unit = np.unique(scores.units, return_inverse=True)
        self.unit_count = len(self.units)
        self._image_means = _means(self._image, self._values)
        self.mean = float(self._image_means.mean())

    def image_pulls(self) -> _Pulls:
        count = len(self.images)
        return _Pulls(self.images, (self._image_means - self.mean) / math.sqrt(count * (count - 1)))

    def unit_pulls(self) -> _Pulls:
        return _Pulls(self.units, np.bincount(self._unit, self._pull_of_each_score()))

    def cell_pulls(self, all_units: Array) -> _Pulls:
        """A score's pull minus its unit's mean pull: the noise that both factors include."""
        pulls, counts = self._pull_of_each_score(), np.bincount(self._unit)[self._unit]
        residuals = pulls - _means(self._unit, pulls)[self._unit]
        unit = np.searchsorted(all_units, self.units)[self._unit]
        image = np.searchsorted(self._all_images, self.images)[self._image]
        # A unit with one score adds nothing that its image has not counted already.
        amounts = np.where(counts > 1, residuals * np.sqrt(counts / (counts - 1).clip(1)), pulls)
        return _Pulls(unit * len(self._all_images) + image, amounts)

    def _pull_of_each_score(self) -> Array:
        """Without a score, its image's mean moves. Without its only score, the image is gone."""
        others = np.bincount(self._image)[self._image] - 1
        centres = np.where(others > 0, self._image_means[self._image], self.mean)
        moves: Array = (self._values - centres) / others.clip(1) / len(self.images)
        is_alone = others == 0
        jackknife = math.sqrt((self.unit_count - 1) / self.unit_count)
        return np.where(is_alone, moves / jackknife, moves * jackknife)


def _means(groups: Array, values: Array) -> Array:
    return np.bincount(groups, values) / np.bincount(groups)


def _joined(sides: Sequence[_Pulls]) -> Array:
    """A member of both sides pulls once, with the sum of its pulls."""
    _, members = np.unique(np.concatenate([side.labels for side in sides]), return_inverse=True)
    return np.bincount(members, np.concatenate([side.amounts for side in sides]))


def _spread(sides: Sequence[_Pulls]) -> Spread:
    pulls = _joined(sides)
    variance = float(pulls @ pulls)
    freedoms = [len(side.labels) - 1 for side in sides]
    fewest, are_apart = min(freedoms), len(pulls) == sum(len(side.labels) for side in sides)
    if len(sides) == 1 or not are_apart or variance < 1e-100:
        return Spread(math.sqrt(variance), fewest)
    shares = [float(side.amounts @ side.amounts) / variance for side in sides]
    welch = 1 / sum(share**2 / freedom for share, freedom in zip(shares, freedoms, strict=True))
    # Beside a larger side, a side of two or three makes Welch's test give up to 12 % false alarms.
    return Spread(math.sqrt(variance), min(welch, fewest + fewest**2 / max(freedoms)))
