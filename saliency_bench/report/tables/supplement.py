"""A board's intervals, tests and categories, and the tables that others have published."""

import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from saliency_bench.report.board import Board, Entry
from saliency_bench.report.statistics import RESAMPLES, Estimate, Gap, Statistics
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results.result import heading, number_text

_GROUPS = {
    **dict.fromkeys(("auc_judd", "auc_borji", "auc", "sauc"), "AUC-based"),
    **dict.fromkeys(("sim", "emd", "cc", "kl", "nss"), "Similarity-based"),
    "ig": "Probabilistic",
}
MODEL = Column("Model", name="model")


def estimate_cell(estimate: Estimate | None) -> Cell:
    if estimate is None:
        return Cell("-")
    low, high = estimate.low, estimate.high
    interval = None if low is None or high is None else (low, high)
    return Cell(number_text(estimate.mean), estimate.mean, interval=interval)


def p_cell(p: float) -> Cell:
    return Cell(f"{p:.2g}" if p >= 1e-4 else "< 0.0001", p, bold=p < 0.05)


def name_cell(entry: Entry) -> Cell:
    return Cell(entry.name, key=entry.label)


def interval_table(name: str, scores: Table, board: Board) -> Table:
    """For print, where an interval does not fit beside its mean."""
    end = 1 + len(board.metrics)
    rows = [
        [replace(row[0], sign=""), *(Cell(c.interval_text or "-", c.value) for c in row[1:end])]
        for row in scores.rows
    ]
    caption = f"95 % intervals from {RESAMPLES} resamples of the images of {board.description}."
    return Table(name, caption, scores.columns[:end], rows)


def gap_tables(name: str, statistics: Statistics) -> list[Table]:
    """Each row against the next on the sorting metric, and then all tests."""
    board, gaps = statistics.board, statistics.gaps
    if not gaps:
        return []
    method = (
        f"Paired t-tests over {len(board.images)} images; p is corrected by Holm's method for all "
        f"{len(gaps)} comparisons of these rows, and is bold below 0.05. "
        "The intervals are not corrected."
    )
    columns = [Column(text) for text in ("Metric", "Model", "Against", "Difference", "p")]
    names = {entry.label: name_cell(entry) for entry in board.entries}

    def table(suffix: str, subject: str, tests: Sequence[Gap]) -> Table:
        rows = [
            [
                *(Cell(board.metrics[gap.metric]["label"]), names[gap.first], names[gap.second]),
                *(estimate_cell(gap.difference), p_cell(gap.p_holm)),
            ]
            for gap in tests
        ]
        caption, origin = f"{subject}, on {board.description}.", f"measured: {board.title}"
        return Table(f"{name}-{suffix}", caption, columns, rows, origin=origin, legend=[method])

    if statistics.against:
        return [table("pairs", f"{names[statistics.against].text} against each other row", gaps)]
    neighbours = set(itertools.pairwise(names))
    key = next(m for m in ("nss", "cc", gaps[0].metric) if any(g.metric == m for g in gaps))
    steps = [gap for gap in gaps if gap.metric == key and (gap.first, gap.second) in neighbours]
    return [
        table("steps", "Each row against the next", steps),
        replace(table("pairs", "Every pair on every metric", gaps), folded=True),
    ]


def category_table(name: str, board: Board) -> Table:
    categories = board.categories
    rows = []
    for category in dict.fromkeys(categories.tolist()):
        for entry in board.entries:
            means = (
                float(entry.scores[m][categories == category].mean()) if m in entry.scores else None
                for m in board.metrics
            )
            cells = (Cell(number_text(mean), mean) for mean in means)
            rows.append([Cell(category or "(none)"), name_cell(entry), *cells])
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
