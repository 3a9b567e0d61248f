"""What the sections on `--by` share: finding a row's items in `run.json`, and showing tests."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from saliency_bench.report.board import Board
from saliency_bench.report.tables.supplement import (
    named_runs,
    p_cell,
)
from saliency_bench.report.tables.typesetting import Cell, Column
from saliency_bench.results import Result
from saliency_bench.statistics.significance import holm

Item = Mapping[str, Any]
Found = list[tuple[Cell, Item]]
"""Items of the results' records, each with the name of its row."""
METRIC = Column("Metric", name="metric")
TEST_COLUMNS = [Column("p"), Column("Corrected p", name="p_holm"), Column("test", csv_only=True)]


def items_of(board: Board, read: Callable[[Result], Sequence[Item]], *keys: str) -> Found:
    """Of the rows and metrics that the board shows. `keys` tell a row's items apart."""
    results = {id(r): r for _, run in named_runs(board) for r in run.results}
    items = {key: read(result) for key, result in results.items()}
    found = {
        (run.label, *(item[key] for key in keys)): (cell, item)
        for cell, run in named_runs(board)
        for result in run.results
        for item in items[id(result)]
        if item["model"] == run.record["label"]
        and ("metric" not in item or item["metric"] in board.metrics)
    }
    return list(found.values())


def stated_notes(board: Board, key: str) -> list[str]:
    results = (result for _, run in named_runs(board) for result in run.results)
    return list(dict.fromkeys(r.record[key] for r in results if r.record.get(key)))


def metric_cell(board: Board, item: Item) -> Cell:
    return Cell(board.metrics[item["metric"]]["label"], key=item["metric"])


def interval_of(item: Item) -> tuple[float, float] | None:
    return None if item.get("low") is None else (item["low"], item["high"])


def outcome_cells(tests: Sequence[Item]) -> Iterator[list[Cell]]:
    """Holm's correction is made anew, over the tests that this table shows."""
    corrected = iter(holm(np.array([t["p"] for t in tests if t["p"] is not None])).tolist())
    for test in tests:
        plain = p_cell(test["p"])
        p_holm = None if test["p"] is None else next(corrected)
        yield [Cell(plain.text, plain.value), p_cell(p_holm), Cell(test["test"])]


def holm_legend(tests: Sequence[Item]) -> list[str]:
    count = sum(test["p"] is not None for test in tests)
    text = (
        "The 95 % interval and p judge one row alone. The corrected p is Holm's, over the "
        f"{count} tests of this table, and is bold below 0.05."
    )
    return [text] if count else []
