"""Uncertainty over images. Resampling fixations would give intervals several times too narrow."""

import itertools
from dataclasses import dataclass

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.report.board import Board
from saliency_bench.results.significance import holm, paired_p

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

    def __init__(self, board: Board, seed: int = 0) -> None:
        self._board = board
        self._scores = {(e.label, m): s for e in board.entries for m, s in e.scores.items()}
        draws = bootstrap_means(np.stack(list(self._scores.values()), axis=1), seed)
        self._draws = dict(zip(self._scores, draws.T, strict=True))

    def estimate(self, label: str, metric: str) -> Estimate | None:
        if (label, metric) not in self._scores:
            return None
        return self._summarise(self._scores[label, metric], self._draws[label, metric])

    def gaps(self) -> list[Gap]:
        """Every pair of rows on every metric, with Holm's correction over all of them."""
        if len(self._board.images) < 2:
            return []
        pairs = [
            (metric, a.label, b.label)
            for metric in self._board.metrics
            for a, b in itertools.combinations(self._board.entries, 2)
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
