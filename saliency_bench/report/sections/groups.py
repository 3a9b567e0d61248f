"""Do the groups differ?"""

from statistics import fmean

from saliency_bench.report.board import Board
from saliency_bench.report.page import Section
from saliency_bench.report.sections.findings import (
    METRIC,
    TEST_COLUMNS,
    Found,
    Item,
    holm_legend,
    interval_of,
    items_of,
    metric_cell,
    outcome_cells,
    stated_notes,
)
from saliency_bench.report.statistics import Mean
from saliency_bench.report.tables.supplement import (
    MODEL,
    mean_cell,
    metric_column,
)
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results import Result
from saliency_bench.results.details import detail_rows, group_tests
from saliency_bench.results.notes import is_about_groups
from saliency_bench.results.terminal import group_methods
from saliency_bench.results.text import number_text


def groups_section(name: str, board: Board) -> Section | None:
    tables = []
    if found := items_of(board, _group_means, "group"):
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
    if found := items_of(board, lambda r: group_tests(r.record), "metric", "first", "second"):
        tables.append(_group_test_table(f"{name}-group-tests", board, found))
    notes = list(dict.fromkeys(filter(is_about_groups, board.dataset_notes)))
    return Section("Do the groups differ?", notes, tables) if tables or notes else None


def _group_means(result: Result) -> list[Item]:
    scores: dict[tuple[str, str], dict[str, list[float]]] = {}
    for row in detail_rows(result.details.get("by-group", "")):
        own = scores.setdefault((row["model"], row["group"]), {})
        for metric in (metric for metric in result.metrics if row.get(metric)):
            own.setdefault(metric, []).append(float(row[metric]))
    return [
        {"model": model, "group": group} | {metric: fmean(each) for metric, each in own.items()}
        for (model, group), own in scores.items()
    ]


def _group_test_table(name: str, board: Board, found: Found) -> Table:
    tests = [test for _, test in found]
    rows = [
        [
            *(cell, metric_cell(board, test)),
            *(
                Cell(f"{test[side]} ({test[f'{side}_observers']})", key=test[side])
                for side in ("first", "second")
            ),
            mean_cell(Mean(test["first_mean"] - test["second_mean"], interval_of(test))),
            *outcome,
        ]
        for (cell, test), outcome in zip(found, outcome_cells(tests), strict=True)
    ]
    columns = [
        *(MODEL, METRIC, Column("Group (observers)", name="first")),
        *(Column("Against", name="second"), Column("Difference", name="difference")),
        *TEST_COLUMNS,
    ]
    caption = (
        f"Differences between the groups' scores for single observers, on {board.description}."
    )
    legend = [*group_methods(tests), *stated_notes(board, "group_note"), *holm_legend(tests)]
    return Table(name, caption, columns, rows, origin=f"measured: {board.title}", legend=legend)
