"""Tables of tests between rows."""

from collections.abc import Iterator, Sequence

from saliency_bench.report.board import Board
from saliency_bench.report.comparisons import PairTest
from saliency_bench.report.tables.supplement import mean_cell, name_cell, p_cell
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.statistics.estimate import LONG_TAILED_METRICS

_COLUMNS = [
    *map(Column, ("Metric", "Model", "Against", "Difference", "p")),
    *(Column(name, csv_only=True) for name in ("p_uncorrected", "interval_level", "test")),
]


def pairs_table(name: str, subject: str, board: Board, tests: Sequence[PairTest]) -> Table:
    rows = [
        [
            Cell(board.metrics[test.metric]["label"]),
            *(name_cell(test.first), name_cell(test.second)),
            *(mean_cell(test.difference), p_cell(test.p)),
            *(Cell("", test.p_uncorrected), Cell("", test.level), Cell(test.method)),
        ]
        for test in tests
    ]
    return Table(
        name,
        f"{subject}, on {board.description}.",
        _COLUMNS,
        rows,
        notes=[_interval_note(tests[0].level)],
        origin=f"measured: {board.title}",
        legend=list(_legend(tests)),
    )


def _legend(tests: Sequence[PairTest]) -> Iterator[str]:
    methods = "; ".join(dict.fromkeys(test.method for test in tests))
    text = f"The differences are paired by image, and tested by {methods}. p is bold below 0.05"
    if len(tests) > 1:
        text += f", after Holm's correction over the {len(tests)} tests of this table"
    yield f"{text}."
    if any(test.metric in LONG_TAILED_METRICS for test in tests):
        yield "KL's tests allow for a longer tail than the images show, so its p is cautious."
    pairs = [pair for t in tests for pair in ((t.first, t.second), (t.second, t.first))]
    if lone := {a.name: None for a, b in pairs if b.runs and not a.runs and a.may_be_trained}:
        yield (
            f"One run only: {', '.join(lone)}. Against a row of several runs, it is assumed to "
            "vary between runs as much as that row does."
        )
    if any(a.may_be_trained and b.may_be_trained and not (a.runs or b.runs) for a, b in pairs):
        yield (
            "A test between two single runs compares those two models. It does not show that one "
            "method would win again with another seed."
        )


def _interval_note(level: float) -> str:
    if round(level, 9) == 0.95:
        return "The brackets hold 95 % intervals."
    digits = 1 if level < 0.999 else 3
    return (
        f"The brackets hold {100 * level:.{digits}f} % intervals, the level at which Holm's "
        "correction stops. So an interval leaves out 0 exactly where p is below 0.05."
    )
