"""What `--by` found: regions, groups, and early against late fixations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from saliency_bench.report.board import Board
from saliency_bench.report.curve_figures import level_figures
from saliency_bench.report.page import Section
from saliency_bench.report.statistics import Mean
from saliency_bench.report.tables.supplement import (
    MODEL,
    mean_cell,
    metric_column,
    named_runs,
    p_cell,
    share_cell,
)
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results import Result
from saliency_bench.results.details import detail_rows, group_tests
from saliency_bench.results.terminal import group_methods, method_sentence
from saliency_bench.results.text import number_text
from saliency_bench.statistics.significance import holm

_Item = Mapping[str, Any]
_Found = list[tuple[Cell, _Item]]
"""Items of the results' records, each with the name of its row."""
_TEST_COLUMNS = [Column("p"), Column("Corrected p", name="p_holm"), Column("test", csv_only=True)]


def breakdown_sections(name: str, board: Board) -> list[Section]:
    sections = [
        _regions(f"{name}-regions", board),
        _groups(name, board),
        *(_curves(f"{name}-by-{by}", board, by) for by in ("index", "time")),
    ]
    return [section for section in sections if section]


def _found(board: Board, read: Callable[[Result], Sequence[_Item]], *keys: str) -> _Found:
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


def _stated(board: Board, key: str) -> list[str]:
    results = (result for _, run in named_runs(board) for result in run.results)
    return list(dict.fromkeys(r.record[key] for r in results if r.record.get(key)))


def _interval(item: _Item) -> tuple[float, float] | None:
    return None if item.get("low") is None else (item["low"], item["high"])


def _test_cells(tests: Sequence[_Item]) -> Iterator[list[Cell]]:
    """Holm's correction is made anew, over the tests that this table shows."""
    corrected = iter(holm(np.array([t["p"] for t in tests if t["p"] is not None])).tolist())
    for test in tests:
        plain = p_cell(test["p"])
        p_holm = None if test["p"] is None else next(corrected)
        yield [Cell(plain.text, plain.value), p_cell(p_holm), Cell(test["test"])]


def _holm_legend(tests: Sequence[_Item]) -> list[str]:
    count = sum(test["p"] is not None for test in tests)
    text = (
        "The 95 % interval and p judge one row alone. The corrected p is Holm's, over the "
        f"{count} tests of this table, and is bold below 0.05."
    )
    return [text] if count else []


def _regions(name: str, board: Board) -> Section | None:
    if not (found := _found(board, lambda result: result.record.get("regions", ()), "region")):
        return None
    rows = [
        [
            *(cell, Cell(one["region"]), Cell(str(one["images"]), one["images"])),
            *(share_cell(one[key]) for key in ("model_share", "fixation_share", "area_share")),
            share_cell(one["model_share"] - one["fixation_share"], _interval(one)),
        ]
        for cell, one in found
    ]
    columns = [
        *(MODEL, Column("Region", name="region"), Column("Images", name="images")),
        Column("Predicted share", name="model_share"),
        Column("Fixation share", name="fixation_share"),
        Column("Area share", name="area_share"),
        Column("Predicted minus fixated", name="difference"),
    ]
    caption = (
        "The share of each model's map, of the fixations and of the image that lies in each "
        f"region, on {board.description}."
    )
    legend = [
        "Each share is a mean over the images that have the region. A negative difference means "
        "that the model predicts fewer fixations there than people made. The brackets hold 95 % "
        "intervals over the images."
    ]
    table = Table(name, caption, columns, rows, origin=f"measured: {board.title}", legend=legend)
    return Section("Which regions do the models miss?", tables=[table])


def _groups(name: str, board: Board) -> Section | None:
    tables = []
    if found := _found(board, _group_means, "group"):
        rows = [
            [
                cell,
                Cell(one["group"]),
                *(Cell(number_text(one.get(m)), one.get(m)) for m in board.metrics),
            ]
            for cell, one in found
        ]
        columns = [
            MODEL,
            Column("Group", name="group"),
            *map(metric_column, board.metrics.values()),
        ]
        caption = f"Scores against each group's pooled fixations, on {board.description}."
        origin = f"measured: {board.title}"
        tables.append(Table(f"{name}-groups", caption, columns, rows, origin=origin))
    if found := _found(board, lambda r: group_tests(r.record), "metric", "first", "second"):
        tables.append(_group_test_table(f"{name}-group-tests", board, found))
    return Section("Do the groups differ?", tables=tables) if tables else None


def _group_means(result: Result) -> list[_Item]:
    scores: dict[tuple[str, str], dict[str, list[float]]] = {}
    for row in detail_rows(result.details.get("by-group", "")):
        own = scores.setdefault((row["model"], row["group"]), {})
        for metric in (metric for metric in result.metrics if row.get(metric)):
            own.setdefault(metric, []).append(float(row[metric]))
    return [
        {"model": model, "group": group} | {metric: fmean(each) for metric, each in own.items()}
        for (model, group), own in scores.items()
    ]


def _group_test_table(name: str, board: Board, found: _Found) -> Table:
    tests = [test for _, test in found]
    rows = [
        [
            *(cell, Cell(board.metrics[test["metric"]]["label"], key=test["metric"])),
            *(
                Cell(f"{test[side]} ({test[f'{side}_observers']})", key=test[side])
                for side in ("first", "second")
            ),
            mean_cell(Mean(test["first_mean"] - test["second_mean"], _interval(test))),
            *outcome,
        ]
        for (cell, test), outcome in zip(found, _test_cells(tests), strict=True)
    ]
    columns = [
        *(MODEL, Column("Metric", name="metric"), Column("Group (observers)", name="first")),
        *(Column("Against", name="second"), Column("Difference", name="difference")),
        *_TEST_COLUMNS,
    ]
    caption = (
        f"Differences between the groups' scores for single observers, on {board.description}."
    )
    legend = [*group_methods(tests), *_stated(board, "group_note"), *_holm_legend(tests)]
    return Table(name, caption, columns, rows, origin=f"measured: {board.title}", legend=legend)


def _curves(name: str, board: Board, by: str) -> Section | None:
    def read(result: Result) -> list[_Item]:
        return [curve for curve in result.record.get("curves", ()) if curve["by"] == by]

    if not (found := _found(board, read, "metric")):
        return None
    trends = [curve["trend"] for _, curve in found]
    rows = [
        [
            *(cell, Cell(board.metrics[curve["metric"]]["label"], key=curve["metric"])),
            mean_cell(None if trend["slope"] is None else Mean(trend["slope"], _interval(trend))),
            *outcome,
        ]
        for (cell, curve), trend, outcome in zip(found, trends, _test_cells(trends), strict=True)
    ]
    columns = [
        MODEL,
        Column("Metric", name="metric"),
        Column("Slope", name="slope"),
        *_TEST_COLUMNS,
    ]
    methods = dict.fromkeys(method_sentence(trend["test"]) for trend in trends)
    table = Table(
        f"{name}-trends",
        f"The change in score per {trends[0]['unit']}, on {board.description}.",
        columns,
        rows,
        origin=f"measured: {board.title}",
        legend=[*methods, *_holm_legend(trends), *_stated(board, "curve_note")],
    )
    figures = level_figures(name, board, by, [(cell.text, curve) for cell, curve in found])
    title = f"Early against late: by {'fixation index' if by == 'index' else 'time'}"
    return Section(title, tables=[table], figures=figures)
