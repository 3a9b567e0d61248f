"""The wanted columns of a table, from text, a workbook, JSON or .asc, as people save them."""

import codecs
import csv
import itertools
import json
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import TextIO

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import parse_shallow
from saliency_bench.datasets.own_data.cells import Cells, Rows, cell_text
from saliency_bench.datasets.own_data.headings import Header, heading
from saliency_bench.datasets.own_data.scanpath_json import scanpath_rows

MAX_TABLE_BYTES = 2 * 10**9
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods", ".json", ".asc")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEADER_WITHIN_LINES = 200
_ROWS_IN_A_CHUNK = 2000
_NEEDED = ("image", "subject", "x", "y", "relative_x", "relative_y")
"""A row that ends before one of these columns is cut short."""

Recogniser = Callable[[Sequence[str]], Header | None]


@dataclass
class Sheet:
    path: Path
    header: Header
    titles: list[list[str]]
    """The rows above the header."""
    delimiter: str = ","
    cells: dict[str, Cells] = field(default_factory=dict)
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    starts: list[int] = field(default_factory=list)
    """The rows at which another file, or another scanpath, was joined on."""

    def about(self, key: str) -> str | None:
        """The value of a title such as `Subject: P1`."""
        pairs = (" ".join(row).partition(":") for row in self.titles)
        return next((value.strip() for name, _, value in pairs if heading(name) == key), None)


def read_sheet(
    path: Path, recognise: Recogniser, asc_rows: Callable[[TextIO], Rows] | None = None
) -> Sheet | None:
    """Return None if no row near the top is a header. `asc_rows` reads an .asc file."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise BenchError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 10**9} GB.")
    with path.open("rb") as file:
        start = file.read(4)
    try:
        if start in _WORKBOOK_STARTS:  # Data Viewer calls its text files .xls too.
            return _from_workbook(path, recognise)
        with open_text(path) as text:
            if path.suffix.lower() == ".json":
                content = parse_shallow(json.loads, text.read().lstrip("\ufeff"))
                return _collect(path, scanpath_rows(content), recognise)
            if path.suffix.lower() == ".asc" and asc_rows:
                return _collect(path, asc_rows(text), recognise)
            return _from_text(path, text, recognise)
    except (BenchError, UnicodeError, json.JSONDecodeError) as error:
        raise BenchError(f"{path}: {error}.") from None


def open_text(path: Path) -> TextIO:
    """Open a text file in the encoding that it was saved in."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:  # Only the lines that can tell, since an export may be huge.
        start = file.peek(4)[:4]
        marked = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        telling = (
            [start]
            if marked
            else itertools.islice(itertools.filterfalse(bytes.isascii, file), 2000)
        )
        matches = from_bytes(b"".join(telling), threshold=9, cp_isolation=_ENCODINGS)
    # Text that is valid UTF-8 is that, even if a lone "μ" would look more usual in Windows-1252.
    found = next((one for one in matches if one.encoding == "utf_8"), matches.best())
    if found is None:
        raise BenchError("it is not in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8")
    return path.open(encoding=found.encoding)


def _from_text(path: Path, text: Iterator[str], recognise: Recogniser) -> Sheet | None:
    titles: list[list[str]] = []
    for number, line in zip(range(1, _HEADER_WITHIN_LINES + 1), text, strict=False):
        for delimiter in ",;\t|":
            split = csv.reader(
                [line[:100_000].lstrip("\ufeff")], delimiter=delimiter, skipinitialspace=True
            )
            if header := recognise(next(split, [])):
                sheet = Sheet(path, header, titles, delimiter)
                return _fill(sheet, _text_rows(text, delimiter, number), recognise)
        if header := _spaced_header(line, recognise):
            return _fill(Sheet(path, header, titles, " "), _text_rows(text, " ", number), recognise)
        titles.append([line.strip(",;\t| \n\ufeff").replace(":,", ":").replace(":;", ":")])
    return None


def _spaced_header(line: str, recognise: Recogniser) -> Header | None:
    """As R's write.table saves it. A title may hold the words x and y too, but few other roles."""
    cells = next(csv.reader([line[:100_000].strip("\ufeff \n")], delimiter=" "), [])
    with suppress(BenchError):
        header = recognise([cell for cell in cells if cell])
        if header and len(header.positions) >= min(3, len(header.cells)):
            return header
    return None


def _text_rows(text: Iterable[str], delimiter: str, before: int) -> Rows:
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield before + reader.line_num, row
    except csv.Error as error:
        raise BenchError(f"line {before + reader.line_num}: {error}") from None


def _from_workbook(path: Path, recognise: Recogniser) -> Sheet | None:
    from python_calamine import CalamineError, CalamineWorkbook

    found = {}
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for name in book.sheet_names:
                page = book.get_sheet_by_name(name, load_merged_cells=False)
                rows = (
                    [cell_text(value) for value in row]
                    for row in (page.iter_rows() if page.height else ())
                )
                if sheet := _collect(path, enumerate(rows, 1), recognise):
                    found[name] = sheet
    except CalamineError as error:
        raise BenchError(f"it is truncated or not a workbook ({error})") from None
    if len(found) > 1:
        raise BenchError(
            f"the sheets {' and '.join(found)} each hold such a table; keep one in a file"
        )
    return next(iter(found.values()), None)


def _collect(path: Path, rows: Rows, recognise: Recogniser) -> Sheet | None:
    titles: list[list[str]] = []
    for _, row in itertools.islice(rows, _HEADER_WITHIN_LINES):
        if header := recognise(row):
            return _fill(Sheet(path, header, titles), rows, recognise)
        titles.append(row)
    return None


def _fill(sheet: Sheet, rows: Rows, recognise: Recogniser) -> Sheet:
    sheet.cells = {role: Cells() for role in sheet.header.positions}
    header, start = sheet.header, sheet.header.format.rows_start_with
    # Exports that were joined end to end repeat their header, and their titles above it.
    landmark = header.cells[max(header.positions.values())]
    titles = sum(map(any, sheet.titles))
    odd: list[tuple[int, list[str]]] = []
    chunk: list[Sequence[str]] = []
    width, needed, wanted = _layout(sheet, header)
    for line, row in rows:
        if landmark in row and (again := header if row == header.cells else recognise(row)):
            if again.positions.keys() != header.positions.keys() or len(odd) > titles:
                raise BenchError(f"line {line}: this header has other columns than the first")
            if again is not header:
                width, needed, wanted = _layout(sheet, again)
            header, odd = again, []
            sheet.starts.append(len(sheet.lines))
        elif not "".join(row).strip() or row[0].startswith("# ") or not row[0].startswith(start):
            continue
        elif len(row) < needed or "".join(row[width:]).strip() or (titles and not any(row[1:])):
            odd.append((line, row))
            if len(odd) > titles:
                break
        elif odd:
            break
        else:
            sheet.lines.append(line)
            chunk.append(wanted(row if len(row) >= width else row + [""] * (width - len(row))))
            if len(chunk) == _ROWS_IN_A_CHUNK:
                _store(sheet, chunk)
    if odd and not sheet.lines and len(odd[0][1]) == width + 1:
        raise BenchError(
            f"line {odd[0][0]}: it has {width + 1} fields, and the header has {width}. If R wrote "
            "it, save it with row.names = FALSE. Or does it use commas in numbers too"
        )
    if odd:
        raise BenchError(
            f"line {odd[0][0]}: it has {len(odd[0][1])} fields, and the header has {width}. Is the "
            "file cut short, or does it use commas both as separators and in numbers"
        )
    _store(sheet, chunk)
    return sheet


def _store(sheet: Sheet, chunk: list[Sequence[str]]) -> None:
    for cells, column in zip(sheet.cells.values(), zip(*chunk, strict=True), strict=False):
        cells.extend(column)
    chunk.clear()


def _layout(sheet: Sheet, header: Header) -> tuple[int, int, Callable[[list[str]], Sequence[str]]]:
    """The header's width, how many cells a row must have, and what picks the wanted ones."""
    width = max(position for position, cell in enumerate(header.cells) if cell.strip()) + 1
    needed = max((header.positions[r] + 1 for r in _NEEDED if r in header.positions), default=0)
    return width, needed, itemgetter(*(header.positions[role] for role in sheet.cells))
