"""The text of one column, kept compact so that a million rows fit in memory."""

from collections.abc import Iterator, Sequence

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError

SEPARATOR = "\x1f"
Rows = Iterator[tuple[int, list[str]]]
"""The rows of a table, each with its line in the file."""


class Cells:
    """Many cells are joined into one string, since each string costs 50 bytes."""

    def __init__(self) -> None:
        self.chunks: list[str] = []

    def extend(self, cells: Sequence[str]) -> None:
        self.chunks.append(SEPARATOR.join(cells))
        if self.chunks[-1].count(SEPARATOR) >= len(cells):
            raise BenchError("it holds control characters, so it is damaged or not a table")

    def __iter__(self) -> Iterator[str]:
        for chunk in self.chunks:
            yield from chunk.split(SEPARATOR)

    def coded(self) -> tuple[list[str], Array]:
        """The distinct values in order of appearance, and which of them each cell holds."""
        numbers: dict[str, int] = {}
        parts = [np.empty(0, np.int32)]
        for chunk in self.chunks:
            cells = chunk.split(SEPARATOR)
            for value in dict.fromkeys(cells):
                numbers.setdefault(value, len(numbers))
            parts.append(np.fromiter(map(numbers.__getitem__, cells), np.int32, len(cells)))
        return list(numbers), np.concatenate(parts)


def cell_text(value: object) -> str:
    """A value of a workbook or of JSON, as a text file would hold it."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
