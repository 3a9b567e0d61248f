"""The tables that go into a paper: one dataset's scores, or several datasets' side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from saliency_bench.core.errors import BenchError
from saliency_bench.report.board import PAPER_ORDER, Board
from saliency_bench.report.comparisons import planned_comparisons
from saliency_bench.report.entry import Entry
from saliency_bench.report.names import PROTOCOLS
from saliency_bench.report.statistics import mean_of
from saliency_bench.report.tables.supplement import MODEL, mean_cell, metric_column, name_cell
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results.notes import DENSITY_NOTE
from saliency_bench.results.text import number_text

_MOST_COLUMNS = 12
_PREFERRED = ("nss", "cc", "sauc", "kl", "sim", "auc_judd", "auc", "ig", "emd", "auc_borji")
_RANKS = "The best model is in bold and the second is underlined."
_DERIVED, _DIFFERS = "†", "*"
_INFLATED = "so its scores are inflated"


def scores_table(name: str, board: Board, *, cost: bool = False) -> Table:
    cells = _cells(board)
    rows = [[_name(e), *(cells[m, e.label] for m in board.metrics)] for e in board.entries]
    columns = [MODEL, *map(metric_column, board.metrics.values())]
    # The legend says these two already.
    notes = [n for n in board.notes(routine=False) if not n.endswith((DENSITY_NOTE, _INFLATED))]
    table = Table(
        name,
        f"Scores on {board.description}. {_RANKS}",
        columns,
        rows,
        [*notes, *_repeated_runs(board)],
        origin=f"measured: {board.title}",
        legend=list(_legend([board])),
    )
    table = _with_costs(table, [board], board.entries) if cost else table
    if not any(entry.runs for entry in board.entries):
        return table
    counts = [Cell("", len(entry.each_run)) for entry in board.entries]
    return replace(
        table,
        columns=[*table.columns, Column("runs", csv_only=True)],
        rows=[[*row, count] for row, count in zip(table.rows, counts, strict=True)],
    )


def datasets_table(
    name: str, boards: Sequence[Board], order: Sequence[str], *, all_metrics: bool, cost: bool
) -> Table:
    """The boards must share a protocol and a choice of fixations. Rows are joined by label."""
    entries = {e.label: e for board in boards for e in board.entries}
    entries = {label: entries[label] for label in (*order, *entries) if label in entries}
    columns, cells = [MODEL], []
    most = _MOST_COLUMNS // (2 if any(entry.runs for entry in entries.values()) else 1)
    for board in boards:
        metrics, own = list(board.metrics), _cells(board)
        if not all_metrics:  # As many as fit a page.
            ranked = [m for m in (*_PREFERRED, *metrics) if m in metrics]
            kept = list(dict.fromkeys(ranked))[: max(1, most // len(boards))]
            metrics = [m for m in dict.fromkeys([*PAPER_ORDER, *metrics]) if m in kept]
        for metric in metrics:
            column = metric_column(board.metrics[metric])
            columns.append(replace(column, group=board.heading, name=f"{board.heading}: {metric}"))
            cells.append({entry.label: own[metric, entry.label] for entry in board.entries})
    record = boards[0].first.record
    *others, last = (board.images_text for board in boards)
    parts = [f"{', '.join(others)} and {last}", record["dataset"].get("choice")]
    subject = ", ".join(filter(None, parts))
    protocol = PROTOCOLS.get(record["protocol"]["name"], record["protocol"]["name"])
    table = Table(
        name,
        f"Scores on {subject}, under the {protocol} protocol. {_RANKS}",
        columns,
        [[_name(e), *(one.get(label, Cell("-")) for one in cells)] for label, e in entries.items()],
        origin=f"measured: {'; '.join(board.title for board in boards)}",
        legend=[*_legend(boards), *_unlike_models(boards)],
    )
    return _with_costs(table, boards, list(entries.values())) if cost else table


def _name(entry: Entry) -> Cell:
    return replace(name_cell(entry), sign=_DERIVED if entry.is_density else "")


def _cells(board: Board) -> dict[tuple[str, str], Cell]:
    """By metric and label. Rows that tie in the printed digits share a rank."""
    differing = {(c.metric, c.second.label) for c in planned_comparisons(board) if c.differs}
    cells = {}
    for metric, facts in board.metrics.items():
        means = {entry.label: mean_of(entry, metric) for entry in board.entries}
        competing = {
            e.label: m.value for e in board.entries if e.competes and (m := means[e.label])
        }
        best_first = sorted(competing.values(), reverse=facts["higher_is_better"])
        ranks = list(dict.fromkeys(map(number_text, best_first)))
        for label, mean in means.items():
            cell = mean_cell(mean)
            rank = ranks.index(cell.text) if label in competing else None
            sign = _DIFFERS if (metric, label) in differing else ""
            cells[metric, label] = replace(cell, bold=rank == 0, underlined=rank == 1, sign=sign)
    return cells


def _legend(boards: Sequence[Board]) -> Iterator[str]:
    entries = [entry for board in boards for entry in board.entries]
    if counts := dict.fromkeys(f"{e.name}: {len(e.runs)} runs" for e in entries if e.runs):
        yield f"± The standard deviation between runs ({'; '.join(counts)})."
    if any(entry.is_density for entry in entries):
        yield f"{_DERIVED} A density: each metric is scored on the map that is derived for it."
    if tested := [(board, own) for board in boards if (own := planned_comparisons(board))]:
        tests = [test for _, own in tested for test in own]
        methods = "; ".join(dict.fromkeys(test.method for test in tests))
        sizes = " and ".join(f"{len(own)} on {board.heading}" for board, own in tested)
        yield (
            f"{_DIFFERS} Differs from {tests[0].first.name}: p < 0.05 by {methods}, after Holm's "
            f"correction over the tests of a dataset ({sizes})."
        )
    if any("overlap" in entry.record["marks"] for entry in entries):
        yield f"[overlap] Trained on images of this table, {_INFLATED}. It is not ranked."


def _repeated_runs(board: Board) -> Iterator[str]:
    for entry in (entry for entry in board.entries if entry.runs and entry.scores):
        if len(np.unique(entry.table(next(iter(entry.scores))), axis=0)) < len(entry.runs):
            yield f"{entry.name}: some of its runs have identical scores; was one given twice?"


def _unlike_models(boards: Sequence[Board]) -> Iterator[str]:
    seen: dict[str, set[str]] = {}
    for entry in (entry for board in boards for entry in board.entries):
        keys = "parameters", "weight_hashes", "code_hash"
        facts = sorted(repr([run.record.get(key) for key in keys]) for run in entry.each_run)
        seen.setdefault(entry.name, set()).add(repr([*facts, entry.is_density]))
    for name in (name for name, variants in seen.items() if len(variants) > 1):
        yield f"{name} has other settings or weights on some datasets than on others."


def _with_costs(table: Table, boards: Sequence[Board], entries: Sequence[Entry]) -> Table:
    """Times are of one dataset's images, which every row must have been measured on."""
    models = [entry.label for entry in entries if entry.record["kind"] == "model"]
    for board in boards:
        costs = {e.label: cost for e in board.entries if (cost := e.record.get("cost"))}
        if costs and costs.keys() >= set(models):
            break
    else:
        raise BenchError("--cost needs every model's cost on one dataset: use bench run --cost.")
    if len(ways := {cost["measured_on"] for cost in costs.values()}) > 1:
        raise BenchError(
            f"Times from {' and from '.join(sorted(ways))} cannot share a column. Run all models "
            "with --cost on one machine and --device."
        )
    return replace(
        table,
        columns=[
            *table.columns,
            Column("Param. (M)", "Cost", "million_parameters"),
            Column("Time (ms)", "Cost", "milliseconds_per_image"),
        ],
        rows=[
            [*row, *_cost_cells(costs.get(entry.label, {}))]
            for row, entry in zip(table.rows, entries, strict=True)
        ],
        legend=[*table.legend, f"Time: for one image of {board.heading}, on {ways.pop()}."],
    )


def _cost_cells(cost: Mapping[str, float | None]) -> Iterator[Cell]:
    for key, unit in (("parameters", 1e6), ("seconds", 1e-3)):
        if (value := cost.get(key)) is None:
            yield Cell("-")
        else:
            digits = 0 if value >= 100 * unit else 1 if value >= unit else 3
            yield Cell(f"{value / unit:.{digits}f}", value / unit)
