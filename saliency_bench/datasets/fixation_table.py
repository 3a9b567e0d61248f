"""`fixations.csv`, as eye trackers and spreadsheets export it."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.matching import same_text
from saliency_bench.imaging.read import IMAGE_SUFFIXES

MAX_TABLE_BYTES = 2 * 10**9
_REQUIRED = ("image", "x", "y")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEADER_WITHIN_LINES = 200
_EMPTY = {"", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][.,]\d{3}")


def read_fixation_table(
    path: Path, ids: Sequence[str], columns: Mapping[str, str]
) -> dict[str, Fixations]:
    """Each named image's fixations, in the file's order and coordinates."""
    lines, cells, delimiter = _read_columns(path, columns)
    problems: list[str] = []
    finder = _ImageFinder(ids)
    positions = {name: finder.find(name) for name in dict.fromkeys(cells["image"])}
    if None in positions.values():
        first_lines = dict(zip(reversed(cells["image"]), reversed(lines), strict=True))
        problems += [
            f"line {first_lines[name]}: {finder.why_not(name)}"
            for name, position in positions.items()
            if position is None
        ]
    numbers = _NumberReader(cells["x"] + cells["y"], delimiter)
    x, y = (numbers.column(cells[axis], axis, lines, problems) for axis in "xy")
    refuse(f"{path} cannot be used", problems)

    # With some ids blank, "the other observers" would be a guess.
    subjects = [name.strip() for name in cells.get("subject", [""])]
    known = _EMPTY.isdisjoint(name.casefold() for name in set(subjects))
    everything = Fixations(x, y, np.array(subjects) if known else None)
    images = np.array([positions[name] for name in cells["image"]])
    order = np.argsort(images, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(images[order])) + 1)
    return {ids[images[rows[0]]]: everything[rows] for rows in groups}


def _read_columns(
    path: Path, columns: Mapping[str, str]
) -> tuple[list[int], dict[str, list[str]], str]:
    from charset_normalizer import from_path

    if path.stat().st_size > MAX_TABLE_BYTES:
        raise BenchError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 10**9} GB.")
    decoded = from_path(path, threshold=9, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise BenchError(f"{path} is not in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8.")
    text = io.StringIO(str(decoded), newline=None)
    header_line, delimiter, header, places = _find_header(path, text, columns)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    lines: list[int] = []
    cells: dict[str, list[str]] = {role: [] for role in places}
    fill = [(cells[role].append, place) for role, place in places.items()]
    width, needed = len(header), max(places.values()) + 1
    try:
        for row in reader:
            if not "".join(row).strip() or row == header or _is_comment(row):
                continue
            if len(row) < needed or "".join(row[width:]).strip():
                raise csv.Error(
                    f"it has {len(row)} fields, and the header has {width}. Is the file cut "
                    "short, or does it use commas both as separators and in numbers?"
                )
            row += [""] * (width - len(row))
            lines.append(header_line + reader.line_num)
            for append, place in fill:
                append(sys.intern(row[place]))  # Names repeat, and so do most coordinates.
    except csv.Error as error:
        raise BenchError(f"{path}, line {header_line + reader.line_num}: {error}") from None
    if not lines:
        raise BenchError(f"{path} has a header but no fixations.")
    return lines, cells, delimiter


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("# ")


def _find_header(
    path: Path, text: Iterator[str], columns: Mapping[str, str]
) -> tuple[int, str, list[str], dict[str, int]]:
    wanted = {role: _heading(columns.get(role, role)) for role in (*_REQUIRED, "subject")}
    required = [role for role in wanted if role in _REQUIRED or role in columns]
    for number, line in zip(range(1, _HEADER_WITHIN_LINES + 1), text, strict=False):
        for delimiter in ",;\t|":
            header = next(
                csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            headings = [_heading(cell) for cell in header]
            if not all(wanted[role] in headings for role in required):
                continue
            doubled = [name for name in wanted.values() if headings.count(name) > 1]
            if doubled:
                raise BenchError(f"{path}, line {number}: two columns are called '{doubled[0]}'.")
            while not header[-1].strip():
                header.pop()
            places = {role: headings.index(n) for role, n in wanted.items() if n in headings}
            return number, delimiter, header, places
    raise BenchError(
        f"{path} has no header with the columns {', '.join(wanted[role] for role in required)}. "
        'If yours have other names, list them under [columns] in dataset.toml, as in x = "FIX_X".'
    )


def _heading(cell: str) -> str:
    return re.sub(r"^#\s*|\s*[(\[](px|pixels?)[)\]]$", "", same_text(cell).strip().casefold())


class _ImageFinder:
    """Takes a name with or without its extension and folders, or as a spreadsheet mangled it."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._exact = {same_text(id): position for position, id in enumerate(ids)}
        self._categories = {id.rpartition("/")[0].casefold() for id in self._exact} - {""}
        loose = [
            (alias, position)
            for id, position in self._exact.items()
            for alias in {self._loose(id), self._loose(id.rpartition("/")[2])}
        ]
        self._uses = Counter(alias for alias, _ in loose)
        self._unique = {alias: position for alias, position in loose if self._uses[alias] == 1}

    def find(self, name: str) -> int | None:
        for spelling in self._spellings(name):
            position = self._exact.get(spelling, self._unique.get(self._loose(spelling)))
            if position is not None:
                return position
        return None

    def why_not(self, name: str) -> str:
        if any(self._uses[self._loose(spelling)] > 1 for spelling in self._spellings(name)):
            return f"'{name}' fits several images; give its category folder too"
        return f"unknown image '{name}'" if name.strip() else "the image's name is empty"

    def _spellings(self, name: str) -> Iterator[str]:
        path = PurePosixPath(same_text(name).strip().replace("\\", "/"))
        parts = (path.with_suffix("") if path.suffix.lower() in IMAGE_SUFFIXES else path).parts
        for start in range(len(parts)):
            yield "/".join(parts[start:])
            if "/".join(parts[start:-1]).casefold() in self._categories:
                break  # The same name in another category is another image.
        yield str(path)

    @staticmethod
    def _loose(name: str) -> str:
        number = re.fullmatch(r"0*(\d+)([.,]0+)?", name)
        return number[1] if number else name.casefold()


class _NumberReader:
    """Reads decimal points and commas; `1,024` follows the file's other numbers or is refused."""

    def __init__(self, cells: list[str], delimiter: str) -> None:
        joined = "\n".join(cells)
        self._ordinary = "," not in joined and delimiter == ","
        self._decimal_marks = (
            {
                mark
                for mark in ".,"
                if re.search(rf"(?m)^(?!\s*[+-]?[1-9][.,]\d{{3}}\s*$).*\d[{mark}]\d+\s*$", joined)
            }
            if not self._ordinary
            else {"."}
        )

    def column(self, cells: list[str], axis: str, lines: list[int], problems: list[str]) -> Array:
        if self._ordinary:
            try:
                return np.array(cells, dtype=np.float64)
            except ValueError:
                pass  # Some cell is empty or odd: look at each.
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = self._number(cell)
            except BenchError as error:
                problems.append(f"line {lines[row]}: {axis} = '{cell}' {error}")
        return values

    def _number(self, cell: str) -> float:
        text = re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", cell.strip()).replace("\N{MINUS SIGN}", "-")
        if text.casefold() in _EMPTY:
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
