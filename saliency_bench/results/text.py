"""Plain-text tables, and CSV in which names stay text."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

# Spreadsheets run a cell that starts with one of these. The quote is here to be reversible.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def aligned(rows: Sequence[Sequence[str]], *, text_columns: int = 1) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell.rjust(width) if column >= text_columns else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )
    return "\n".join(line.rstrip() for line in lines)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Floats at full precision; None as an empty cell."""
    lines: list[str] = []
    # The writer quotes only those line breaks that its own terminator holds.
    csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n").writerows(
        ["'" + c if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in row]
        for row in rows
    )
    return "".join(line[:-2] + "\n" for line in lines)


def csv_name(cell: str) -> str:
    """Undo the quote that `csv_text` puts before a name."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def marks_text(marks: Sequence[str]) -> str:
    """What follows a row's name."""
    return "".join(f" [{mark}]" for mark in marks)


def heading(metric: Mapping[str, Any]) -> str:
    return f"{metric['label']} {'↑' if metric['higher_is_better'] else '↓'}"


def number_text(value: float | None) -> str:
    return "-" if value is None else f"{value:z.3f}"


def p_text(p: float | None) -> str:
    """A p just below 0.05 is not rounded up to it.

    >>> p_text(0.0312), p_text(0.04999), p_text(1e-9)
    ('0.031', '0.049', '< 0.0001')
    """
    if p is None:
        return "-"
    return "< 0.0001" if p < 1e-4 else f"{min(p, 0.049) if p < 0.05 else p:.2g}"
