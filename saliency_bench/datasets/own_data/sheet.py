"""The wanted columns of a table, from text, a workbook or JSON, as people really save them."""

import codecs
import csv
import itertools
import json
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import parse_shallow
from saliency_bench.datasets.own_data.headings import OPTIONAL_ROLES, Header, heading

MAX_TABLE_BYTES = 2 * 10**9
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods", ".json")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_HEADER_WITHIN_LINES = 200
_JSON_NAMES = {"name": "image", "t": "duration"}

Recogniser = Callable[[Sequence[str]], Header | None]
_Rows = Iterator[tuple[int, list[str]]]


@dataclass
class Sheet:
    path: Path
    header: Header
    titles: list[list[str]]
    """The rows above the header."""
    delimiter: str = ","
    cells: dict[str, list[str]] = field(default_factory=dict)
    lines: "array[int]" = field(default_factory=lambda: array("q"))
    starts: list[int] = field(default_factory=list)
    """The rows at which another file, or another scanpath, was joined on."""

    def about(self, key: str) -> str | None:
        """The value of a title such as `Subject: P1`."""
        pairs = (" ".join(row).partition(":") for row in self.titles)
        return next((value.strip() for name, _, value in pairs if heading(name) == key), None)


def read_sheet(path: Path, recognise: Recogniser) -> Sheet | None:
    """None if no row near the top is a header."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise BenchError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 10**9} GB.")
    with path.open("rb") as file:
        start = file.read(4)
    try:
        if start in _WORKBOOK_STARTS:  # Data Viewer calls its text files .xls too.
            return _from_workbook(path, recognise)
        with path.open(encoding=_encoding(path, start)) as text:
            if path.suffix.lower() == ".json":
                return _collect(
                    path,
                    _scanpath_rows(parse_shallow(json.loads, text.read().lstrip("\ufeff"))),
                    recognise,
                )
            return _from_text(path, text, recognise)
    except (BenchError, UnicodeError, json.JSONDecodeError) as error:
        raise BenchError(f"{path}: {error}.") from None


def _encoding(path: Path, start: bytes) -> str:
    from charset_normalizer import from_bytes

    with path.open("rb") as file:  # Only the lines that can tell, since an export may be huge.
        marked = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        telling = (
            [start] if marked else itertools.islice((x for x in file if not x.isascii()), 2000)
        )
        found = from_bytes(b"".join(telling), threshold=9, cp_isolation=_ENCODINGS).best()
    if found is None:
        raise BenchError("it is not in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8")
    return found.encoding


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
        titles.append([line.strip(",;\t| \n\ufeff").replace(":,", ":").replace(":;", ":")])
    return None


def _text_rows(text: Iterable[str], delimiter: str, before: int) -> _Rows:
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
                    [_text(value) for value in row]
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


def _scanpath_rows(records: Any) -> _Rows:
    """A header before each scanpath, whose lists become rows. A line is a record's number."""
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise BenchError(
            'it must be a list of scanpaths, as in [{"name": ..., "X": [...], "Y": [...]}]'
        )
    keys = list(dict.fromkeys(key for record in records for key in record))
    taken = {key.lower() for key in keys}
    header = [
        k if _JSON_NAMES.get(k.lower(), k.lower()) in taken else _JSON_NAMES[k.lower()]
        for k in keys
    ]
    yield 0, header
    for number, record in enumerate(records, 1):
        axes = {
            len(v) for k, v in record.items() if k.lower() in ("x", "y") and isinstance(v, list)
        }
        if len(axes) > 1:
            raise BenchError(f"record {number}: X and Y differ in length")
        if axes:
            yield number, header
        values = [record.get(key) for key in keys]
        for place in range(max(axes, default=1)):
            row = (
                (v[place] if place < len(v) else None) if isinstance(v, list) else v for v in values
            )
            yield number, [_text(value) for value in row]


def _text(value: object) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return "" if value is None else str(int(value) if whole else value)  # type: ignore[call-overload]


def _collect(path: Path, rows: _Rows, recognise: Recogniser) -> Sheet | None:
    titles: list[list[str]] = []
    for _, row in itertools.islice(rows, _HEADER_WITHIN_LINES):
        if header := recognise(row):
            return _fill(Sheet(path, header, titles), rows, recognise)
        titles.append(row)
    return None


def _fill(sheet: Sheet, rows: _Rows, recognise: Recogniser) -> Sheet:
    sheet.cells = {role: [] for role in sheet.header.places}
    header, start = sheet.header, sheet.header.format.rows_start_with
    # Exports that were joined end to end repeat their header, and their titles above it.
    landmark, titles = header.cells[max(header.places.values())], sum(map(any, sheet.titles))
    odd: list[tuple[int, list[str]]] = []
    width, needed, columns = _layout(sheet, header)
    for line, row in rows:
        if landmark in row and (again := header if row == header.cells else recognise(row)):
            if again.places.keys() != header.places.keys() or len(odd) > titles:
                raise BenchError(f"line {line}: this header has other columns than the first")
            header, odd = again, []
            width, needed, columns = _layout(sheet, header)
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
            row += [""] * (width - len(row))
            for append, place in columns:
                append(sys.intern(row[place]))  # Names repeat, and so do most coordinates.
    if odd:
        raise BenchError(
            f"line {odd[0][0]}: it has {len(odd[0][1])} fields, and the header has {width}. Is the "
            "file cut short, or does it use commas both as separators and in numbers"
        )
    return sheet


def _layout(
    sheet: Sheet, header: Header
) -> tuple[int, int, list[tuple[Callable[[str], None], int]]]:
    """The header's width, how many cells a row must have, and where each column's cells go."""
    width = max(place for place, cell in enumerate(header.cells) if cell.strip()) + 1
    needed = max(place for role, place in header.places.items() if role not in OPTIONAL_ROLES) + 1
    return (
        width,
        needed,
        [(sheet.cells[role].append, place) for role, place in header.places.items()],
    )
