"""The shapes in a file of regions: a table of boxes, a list of polygons, or EyeLink's .ias."""

import csv
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.datasets.own_data.cells import Cells
from saliency_bench.datasets.own_data.headings import Header, heading, plain_name
from saliency_bench.datasets.own_data.numbers import NumberReader
from saliency_bench.datasets.own_data.sheet import Sheet, open_text, read_sheet

_SIDES, _CORNER = ("left", "top", "width", "height"), ("x", "y")
_SYNONYMS = {"name": "region", "label": "region", "part": "id"}
Kind = Literal["box", "ellipse", "polygon"]
_IAS_KINDS: dict[str, Kind] = {"RECTANGLE": "box", "ELLIPSE": "ellipse", "FREEHAND": "polygon"}


class Outline(NamedTuple):
    """One shape, in the file's coordinates."""

    line: int
    image: str
    name: str
    kind: Kind
    corners: Array
    """Rows of (x, y). A box or an ellipse has two: the top left and the bottom right."""


def read_outlines(path: Path, image: str | None) -> list[Outline]:
    """`image` is that of the whole file, if it is named after one."""
    try:
        if path.suffix.lower() == ".ias" and image:
            return list(_from_ias(path, image))
        sheet = read_sheet(path, _header) or (_without_header(path) if image else None)
    except UnicodeError as error:
        raise BenchError(f"{path}: {error}.") from None
    if sheet is None or not (image or "image" in sheet.cells):
        columns = ", ".join([*([] if image else ["image"]), "region", *_SIDES])
        other = ", and its lines are not a polygon's id, name, x, y" if image else ""
        raise BenchError(f"{path} has no header with the columns {columns}{other}.")
    return list(_from_table(sheet, image or ""))


def _header(cells: Sequence[str]) -> Header | None:
    headings = [heading(cell) for cell in cells]
    headings = [h if _SYNONYMS.get(h, h) in headings else _SYNONYMS[h] for h in headings]
    for numbers in (_SIDES, _CORNER):
        if all(headings.count(name) == 1 for name in ("region", *numbers)):
            if numbers == _CORNER and "width" in headings:
                return None  # Such an x may be a box's edge or its centre.
            names = [name for name in ("image", "id", "region", *numbers) if name in headings]
            return Header({name: headings.index(name) for name in names}, cells)
    return None


def _without_header(path: Path) -> Sheet | None:
    """One corner of a polygon to a line: id, name, x, y. A name may hold commas."""
    with open_text(path) as text:
        lines = [(n, line.strip("\ufeff").rstrip(",;\t \n")) for n, line in enumerate(text, 1)]
    lines = [(n, line) for n, line in lines if line and not line.startswith(("sep=", "# "))]
    delimiter = next((mark for mark in "\t;" if all(mark in line for _, line in lines)), ",")
    rows = [
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for _, line in lines
    ]
    if any(len(row) < 4 or not row[0].strip()[:1].isdecimal() for row in rows):
        return None
    sheet = Sheet(path, Header({}), [], delimiter, {n: Cells() for n in ("id", "region", *_CORNER)})
    sheet.lines.extend(number for number, _ in lines)
    cells = ((row[0], ", ".join(row[1:-2]), *row[-2:]) for row in rows)
    for column, values in zip(sheet.cells.values(), zip(*cells, strict=True), strict=False):
        column.extend(values)
    return sheet


def _from_table(sheet: Sheet, image: str) -> Iterator[Outline]:
    cells, problems = sheet.cells, list[str]()
    roles = _SIDES if "left" in cells else _CORNER
    reader = NumberReader([cells[role] for role in roles], sheet.delimiter)
    numbers = np.column_stack([reader.column(cells[r], r, sheet.lines, problems) for r in roles])
    refuse(f"{sheet.path} cannot be used", problems)
    images, ids = (cells.get(role, itertools.repeat(image)) for role in ("image", "id"))
    owners = list(zip(images, map(plain_name, cells["region"]), ids, strict=False))
    if roles == _SIDES:
        for line, (on, name, _), box in zip(sheet.lines, owners, numbers, strict=True):
            yield Outline(line, on, name, "box", np.array([box[:2], box[:2] + box[2:]]))
    else:
        for (on, name, _), group in itertools.groupby(range(len(owners)), owners.__getitem__):
            rows = list(group)
            yield Outline(sheet.lines[rows[0]], on, name, "polygon", numbers[rows])


def _from_ias(path: Path, image: str) -> Iterator[Outline]:
    """A line is a shape, an id, the coordinates and a label, as in Data Viewer's manual."""
    with open_text(path) as text:
        lines = [line.strip("\ufeff \t\n") for line in text]
    for number, line in enumerate(lines, 1):
        if not line or line.startswith("#"):
            continue
        word, *fields = line.split()
        kind = _IAS_KINDS.get(word.upper())
        pairs = list(itertools.takewhile(lambda field: "," in field, fields[1:]))
        values = [value for pair in pairs for value in pair.split(",")] or fields[1:5]
        try:
            corners = np.array(values, float).reshape(-1, 2)
            if kind is None or (kind == "polygon") != bool(pairs) or len(corners) < 2:
                raise ValueError
        except ValueError:
            raise BenchError(
                f"{path}, line {number}: it is no RECTANGLE, ELLIPSE or FREEHAND with an id and "
                "its coordinates. Regions that move over time are not read."
            ) from None
        label = " ".join(fields[1 + (len(pairs) or 4) :]) or fields[0]
        yield Outline(number, image, plain_name(label), kind, corners)
