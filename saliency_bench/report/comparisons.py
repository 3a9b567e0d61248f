"""Tests between a board's rows. Each table of tests is one family for Holm's correction."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from saliency_bench.report.board import Board
from saliency_bench.report.entry import Entry
from saliency_bench.report.statistics import Mean, difference_of
from saliency_bench.statistics.estimate import ALPHA
from saliency_bench.statistics.significance import holm, holm_alpha


@dataclass(frozen=True)
class PairTest:
    """`first` minus `second`, on the same images."""

    metric: str
    first: Entry
    second: Entry
    difference: Mean
    level: float
    """Of the interval. It is chosen so that the interval agrees with `p`."""
    p: float
    p_uncorrected: float
    method: str

    @property
    def differs(self) -> bool:
        return self.p < ALPHA


def planned_comparisons(board: Board) -> list[PairTest]:
    """The row that the user named against each other model; empty if none was named."""
    named = [entry for entry in board.entries if entry.label == board.against]
    pairs = [(a, b) for a in named for b in _models(board) if b is not a]
    return _family((metric, *pair) for metric in board.metrics for pair in pairs)


def neighbour_comparisons(board: Board) -> list[PairTest]:
    metric = board.key_metric
    rows = [entry for entry in _models(board) if metric in entry.scores]
    return _family((metric, *pair) for pair in itertools.pairwise(rows))


def all_comparisons(board: Board) -> list[PairTest]:
    pairs = list(itertools.combinations(_models(board), 2))
    return _family((metric, *pair) for metric in board.metrics for pair in pairs)


def _models(board: Board) -> list[Entry]:
    """A human row is scored against other fixations than a model is, or is an estimate."""
    return [entry for entry in board.entries if not entry.is_human]


def _family(wanted: Iterable[tuple[str, Entry, Entry]]) -> list[PairTest]:
    tested = [
        (metric, a, b, estimate, p)
        for metric, a, b in wanted
        if metric in a.scores and metric in b.scores
        if (p := (estimate := difference_of(a, b, metric)).p()) is not None
    ]
    raw = np.array([p for *_, p in tested])
    alpha = holm_alpha(raw)
    return [
        PairTest(metric, a, b, Mean(one.mean, one.interval(alpha)), 1 - alpha, fixed, p, one.method)
        for (metric, a, b, one, p), fixed in zip(tested, holm(raw).tolist(), strict=True)
    ]
