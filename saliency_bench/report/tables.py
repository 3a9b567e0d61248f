"""The tables of a board, and those that others have published."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from saliency_bench.report.board import Board
from saliency_bench.report.statistics import RESAMPLES, Estimate, Gap, Statistics
from saliency_bench.report.typesetting import Cell, Column, Table
from saliency_bench.results.result import heading, number_text

_GROUPS = {
    **dict.fromkeys(("auc_judd", "auc_borji", "auc", "sauc"), "AUC-based"),
    **dict.fromkeys(("sim", "emd", "cc", "kl", "nss"), "Similarity-based"),
    "ig": "Probabilistic",
}
_MODEL = Column("Model", name="model")


def estimate_cell(estimate: Estimate | None, *, bold: bool = False) -> Cell:
    if estimate is None:
        return Cell("-")
    low, high = estimate.low, estimate.high
    interval = None if low is None or high is None else (low, high)
    return Cell(number_text(estimate.mean), estimate.mean, bold, interval)


def p_cell(p: float) -> Cell:
    return Cell(f"{p:.2g}" if p >= 1e-4 else "< 0.0001", p, bold=p < 0.05)


def scores_table(name: str, board: Board, statistics: Statistics) -> Table:
    rows = [[Cell(entry.label)] for entry in board.entries]
    for metric, facts in board.metrics.items():
        estimates = [statistics.estimate(entry.label, metric) for entry in board.entries]
        competing = [
            e.mean
            for e, entry in zip(estimates, board.entries, strict=True)
            if e and entry.competes
        ]
        best = number_text((max if facts["higher_is_better"] else min)(competing, default=None))
        for row, entry, estimate in zip(rows, board.entries, estimates, strict=True):
            is_best = entry.competes and estimate is not None and number_text(estimate.mean) == best
            row.append(estimate_cell(estimate, bold=is_best))
    columns = [_MODEL, *map(_metric_column, board.metrics.values())]
    caption = f"Measured: {board.title}. The best model is in bold."
    return Table(name, caption, columns, rows, board.notes, origin=f"measured: {board.title}")


def interval_table(name: str, scores: Table) -> Table:
    """For print, where an interval does not fit beside its mean."""
    rows = [
        [row[0], *(Cell(c.interval_text or "-", c.value) for c in row[1:])] for row in scores.rows
    ]
    caption = f"95 % intervals from {RESAMPLES} resamples of the images; {scores.origin}."
    return Table(name, caption, scores.columns, rows)


def gap_tables(name: str, board: Board, gaps: Sequence[Gap]) -> list[Table]:
    """Each row against the next on the sorting metric, and then every pair on every metric."""
    if not gaps:
        return []
    method = (
        f"Paired t-tests over {len(board.images)} images; p is corrected by Holm's method for all "
        f"{len(gaps)} comparisons of these rows, and is bold below 0.05. "
        "The intervals are not corrected."
    )
    columns = [Column(text) for text in ("Metric", "Model", "Against", "Difference", "p")]

    def row(gap: Gap) -> list[Cell]:
        names = board.metrics[gap.metric]["label"], gap.first, gap.second
        return [*map(Cell, names), estimate_cell(gap.difference), p_cell(gap.p_holm)]

    labels = [entry.label for entry in board.entries]
    key = next(m for m in ("nss", "cc", gaps[0].metric) if any(g.metric == m for g in gaps))
    steps = [
        g for g in gaps if g.metric == key and labels.index(g.second) == labels.index(g.first) + 1
    ]
    origin = f"measured: {board.title}"
    return [
        Table(
            f"{name}-steps",
            f"Each row against the next: {board.title}.",
            columns,
            [*map(row, steps)],
            [method],
            origin,
        ),
        Table(
            f"{name}-pairs",
            "Every pair on every metric.",
            columns,
            [*map(row, gaps)],
            [method],
            origin,
            folded=True,
        ),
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
            rows.append([Cell(category or "(none)"), Cell(entry.label), *cells])
    columns = [
        Column("Category", name="category"),
        _MODEL,
        *map(_metric_column, board.metrics.values()),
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
            _MODEL,
            *(_metric_column(stored["metrics"][m] | {"name": m}) for m in table["metrics"]),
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


def _metric_column(metric: Mapping[str, Any]) -> Column:
    return Column(heading(metric), _GROUPS.get(metric["name"], "Other"), metric["name"])
