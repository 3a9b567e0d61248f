"""From the files of a study to one table of numbers and codes."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.datasets.facts import FILE, RULE, SETTINGS
from saliency_bench.datasets.own_data import file_names
from saliency_bench.datasets.own_data.eyelink_asc import asc_rows
from saliency_bench.datasets.own_data.headings import fixation_header, plain_name
from saliency_bench.datasets.own_data.image_names import ImageFinder
from saliency_bench.datasets.own_data.numbers import EMPTY, NumberReader
from saliency_bench.datasets.own_data.settings import StudySettings, add_lines
from saliency_bench.datasets.own_data.sheet import Sheet, read_sheet
from saliency_bench.datasets.own_data.table import Table

_COORDINATES = ("x", "y", "relative_x", "relative_y")
_BOX = ("left", "top", "center_x", "center_y", "width", "height", "screen_width", "screen_height")
_NUMBERS = ("onset", "duration", "index", "time", *_BOX)
_TITLES = {"image": "Image", "subject": "Observer", "trial": "Trial", "group": "Group"}
_BLANK_IF_ABSENT = ("trial", "eye", "recording", "block", "sensor")
# The quote that keeps a spreadsheet from running a name, in the tables that bench writes.
_QUOTE = re.compile(r"^'(?=[=+\-@'])")
_Coded = tuple[list[str], Array]


class RowReader:
    """`folder` holds the files, unless the study is one table."""

    def __init__(self, folder: Path | None, ids: Sequence[str], stated: StudySettings) -> None:
        self._folder, self._ids, self._stated = folder, ids, stated
        self.finder = ImageFinder(ids)
        self.paths: list[Path] = []
        """The file of each part."""
        self._codes: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._owners: dict[object, Path] = {}
        self._split_names: Counter[str] = Counter()

    def read(self, paths: Sequence[Path]) -> Table:
        paths, ignored = self._fitting_the_pattern(paths)
        table, files = None, []
        for sheet in (sheet for path in paths for sheet in self._sheets(path)):
            table = Table(sheet.header, self._stated) if table is None else table
            if sheet.header.format != table.header.format:
                raise BenchError(f"{sheet.path} is another kind of export than {paths[0]}.")
            table.unusable |= sheet.header.unusable
            files += [self._columns(sheet, table)] if sheet.lines else []
        assert table is not None
        if not files:
            raise BenchError(f"{self._folder or paths[0]} has a header but no fixations.")
        table.columns = self._joined(files)
        if "x" not in table and "relative_x" not in table:
            raise BenchError(f"The files in {self._folder} have different kinds of coordinates.")
        table.names = {role: list(codes) for role, codes in self._codes.items()}
        if len(self._split_names) > 1 and max(self._split_names.values()) == 1:
            table.give_up(
                "subject",
                "by the files' names, no observer saw two images. Say how the files are named, "
                + file_names.pattern_line(paths[0].suffix),
            )
        by_rule = "Observer" in table.facts and table.facts["Observer"].source == RULE
        if by_rule and (pair := file_names.sessions_of_one_observer(table.names["subject"])):
            line = f'file_names = "{{subject}}_*{paths[0].suffix}"'
            table.unusable["subject"] = (
                f"the files {' and '.join(pair)} may be of one observer or of two. Say how the "
                "files are named, "
                + add_lines(f'{line}  # or "{{subject}}{paths[0].suffix}", if they are of two')
            )
        if ignored:
            table.notes.append(f"These files do not fit file_names, and were not read: {ignored}.")
        return table

    def _joined(self, files: list[dict[str, Array]]) -> dict[str, Array]:
        """The columns that every file has, and those that a file may leave blank."""
        joined, counts = {}, [len(columns["line"]) for columns in files]
        for role in dict.fromkeys(role for columns in files for role in columns):
            for columns, count in zip(files, counts, strict=True):
                if role not in columns and (role in _BLANK_IF_ABSENT or role.startswith("event ")):
                    columns[role] = self._coded(role, ([""], np.zeros(count, int)))
                elif role not in columns and role in _BOX:
                    columns[role] = np.full(count, np.nan, np.float32)
            if all(role in columns for columns in files):
                joined[role] = np.concatenate([columns.pop(role) for columns in files])
        return joined

    def _name(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix() if self._folder else path.name

    def _is_image(self, name: str) -> bool:
        return self.finder.find(name) is not None

    def _fitting_the_pattern(self, paths: Sequence[Path]) -> tuple[Sequence[Path], str]:
        if not (pattern := self._stated.file_names):
            return paths, ""
        read = {p: file_names.by_pattern(pattern, self._name(p), self.finder) for p in paths}
        others = abridged((self._name(path) for path in paths if read[path] is None), 3)
        if all(fields is None for fields in read.values()):
            raise BenchError(f'file_names = "{pattern}" in dataset.toml fits none of {others}.')
        return [path for path in paths if read[path] is not None], others

    def _sheets(self, path: Path) -> Iterator[Sheet]:
        recognise = partial(fixation_header, named=self._stated.columns, is_image=self._is_image)
        asc = partial(asc_rows, is_image=self._is_image, onset_message=self._stated.onset_message)
        if (sheet := read_sheet(path, recognise, asc)) is None:
            raise BenchError(
                f"{path} has no header with the columns image, x, y, nor a known tracker's. If "
                "yours have other names, list them under [columns] in dataset.toml, as in "
                'x = "FIX_X".'
            )
        others = sheet.header.snapshots[1:]
        yield sheet
        yield from filter(None, (read_sheet(path, partial(recognise, snapshot=s)) for s in others))

    def _columns(self, sheet: Sheet, table: Table) -> dict[str, Array]:
        count, cells = len(sheet.lines), sheet.cells
        columns = _numbers(sheet, table)
        texts = {r: cells[r].coded() for r in cells if r not in (*_COORDINATES, *_NUMBERS)}
        texts = {role: ([_tidied(n) for n in names], at) for role, (names, at) in texts.items()}
        for role in texts.keys() & {"trial", "id"}:  # A spreadsheet may write 3 as 3.0.
            texts[role] = (
                [re.sub(r"^(\d+)[.,]0$", r"\1", n) for n in texts[role][0]],
                texts[role][1],
            )
        image_role = self._image_column(sheet, texts)
        texts = {r: texts[r] for r in texts if not r.startswith("image")} | (
            {"image": texts[image_role]} if image_role else {}
        )
        for role in [role for role in _TITLES if role in texts]:
            if role != "image" and {name.casefold() for name in texts[role][0]} <= EMPTY:
                del texts[role]  # A column without values is no column.
            elif (own := image_role if role == "image" else role) in table.header.positions:
                table.learn_column(_TITLES[role], own)
        self._complete(sheet, texts, table)
        columns |= {role: self._coded(role, coded) for role, coded in texts.items()}
        parts = np.searchsorted(sheet.starts, np.arange(count), "right").astype(np.int32)
        columns["part"] = parts + len(self.paths)
        self.paths += [sheet.path] * (len(sheet.starts) + 1)
        columns["line"] = np.array(sheet.lines, np.int32)
        return columns

    def _coded(self, role: str, coded: _Coded) -> Array:
        """Codes that mean the same in every file."""
        codes = self._codes[role]
        return np.array([codes.setdefault(n, len(codes)) for n in coded[0]], np.int32)[coded[1]]

    def _image_column(self, sheet: Sheet, texts: dict[str, _Coded]) -> str | None:
        """Of the columns that may name the image, the one that does."""
        roles = [role for role in texts if role.startswith("image")]
        roles = [role for role in roles if not set(texts[role][0]) <= EMPTY]
        if len(roles) < 2:
            return next(iter(roles), None)
        found = {}
        for role, (names, at) in ((role, texts[role]) for role in roles):
            found[role] = np.array([self.finder.position(name) for name in names])[at]
        best = max(roles, key=lambda role: np.count_nonzero(found[role] >= 0))
        if sheet.header.title(roles[0]).casefold() == "image" and (found[roles[0]] >= 0).any():
            return roles[0]
        for role in roles:
            if ((found[role] != found[best]) & (found[role] >= 0) & (found[best] >= 0)).any():
                first, second = sheet.header.title(best), sheet.header.title(role)
                raise BenchError(
                    f"{sheet.path}: the columns '{first}' and '{second}' name different images. "
                    f'Name the right one under [columns] in dataset.toml:\n  image = "{first}"'
                )
        return best

    def _complete(self, sheet: Sheet, texts: dict[str, _Coded], table: Table) -> None:
        """Fill in what only the lines above the header or the file's name say."""

        def fill(role: str, value: str | None, how: str, source: str) -> None:
            if value and role not in texts:
                texts[role] = [_tidied(value)], np.zeros(len(sheet.lines), np.int32)
                table.learn(_TITLES[role], how, source)

        name, lone = self._name(sheet.path), self._ids[0] if len(self._ids) == 1 else None
        titles = {role: sheet.about(key) for role, key in sheet.header.format.about.items()}
        for snapshot in sheet.header.snapshots[:1]:
            if "image" not in self._stated.columns:
                texts.pop("image", None)
            alone = len(sheet.header.snapshots) == 1 and not self._is_image(snapshot)
            fill("image", (alone and lone) or snapshot, "The snapshot in the headings", FILE)
        if pattern := self._stated.file_names:
            for role, value in (file_names.by_pattern(pattern, name, self.finder) or {}).items():
                same = self.finder.find if role == "image" else str.casefold
                if role in texts and same(value) not in map(same, texts[role][0]):
                    raise BenchError(
                        f"By file_names, {sheet.path} is of the {role} {value}, but its column "
                        f"says {abridged(texts[role][0], 3)}. Put * for {{{role}}} in dataset.toml."
                    )
                fill(role, value, f"The file's name, as in {pattern}", SETTINGS)
        fill("subject", titles.get("subject"), "A line above the header", FILE)
        one_observer = self._folder or sheet.path.suffix.lower() == ".asc"
        named = {"subject": file_names.observer_named(name)} if one_observer else {}
        if "image" not in texts and self._folder and not self._is_image(titles.get("image") or ""):
            found = file_names.image_and_observer(name, self.finder, split=not lone)
            named = found or named
            fill("image", found.get("image"), "The file's name", RULE)
            if "subject" in found and "subject" not in texts and "/" not in name:
                self._split_names[found["subject"]] += 1
        fill("image", titles.get("image"), "A line above the header", FILE)
        fill("image", lone, "The only image", RULE)
        if "image" not in texts:
            raise BenchError(
                f"{sheet.path} does not say which image a row is on. Name that column under "
                '[columns] in dataset.toml, as in image = "picture". If the name of each file in '
                f"fixations/ says it, add {file_names.pattern_line(sheet.path.suffix)}"
            )
        by_name = "subject" not in texts and "subject" in named
        fill("subject", named.get("subject"), "The file's name", RULE)
        if "subject" in texts:
            self._refuse_copies(sheet, texts, by_name=by_name)

    def _refuse_copies(self, sheet: Sheet, texts: dict[str, _Coded], *, by_name: bool) -> None:
        """Two exports of one recording would count each fixation twice."""
        content = "".join(
            c for r in _COORDINATES if r in sheet.cells for c in sheet.cells[r].chunks
        )
        mark = None if by_name else hashlib.sha256(content.encode()).digest()
        who = abridged(texts["subject"][0], 3)
        for image in {self.finder.position(name) for name in texts["image"][0]} - {-1}:
            if (first := self._owners.setdefault((who, image, mark), sheet.path)) != sheet.path:
                raise BenchError(
                    f"{first} and {sheet.path} are both of {who} on {self._ids[image]}; keep one."
                )


def _tidied(name: str) -> str:
    return _QUOTE.sub("", plain_name(name))


def _numbers(sheet: Sheet, table: Table) -> dict[str, Array]:
    """The columns of numbers, with times in milliseconds wherever their unit is known."""
    cells, problems = sheet.cells, list[str]()
    coordinates = [cells[role] for role in _COORDINATES if role in cells]
    reader = NumberReader(coordinates, sheet.delimiter)
    columns = {
        r: reader.column(cells[r], r[-1], sheet.lines, problems) for r in _COORDINATES if r in cells
    }
    refuse(f"{sheet.path} cannot be used", problems)
    for role in (role for role in _NUMBERS if role in cells):
        reader = NumberReader([*coordinates, cells[role]], sheet.delimiter)
        values = reader.column(cells[role], role, sheet.lines, problems := [])
        if problems:
            table.unusable.setdefault(role, f"{sheet.path.name}, {problems[0]}")
        elif not np.isnan(values).all():
            is_time = role in ("onset", "duration", "time")
            unit = sheet.header.milliseconds(role) if is_time else None
            first = table.header if is_time and role in table.header.positions else None
            if first and (unit is None) != (first.milliseconds(role) is None):
                table.unusable[role] = "the files differ in whether its heading gives a unit"
            columns[role] = values.astype(np.float32) if role in _BOX else values * (unit or 1)
    return columns
