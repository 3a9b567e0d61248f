"""The tables that go into a paper: one dataset's scores, or several datasets' side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from saliency_bench.core.errors import BenchError
from saliency_bench.report.board import PAPER_ORDER, Entry
from saliency_bench.report.names import PROTOCOLS
from saliency_bench.report.statistics import Statistics
from saliency_bench.report.tables.supplement import MODEL, estimate_cell, metric_column, name_cell
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results.result import number_text

_MOST_COLUMNS = 12
_PREFERRED = ("nss", "cc", "sauc", "kl", "sim", "auc_judd", "auc", "ig", "emd", "auc_borji")
_RANKS = "The best model is in bold and the second is underlined."
_DERIVED, _DIFFERS = "†", "*"


def scores_table(name: str, statistics: Statistics, *, cost: bool = False) -> Table:
    board = statistics.board
    cells = [_cells(statistics, metric) for metric in board.metrics]
    rows = [[_name(entry), *(one[entry.label] for one in cells)] for entry in board.entries]
    table = Table(
        name,
        f"Scores on {board.description}. {_RANKS}",
        [MODEL, *map(metric_column, board.metrics.values())],
        rows,
        board.notes,
        origin=f"measured: {board.title}",
        legend=list(_legend([statistics])),
    )
    return _with_costs(table, [statistics], board.entries) if cost else table


def datasets_table(
    name: str, each: Sequence[Statistics], order: Sequence[str], *, all_metrics: bool, cost: bool
) -> Table:
    """Of boards that share a protocol and a choice of fixations. Rows are joined by label."""
    boards = [statistics.board for statistics in each]
    entries = {e.label: e for board in boards for e in board.entries}
    entries = {label: entries[label] for label in (*order, *entries) if label in entries}
    columns, cells = [MODEL], []
    for statistics, board in zip(each, boards, strict=True):
        metrics = list(board.metrics)
        if not all_metrics:  # As many as fit a page.
            ranked = [m for m in (*_PREFERRED, *metrics) if m in metrics]
            kept = list(dict.fromkeys(ranked))[: max(1, _MOST_COLUMNS // len(boards))]
            metrics = [m for m in dict.fromkeys([*PAPER_ORDER, *metrics]) if m in kept]
        for metric in metrics:
            column = metric_column(board.metrics[metric])
            columns.append(replace(column, group=board.heading, name=f"{board.heading}: {metric}"))
            cells.append(_cells(statistics, metric))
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
        legend=[*_legend(each), *_unlike_models(each)],
    )
    return _with_costs(table, each, list(entries.values())) if cost else table


def _name(entry: Entry) -> Cell:
    return replace(name_cell(entry), sign=_DERIVED if entry.is_density else "")


def _cells(statistics: Statistics, metric: str) -> dict[str, Cell]:
    """By label. Rows that tie in the printed digits share a rank."""
    board = statistics.board
    estimates = {entry.label: statistics.estimate(entry.label, metric) for entry in board.entries}
    competing = {
        e.label: one.mean for e in board.entries if e.competes and (one := estimates[e.label])
    }
    means = sorted(competing.values(), reverse=board.metrics[metric]["higher_is_better"])
    ranks = list(dict.fromkeys(map(number_text, means)))
    tests = statistics.gaps if statistics.against else ()
    differing = {gap.second for gap in tests if gap.metric == metric and gap.p_holm < 0.05}
    cells = {}
    for label, estimate in estimates.items():
        cell = estimate_cell(estimate)
        rank = ranks.index(cell.text) if label in competing else None
        sign = _DIFFERS if label in differing else ""
        cells[label] = replace(cell, bold=rank == 0, underlined=rank == 1, sign=sign)
    return cells


def _legend(each: Sequence[Statistics]) -> Iterator[str]:
    entries = [entry for statistics in each for entry in statistics.board.entries]
    if any(entry.is_density for entry in entries):
        yield f"{_DERIVED} A density: each metric is scored on the map that is derived for it."
    if tested := [statistics for statistics in each if statistics.against and statistics.gaps]:
        name = next(e.name for e in tested[0].board.entries if e.label == tested[0].against)
        counts = " and ".join(f"{len(s.gaps)} on {s.board.heading}" for s in tested)
        yield (
            f"{_DIFFERS} Differs from {name}: p < 0.05 in a paired t-test over the images, with "
            f"Holm's correction over the tests of a dataset ({counts})."
        )
    if any("overlap" in entry.record["marks"] for entry in entries):
        yield "[overlap] Trained on these images, and not ranked."


def _unlike_models(each: Sequence[Statistics]) -> Iterator[str]:
    seen: dict[str, set[str]] = {}
    for entry in (entry for statistics in each for entry in statistics.board.entries):
        facts = [entry.record.get(key) for key in ("parameters", "weight_hashes", "code_hash")]
        seen.setdefault(entry.name, set()).add(repr([*facts, entry.is_density]))
    for name in (name for name, variants in seen.items() if len(variants) > 1):
        yield f"{name} has other settings or weights on some datasets than on others."


def _with_costs(table: Table, each: Sequence[Statistics], entries: Sequence[Entry]) -> Table:
    """Times are of one dataset's images, which every row must have been measured on."""
    models = [entry.label for entry in entries if entry.record["kind"] == "model"]
    for board in (statistics.board for statistics in each):
        costs = {entry.label: entry.cost for entry in board.entries if entry.cost}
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
