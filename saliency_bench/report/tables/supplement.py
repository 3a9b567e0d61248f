"""A board's intervals and categories, and the tables that others have published."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from saliency_bench.report.board import Board
from saliency_bench.report.entry import Entry
from saliency_bench.report.statistics import Mean, estimate_of, mean_of
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results.text import heading, number_text, p_text

_GROUPS = {
    **dict.fromkeys(("auc_judd", "auc_borji", "auc", "sauc"), "AUC-based"),
    **dict.fromkeys(("sim", "emd", "cc", "kl", "nss"), "Similarity-based"),
    **dict.fromkeys(("ll", "ig"), "Probabilistic"),
    **dict.fromkeys(
        ("mm_vector", "mm_direction", "mm_length", "mm_position", "mm_duration"), "MultiMatch"
    ),
    **dict.fromkeys(("scanmatch", "scanmatch_duration", "sed", "sequence_score"), "Strings"),
    **dict.fromkeys(("stde", "dtw", "frechet"), "Distances"),
}
MODEL = Column("Model", name="model")


def mean_cell(mean: Mean | None) -> Cell:
    if mean is None:
        return Cell("-")
    text = number_text(mean.value)
    return Cell(text, mean.value, interval=mean.interval, deviation=mean.deviation)


def share_cell(share: float | None, interval: tuple[float, float] | None = None) -> Cell:
    text = "-" if share is None else f"{share:z.1%}"
    return Cell(text, share, interval=interval, number_format="z.1%")


def p_cell(p: float | None) -> Cell:
    return Cell(p_text(p), p, bold=p is not None and p < 0.05)


def name_cell(entry: Entry) -> Cell:
    return Cell(entry.name, key=entry.label)


def named_runs(board: Board) -> list[tuple[Cell, Entry]]:
    """Each run with its name, for tables of stored findings that cannot be averaged over runs."""
    return [
        (Cell(f"{entry.name} ({run.label})", key=run.label) if entry.runs else name_cell(run), run)
        for entry in board.entries
        for run in entry.each_run
    ]


def interval_table(name: str, scores: Table, board: Board) -> Table:
    """The intervals as a table of their own, because in print they do not fit beside the means."""
    end = 1 + len(board.metrics)
    rows = [
        [replace(row[0], sign=""), *(Cell(c.interval_text or "-", c.value) for c in row[1:end])]
        for row in scores.rows
    ]
    caption = f"95 % intervals of the scores on {board.description}."
    return Table(name, caption, scores.columns[:end], rows, legend=[interval_method(board)])


def interval_method(board: Board) -> str:
    if len(board.images) < 2:
        return "There are no intervals and no tests, because they take two or more images."
    metric = board.key_metric
    methods = {bool(e.runs): estimate_of(e.table(metric), metric).method for e in board.ranked()}
    ways = [
        f"{'for a row of several runs, ' if runs and len(methods) > 1 else ''}{methods[runs]}"
        for runs in sorted(methods)
    ]
    text = f"The 95 % intervals use {'; '.join(ways)}."
    if board.row_of("human-ceiling"):
        text += " Those of the ceiling also include the error of its estimate."
    if len(board.images) < 5:
        text += " With fewer than five images they can be too narrow, if the scores are skewed."
    return text


def category_table(name: str, board: Board) -> Table:
    categories = board.categories
    rows = [
        [
            *(Cell(category or "(none)"), name_cell(entry)),
            *(mean_cell(mean_of(entry, m, categories == category)) for m in board.metrics),
        ]
        for category in dict.fromkeys(categories.tolist())
        for entry in board.entries
    ]
    columns = [
        Column("Category", name="category"),
        MODEL,
        *map(metric_column, board.metrics.values()),
    ]
    return Table(
        name, "Means by category.", columns, rows, origin=f"measured: {board.title}", folded=True
    )


def published_tables() -> dict[str, Table]:
    """Quoted digit for digit. Their fixations are withheld, so they cannot be recomputed."""
    stored = json.loads(Path(__file__).with_name("published.json").read_bytes())
    tables = {}
    for name, table in stored["tables"].items():
        columns = [
            MODEL,
            *(metric_column(stored["metrics"][m] | {"name": m}) for m in table["metrics"]),
        ]
        rows = [
            [Cell(model), *(Cell(text, float(text)) for text in numbers.split())]
            for model, numbers in table["rows"].items()
        ]
        caption = f"Published, not measured here: {table['source']}."
        tables[name] = Table(
            f"published-{name}", caption, columns, rows, origin=f"published: {table['source']}"
        )
    return tables


def metric_column(metric: Mapping[str, Any]) -> Column:
    return Column(heading(metric), _GROUPS.get(metric["name"], "Other"), metric["name"])
