"""Numbers as trackers and spreadsheets write them."""

import re
from collections.abc import Sequence

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError

EMPTY = {"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_UNMISTAKABLE = re.compile(r"-?(\d+([.,]\d\d?|[.,]\d{4,})?|\d\d+[.,]\d+)")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][.,]\d{3}")


class NumberReader:
    """Reads decimal points and commas; `1,024` follows the file's other numbers or is refused."""

    def __init__(self, columns: Sequence[Sequence[str]], delimiter: str) -> None:
        joined = "\n".join("\n".join(set(cells)) for cells in columns)
        self._ordinary = "," not in joined and delimiter == ","
        telling = r"(?m)^(?!\s*[+-]?[1-9][.,]\d{{3}}\s*$).*\d[{}]\d+\s*$"
        marks = {
            mark for mark in ".," if mark in joined and re.search(telling.format(mark), joined)
        }
        self._decimal_marks = {"."} if self._ordinary else marks

    def column(
        self, cells: Sequence[str], role: str, lines: Sequence[int], problems: list[str]
    ) -> Array:
        if self._decimal_marks == {"."}:
            try:
                return np.array(cells, dtype=np.float64)
            except ValueError:
                pass  # Some cell is empty or odd: look at each.
        values, faults = {}, {}
        for cell in set(cells):
            try:
                values[cell] = self._number(cell)
            except BenchError as error:
                values[cell], faults[cell] = np.nan, f"{role} = '{cell}' {error}"
        if faults:
            problems += [
                f"line {n}: {faults[c]}" for n, c in zip(lines, cells, strict=True) if c in faults
            ]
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
