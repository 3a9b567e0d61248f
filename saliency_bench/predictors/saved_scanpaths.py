"""A table of predicted scanpaths, as anyone's model wrote it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import median_high

import numpy as np

from saliency_bench.core.arrays import Array, size_text
from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.core.files import digest
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.own_data.headings import Header, heading
from saliency_bench.datasets.own_data.image_names import ImageFinder
from saliency_bench.datasets.own_data.numbers import NumberReader
from saliency_bench.datasets.own_data.sheet import TABLE_SUFFIXES, Sheet, read_sheet
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction
from saliency_bench.predictors.base import Description, Predictor
from saliency_bench.predictors.scanpaths import GIVEN_PATHS, GivenPaths, look_like_seconds

TABLE_NAME = "scanpaths.csv"
"""What `bench predict --scanpaths` writes into its folder."""

_PATH_IDS = ("subject", "trial", "path", "scanpath", "sample", "repeat_id")
_NUMBERS = ("x", "y", "duration", "index")


def holds_scanpaths(path: Path) -> bool:
    return (path / TABLE_NAME).is_file() if path.is_dir() else path.suffix.lower() in TABLE_SUFFIXES


@dataclass(frozen=True)
class TableReading:
    """What the user has stated about tables of scanpaths."""

    frame: str | None = None
    """`WIDTHxHEIGHT` of the resized images that the model saw, or `image`."""
    drop_start: bool = False

    def __post_init__(self) -> None:
        if self.frame not in (None, "image") and not re.fullmatch(r"[1-9]\d*x[1-9]\d*", self.frame):
            raise BenchError(
                f"--frame takes WIDTHxHEIGHT, as in 320x240, or image, not {self.frame}."
            )

    def scale(self, stimulus: Stimulus) -> Array:
        """The factors for x, y and duration."""
        if self.frame in (None, "image"):
            return np.ones(3)
        width, height = map(int, str(self.frame).split("x"))
        return np.array([stimulus.shape[1] / width, stimulus.shape[0] / height, 1])


class TablePredictor(Predictor):
    def __init__(
        self,
        label: str,
        path: Path,
        dataset: Dataset,
        stimuli: Sequence[Stimulus],
        reading: TableReading,
    ) -> None:
        super().__init__(label, GIVEN_PATHS)
        self._path = path = path / TABLE_NAME if path.is_dir() else path
        sheet = _read_table(path)
        found, self._strays = _paths_in(sheet, [stimulus.id for stimulus in dataset.stimuli])
        self._empty = sum(a == b for a, b in pairwise([*sheet.starts, len(sheet.lines)]))
        if missing := [stimulus.id for stimulus in stimuli if stimulus.id not in found]:
            others = f" It names {abridged(self._strays, 3)}." if self._strays else ""
            raise BenchError(
                f"{path} has no scanpath for {len(missing)} of the {len(stimuli)} images: "
                f"{abridged(missing, 5)}.{others} If it is for one split, name that with --split."
            )
        self._stimuli, self._reading = stimuli, reading
        self._gaps = _count_with_gaps([one[:, 3] for s in stimuli for one in found[s.id]])
        self.paths = {
            s.id: [one[reading.drop_start :, :3] * reading.scale(s) for one in found[s.id]]
            for s in stimuli
        }
        self._check_units()

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        return GivenPaths(np.empty(0), paths=self.paths[stimulus.id])

    def key(self, stimulus: Stimulus) -> object:
        return digest([path.tolist() for path in self.paths[stimulus.id]])

    def describe(self) -> Description:
        facts = {
            "kind": "scanpaths",
            "path": self._path.resolve().name,
            "content_hash": digest([self.key(stimulus) for stimulus in self._stimuli]),
            "frame": self._reading.frame,
            "paths_with_gaps": self._gaps,
        }
        lengths = [len(path) for paths in self.paths.values() for path in paths]
        points = self._relative()
        notes = [f"{len(lengths):,} scanpaths, typically of {median_high(lengths)} fixations"]
        if self._empty:
            notes.append(f"ignored {self._empty} record(s) without fixations")
        if self._strays:
            notes.append(f"ignored the scanpaths of unknown images: {abridged(self._strays, 3)}")
        if off := np.count_nonzero(_is_off_image(points)):
            notes.append(f"{off} of its {len(points)} fixations are off the image, and are kept")
        firsts = self._relative(slice(1))
        if (
            len(firsts)
            and np.allclose(firsts[:, :2], 0.5, atol=0.01)
            and np.ptp(points[:, 0]) > 0.1
        ):
            notes.append(
                "every path begins at the centre; if that is the starting point and no predicted "
                "fixation, pass --drop-start"
            )
        return Description(facts, notes)

    def _relative(self, part: slice = slice(None)) -> Array:
        """All fixations, with x and y as fractions of their image."""
        return np.concatenate(
            [path[part] / (*s.shape[::-1], 1) for s in self._stimuli for path in self.paths[s.id]]
        )

    def _check_units(self) -> None:
        """A table does not say in what pixels or time it counts, so ask where it looks wrong."""
        points = self._relative()
        if look_like_seconds(points[:, 2]):
            raise BenchError(
                f"The durations in {self._path} are too small for milliseconds. Multiply them by "
                "1000 or, in a table, write their heading as 'duration [s]'."
            )
        frame = self._reading.frame
        if frame == "image" or len(np.unique(points[:, :2], axis=0)) < 20:
            return
        reach, middle = np.quantile(points[:, :2], 0.99, axis=0), points[:, :2].mean(axis=0)
        off = _is_off_image(points).mean()
        if frame and off > 0.25:
            raise BenchError(f"With --frame {frame}, {off:.0%} of {self._path} is off the images.")
        if not frame and (off > 0.1 or ((reach < 0.85).all() and (middle < 0.43).all())):
            raise BenchError(
                f"The fixations in {self._path} reach {reach[0]:.0%} of the images' width and "
                f"{reach[1]:.0%} of their height ({size_text(self._stimuli[0].shape)} for the "
                "first). Are they in the pixels of resized images? Then give that size, as in "
                "--frame 320x240, or --frame 1x1 for fractions. If they are in the images' own "
                "pixels, pass --frame image."
            )


def _count_with_gaps(indices: Sequence[Array]) -> int:
    """How many paths skip an index. A table counts from 1 unless some path has a 0."""
    first = 0 if any(index[0] == 0 for index in indices) else 1
    return sum(bool((abs(index - first - np.arange(len(index))) > 0).any()) for index in indices)


def _is_off_image(relative: Array) -> Array:
    return np.asarray(((relative[:, :2] < 0) | (relative[:, :2] > 1)).any(axis=1))


def _header(cells: Sequence[str]) -> Header | None:
    headings = [heading(cell) for cell in cells]
    if not {"image", "x", "y"} <= set(headings):
        return None
    names = [name for name in ("image", *_NUMBERS, *_PATH_IDS) if name in headings]
    refuse("Two columns have one name", [name for name in names if headings.count(name) > 1])
    return Header({name: headings.index(name) for name in names}, cells)


def _read_table(path: Path) -> Sheet:
    if not path.is_file():
        raise BenchError(f"{path} does not exist.")
    if (sheet := read_sheet(path, _header)) is None:
        raise BenchError(f"{path} has no header with the columns image, x and y.")
    # With an index, two paths that were taken for one would repeat it, and so be noticed.
    unread = [c for c in sheet.header.cells if heading(c) not in (*sheet.cells, "onset", "")]
    if unread and "index" not in sheet.cells and not _is_json(path):
        raise BenchError(
            f"In {path}, the column(s) {abridged(unread, 4)} may tell paths apart, or give their "
            "order. Call the column that numbers the paths trial, and the one that numbers their "
            "fixations index. Or delete those columns."
        )
    return sheet


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _paths_in(sheet: Sheet, ids: Sequence[str]) -> tuple[Mapping[str, list[Array]], list[str]]:
    """Each image's paths, as rows of `_numbers`, and the names that are no image's."""
    path, numbers, finder = sheet.path, _numbers(sheet), ImageFinder(ids)
    images = {name: finder.find(name) for name in set(sheet.cells["image"])}
    unclear = [finder.why_not(n) for n in images if images[n] is None and finder.is_ambiguous(n)]
    refuse(f"{path} cannot be used", unclear + finder.merged_by_a_spreadsheet(images))
    # In JSON, each record is a path. In a table, the columns of ids tell the paths apart.
    records = np.searchsorted(sheet.starts, np.arange(len(numbers)), "right").tolist()
    labels = (sheet.cells[name] for name in _PATH_IDS if name in sheet.cells)
    rows = defaultdict(list)
    for row, (name, *label) in enumerate(zip(sheet.cells["image"], records, *labels, strict=True)):
        if (image := images[name]) is not None:
            rows[ids[image], *label].append(row)
    paths, repeats = defaultdict(list), []
    for (id, *_), own in rows.items():
        fixations = numbers[own][np.argsort(numbers[own, 3], kind="stable")]
        if (np.diff(fixations[:, 3]) == 0).any():
            repeats.append(f"line {sheet.lines[own[0]]}, image {id}")
        paths[id].append(fixations)
    refuse(f"In {path}, a path has an index twice. Number the paths in a column trial", repeats)
    return paths, sorted(name for name in images if images[name] is None)


def _numbers(sheet: Sheet) -> Array:
    """Rows of x, y, duration and index, with NaN for a column that is absent."""
    present = {name: sheet.cells[name] for name in _NUMBERS if name in sheet.cells}
    reader, problems = NumberReader(list(present.values()), sheet.delimiter), list[str]()
    columns = {name: reader.column(present[name], name, sheet.lines, problems) for name in present}
    unit = "record" if _is_json(sheet.path) else "line"
    for name, values in () if problems else columns.items():
        faulty = np.isinf(values) | (values < 0) if name == "duration" else ~np.isfinite(values)
        problems += [
            f"{unit} {sheet.lines[row]}: no valid {name}" for row in np.flatnonzero(faulty)
        ]
    refuse(f"{sheet.path} cannot be used", problems)
    if "duration" in columns:
        columns["duration"] *= sheet.header.milliseconds("duration") or 1
    absent = np.full(len(sheet.lines), np.nan)
    return np.column_stack([columns.get(name, absent) for name in _NUMBERS])
