"""Early against late fixations."""

from collections.abc import Sequence

from saliency_bench.report.board import Board
from saliency_bench.report.curve_figures import level_figures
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
)
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results import Result
from saliency_bench.results.terminal import method_sentence


def curves_section(name: str, board: Board, by: str) -> Section | None:
    def read(result: Result) -> list[Item]:
        return [curve for curve in result.record.get("curves", ()) if curve["by"] == by]

    if not (found := items_of(board, read, "metric")):
        return None
    title = f"Early against late: by {'fixation index' if by == 'index' else 'time'}"
    tested = [(cell, curve) for cell, curve in found if curve["trend"]["p"] is not None]
    reasons = (c["trend"]["test"] for _, c in found if c["trend"]["p"] is None)
    lead = "The other curves have no test" if tested else "These curves have no test"
    notes = [f"{lead}: {reason.removeprefix('none: ')}." for reason in dict.fromkeys(reasons)]
    notes += stated_notes(board, "curve_note")
    return Section(
        title,
        text=[] if tested else notes,
        tables=[
            *([_trend_table(f"{name}-trends", board, tested, notes)] if tested else []),
            _level_table(name, board, by, found),
        ],
        figures=level_figures(name, board, by, [(cell.text, curve) for cell, curve in found]),
    )


def _trend_table(name: str, board: Board, found: Found, notes: Sequence[str]) -> Table:
    trends = [curve["trend"] for _, curve in found]
    rows = [
        [cell, metric_cell(board, curve), mean_cell(Mean(trend["slope"], interval_of(trend))), *p]
        for (cell, curve), trend, p in zip(found, trends, outcome_cells(trends), strict=True)
    ]
    methods = dict.fromkeys(method_sentence(trend["test"]) for trend in trends)
    return Table(
        name,
        f"The change in score per {trends[0]['unit']}, on {board.description}.",
        [MODEL, METRIC, Column("Slope", name="slope"), *TEST_COLUMNS],
        rows,
        origin=f"measured: {board.title}",
        legend=[*methods, *holm_legend(trends), *notes],
    )


def _level_table(name: str, board: Board, by: str, found: Found) -> Table:
    rows = [
        [
            *(cell, metric_cell(board, curve), Cell(one["label"], one["level"])),
            *(Cell(str(one[key]), one[key]) for key in ("images", "fixations")),
            *(mean_cell(Mean(one["mean"], interval_of(one))), Cell(one.get("interval", ""))),
        ]
        for cell, curve in found
        for one in curve["levels"]
    ]
    columns = [
        *(MODEL, METRIC, Column("Index" if by == "index" else "Time (ms)", name=by)),
        *(Column(text, name=text.lower()) for text in ("Images", "Fixations", "Mean", "Method")),
    ]
    caption, origin = (
        "The points of the curves, with their 95 % intervals.",
        f"measured: {board.title}",
    )
    return Table(name, caption, columns, rows, origin=origin, folded=True)
