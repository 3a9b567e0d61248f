"""Numbers as trackers and spreadsheets write them."""

import re
from collections.abc import Sequence

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.datasets.own_data.cells import SEPARATOR, Cells

EMPTY = {"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_UNMISTAKABLE = re.compile(r"-?(\d+([.,]\d\d?|[.,]\d{4,})?|\d\d+[.,]\d+)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][.,]\d{3}")


class NumberReader:
    """Reads decimal points and commas; `1,024` follows the file's other numbers or is refused."""

    def __init__(self, columns: Sequence[Cells], delimiter: str) -> None:
        chunks = [chunk for cells in columns for chunk in cells.chunks]
        ordinary = delimiter == "," and not any("," in chunk for chunk in chunks)
        self._decimal_marks = {"."} if ordinary else {m for m in ".," if _is_decimal(m, chunks)}

    def column(self, cells: Cells, role: str, lines: Sequence[int], problems: list[str]) -> Array:
        """Empty cells become NaN. So do those that are no numbers, which `problems` then names."""
        parts, faults = [np.empty(0)], dict[str, str]()
        for chunk in cells.chunks:
            try:
                parts.append(self._simple_numbers(chunk))
            except ValueError:
                parts.append(self._any_numbers(chunk.split(SEPARATOR), faults))
        if faults:
            problems += [
                f"line {line}: {role} = '{cell}' {faults[cell]}"
                for line, cell in zip(lines, cells, strict=True)
                if cell in faults
            ]
        return np.nan_to_num(np.concatenate(parts), nan=np.nan, posinf=np.nan, neginf=np.nan)

    def _simple_numbers(self, chunk: str) -> Array:
        """The fast way. It raises a ValueError where a cell needs a closer look."""
        if self._decimal_marks == {","} and "." not in chunk:
            chunk = chunk.replace(",", ".")
        elif self._decimal_marks != {"."} and "." in chunk:
            raise ValueError
        cells = chunk.split(SEPARATOR)
        return np.array(["nan" if cell in EMPTY else cell for cell in cells], np.float64)

    def _any_numbers(self, cells: Sequence[str], faults: dict[str, str]) -> Array:
        values = {}
        for cell in set(cells):
            try:
                values[cell] = self._number(cell)
            except BenchError as error:
                values[cell], faults[cell] = np.nan, str(error)
        return np.fromiter(map(values.__getitem__, cells), np.float64, len(cells))

    def _number(self, cell: str) -> float:
        if _UNMISTAKABLE.fullmatch(cell):
            return float(cell.replace(",", "."))
        text = re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", cell.strip()).replace("\N{MINUS SIGN}", "-")
        if text.casefold() in EMPTY:
            return np.nan
        marks = re.findall("[.,]", text)
        if _MAYBE_THOUSANDS.fullmatch(text):
            if len(self._decimal_marks) != 1:
                raise BenchError("could have a decimal or a thousands separator; save it without")
            if marks[0] not in self._decimal_marks:
                text = text.replace(marks[0], "")
        elif len(set(marks)) == 2:
            text = text.replace(marks[0], "")
        text = text.replace(",", ".")
        if not _PLAIN_NUMBER.fullmatch(text):
            raise BenchError("is not a number")
        return float(text)


def _is_decimal(mark: str, chunks: Sequence[str]) -> bool:
    """Whether some number has that mark where it cannot separate thousands."""
    telling = re.compile(rf"(?m)^(?!\s*[+-]?[1-9][.,]\d{{3}}\s*$).*\d[{mark}]\d+\s*$")
    return any(mark in chunk and telling.search(chunk.replace(SEPARATOR, "\n")) for chunk in chunks)
