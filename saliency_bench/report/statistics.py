"""Uncertainty over images. Resampling fixations would give intervals several times too narrow."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.report.board import Board
from saliency_bench.statistics.significance import holm, paired_p

RESAMPLES = 5000
_DRAWS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Gap:
    """`first` less `second`, on the same images."""

    metric: str
    first: str
    second: str
    difference: Estimate
    p: float
    p_holm: float


class Statistics:
    """95 % percentile intervals from one seeded set of resamples, shared by all rows."""

    def __init__(self, board: Board, seed: int = 0, against: str | None = None) -> None:
        self.board, self.against, self._seed = board, against, seed
        self._scores = {(e.label, m): s for e in board.entries for m, s in e.scores.items()}
        draws = bootstrap_means(np.stack(list(self._scores.values()), axis=1), seed)
        self._draws = dict(zip(self._scores, draws.T, strict=True))

    def estimate(self, label: str, metric: str) -> Estimate | None:
        if (label, metric) not in self._scores:
            return None
        return self._summarise(self._scores[label, metric], self._draws[label, metric])

    def within(self, images: Array, wanted: Sequence[tuple[str, str]]) -> list[Estimate]:
        """For each label and metric, on some of the images."""
        scores = np.stack([self._scores[key][images] for key in wanted])
        return list(map(self._summarise, scores, bootstrap_means(scores.T, self._seed).T))

    @cached_property
    def gaps(self) -> list[Gap]:
        """Every pair of rows, or `against` and each other, with Holm's correction over them all."""
        if len(self.board.images) < 2:
            return []
        entries = self.board.entries
        rows = [(a, b) for a in entries if a.label == self.against for b in entries if b is not a]
        pairs = [
            (metric, a.label, b.label)
            for metric in self.board.metrics
            for a, b in (rows if self.against else itertools.combinations(entries, 2))
            if metric in a.scores and metric in b.scores
        ]
        differences = [self._scores[a, metric] - self._scores[b, metric] for metric, a, b in pairs]
        raw = np.array([paired_p(difference) for difference in differences])
        return [
            Gap(
                m,
                a,
                b,
                self._summarise(d, self._draws[a, m] - self._draws[b, m]),
                float(p),
                float(h),
            )
            for (m, a, b), d, p, h in zip(pairs, differences, raw, holm(raw), strict=True)
        ]

    @staticmethod
    def _summarise(scores: Array, draws: Array) -> Estimate:
        if len(scores) < 2:
            return Estimate(float(scores.mean()), None, None)
        return Estimate(float(scores.mean()), *np.percentile(draws, [2.5, 97.5]).tolist())


def bootstrap_means(columns: Array, seed: int) -> Array:
    """For each resample of the rows, the mean of every column."""
    count, stream = len(columns), np.random.RandomState(seed)
    step = max(1, _DRAWS_AT_ONCE // count)
    means = []
    for start in range(0, RESAMPLES, step):
        picks = stream.randint(count, size=(min(step, RESAMPLES - start), count))
        picks += count * np.arange(len(picks))[:, None]
        times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        means.append(times @ columns / count)
    return np.concatenate(means)
