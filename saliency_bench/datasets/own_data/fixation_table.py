"""From the rows of trackers' exports to fixations, in the tracker's own coordinates."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.own_data.headings import Header, fixation_header, plain_name
from saliency_bench.datasets.own_data.image_names import ImageFinder
from saliency_bench.datasets.own_data.numbers import EMPTY, NumberReader
from saliency_bench.datasets.own_data.sheet import Sheet, read_sheet
from saliency_bench.datasets.own_data.trials import Columns, codes, one_eye, places, run_starts

_EXPORT_SUFFIX = re.compile(
    r"[-_ ]?(fixations|fixation-data|all-data|all_gaze|events|data_export)$", re.I
)
_NAMES, _NUMBERS = ("subject", "group"), ("onset", "duration", "index")


@dataclass
class Recording:
    """What the tables hold."""

    header: Header
    fixations: dict[str, Fixations] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows, by the reason."""
    unusable: dict[str, str] = field(default_factory=dict)
    """Why a column cannot be used. That matters only once it is asked for."""
    rows: int = 0


def read_recording(
    paths: Sequence[Path], folder: Path | None, ids: Sequence[str], named: Mapping[str, str]
) -> Recording:
    """`folder` holds the files, if there is one for each participant."""
    finder, parts, other_slides = ImageFinder(ids), [], Counter[str]()
    recording, owners = None, dict[tuple[str, int], Path]()
    for number, path in enumerate(paths):
        sheet = read_sheet(path, partial(fixation_header, named=named))
        if sheet is None:
            raise BenchError(
                f"{path} has no header with the columns image, x, y, nor a known tracker's. If "
                "yours have other names, list them under [columns] in dataset.toml, as in "
                'x = "FIX_X".'
            )
        recording = recording or Recording(sheet.header)
        if sheet.header.format != recording.header.format:
            raise BenchError(f"{path} is another kind of export than {paths[0]}.")
        by_name = _complete(sheet, folder, finder, ids)
        columns = _fixations_of(sheet, finder, recording, other_slides)
        columns["trial"] = columns["trial"] * len(paths) + number
        for image in np.unique(columns["image"]).tolist() if by_name else ():
            if (first := owners.setdefault((by_name, image), path)) != path:
                raise BenchError(
                    f"{first} and {path} are both of {by_name} on {ids[image]}; keep one."
                )
        parts += [columns] if len(columns["x"]) else []
    assert recording is not None
    source = folder or paths[0]
    if not parts:
        named_ones = (
            f" on these images; it names {abridged(other_slides, 3)}" if other_slides else ""
        )
        raise BenchError(f"{source} has a header but no fixations{named_ones}.")
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in shared}
    unseen = set(range(len(ids))) - set(np.unique(joined["image"]).tolist())
    if other_slides and unseen:
        raise BenchError(
            f"{source} names {abridged(other_slides, 3)}, which are not in images/, and has no "
            f"fixations on {abridged((ids[n] for n in sorted(unseen)), 3)}. Make the names agree, "
            "or take out the images that nobody saw."
        )
    if other_slides:
        recording.skipped[f"on other slides ({abridged(other_slides, 3)})"] = other_slides.total()
    recording.fixations = _by_image(joined, ids, recording)
    return recording


def _complete(sheet: Sheet, folder: Path | None, finder: ImageFinder, ids: Sequence[str]) -> str:
    """Fill in what only the titles or the name say. Returns an observer named by the file."""
    stated = {role: sheet.about(key) for role, key in sheet.header.format.about.items()}
    inner = sheet.path.relative_to(folder).with_suffix("") if folder else None
    if stated.get("image") and set(sheet.cells.get("image", ())) <= EMPTY:
        sheet.cells.pop("image", None)
    if "image" not in sheet.cells:
        stem = sheet.path.stem.removeprefix("fixations_on_surface_")
        if (
            finder.find(stated.get("image") or "") is None
            and inner
            and finder.find(stem) is not None
        ):
            stated["image"], inner = stem, inner.parent if inner.parent.name else None
        stated["image"] = stated.get("image") or (ids[0] if len(ids) == 1 else None)
        if not stated["image"]:
            raise BenchError(
                f"{sheet.path} does not say which image a row is on. Name that column under "
                '[columns] in dataset.toml, as in image = "picture", or save each table as '
                "fixations/OBSERVER/IMAGE.csv."
            )
    by_name = ""
    if inner and "subject" not in sheet.cells and not stated.get("subject"):
        by_name = stated["subject"] = (
            _EXPORT_SUFFIX.sub("", inner.as_posix()).rstrip("/") or inner.name
        )
    for role, value in stated.items():
        if value and role not in sheet.cells:
            sheet.cells[role] = [value] * len(sheet.lines)
    return by_name


def _fixations_of(
    sheet: Sheet, finder: ImageFinder, recording: Recording, other_slides: Counter[str]
) -> Columns:
    cells, known, count = sheet.cells, sheet.header.format, len(sheet.lines)
    recording.rows += count
    problems: list[str] = []
    numbers = NumberReader([cells["x"], cells["y"]], sheet.delimiter)
    columns = {axis: numbers.column(cells[axis], axis, sheet.lines, problems) for axis in "xy"}
    columns |= _optional_columns(sheet, recording)
    names, columns["image"] = codes(cells["image"])
    joins = np.searchsorted(sheet.starts, np.arange(count), "right")
    columns["trial"] = joins * (count + 1) + (codes(cells["trial"])[1] if "trial" in cells else 0)
    columns |= {role: codes(cells[role])[1] for role in ("id", "eye") if role in cells}
    columns["row"] = np.arange(count)
    if (clock := columns.pop("clock", None)) is not None and "onset" not in columns and count:
        # Before any row is dropped, since a slide's first sample is seldom a fixation's.
        slides = np.array([bool(name.strip()) for name in names])[columns["image"]]
        starts = run_starts({k: v[slides] for k, v in columns.items()}, "trial", "subject", "image")
        columns["onset"] = np.full(count, np.nan)
        columns["onset"][slides] = clock[slides] - clock[slides][starts][np.cumsum(starts) - 1]

    def keep(which: Array, reason: str) -> None:
        if not which.all():
            recording.skipped[reason] += int((~which).sum())
            columns.update({name: values[which] for name, values in columns.items()})

    marked = np.ones(count, np.bool_)
    for role in (role for role in known.keep if role in cells):
        values, which = codes(cells[role])
        marked &= np.array([v.strip().casefold() in known.keep[role] for v in values], bool)[which]
    blank = np.isnan(columns["x"]) & np.isnan(columns["y"])
    nameless = np.array([not name.strip() for name in names], bool)[columns["image"]]
    keep(marked & ~(blank & (nameless | bool(known.merge))), "that are no fixations")
    if "eye" in columns:
        keep(one_eye(columns), "of the observer's other eye")
    same = ["trial", "subject", "image", *(["id"] if "id" in columns else ["x", "y", "index"])]
    firsts = run_starts(columns, *same)
    # Even at 30 Hz, the typical fixation lasts more than five samples.
    is_sampled = bool(known.merge) or (len(firsts) > 20 and firsts.mean() < 1 / 5)
    if is_sampled:
        _merge(columns, firsts, known.merge)
        keep(firsts, "that repeat a fixation")

    positions = [finder.find(name) for name in names]
    for code in np.unique(columns["image"]).tolist():
        if positions[code] is None:
            rows = columns["row"][columns["image"] == code]
            # A tracker makes no typing errors, and lists every slide that it showed.
            if (known.name or is_sampled) and not finder.is_ambiguous(names[code]):
                other_slides[names[code].strip() or "none"] += len(rows)
            else:
                problems.append(f"line {sheet.lines[rows[0]]}: {finder.why_not(names[code])}")
    refuse(f"{sheet.path} cannot be used", problems)
    columns["image"] = np.array([-1 if p is None else p for p in positions], int)[columns["image"]]
    return {name: values[columns["image"] >= 0] for name, values in columns.items()}


def _optional_columns(sheet: Sheet, recording: Recording) -> Columns:
    columns = {}
    recording.unusable |= sheet.header.unusable
    for role in (role for role in _NAMES if role in sheet.cells):
        names, which = codes(sheet.cells[role])
        columns[role] = np.array([plain_name(name) for name in names], object)[which]
    for role in (role for role in (*_NUMBERS, "clock") if role in sheet.cells):
        problems: list[str] = []
        numbers = NumberReader([sheet.cells[name] for name in ("x", "y", role)], sheet.delimiter)
        values = numbers.column(sheet.cells[role], role, sheet.lines, problems)
        if problems:
            recording.unusable[role] = f"{sheet.path.name}, {problems[0]}"
        else:
            columns[role] = values * (1 if role == "index" else sheet.header.milliseconds(role))
    return columns


def _merge(columns: Columns, firsts: Array, rule: str | None) -> None:
    """Give the first row of each fixation the values of the whole."""
    starts = np.flatnonzero(firsts)
    if len(starts):
        lengths = np.diff(starts, append=len(firsts))
        for name in (name for name in ("x", "y", "duration") if name in columns):
            values = columns[name]
            mean = rule == "mean" and name != "duration"
            values[starts] = (
                np.add.reduceat(values, starts) / lengths if mean else values[starts + lengths - 1]
            )


def _by_image(columns: Columns, ids: Sequence[str], recording: Recording) -> dict[str, Fixations]:
    for role in (role for role in _NAMES if role in columns):
        names, _ = codes(columns[role].tolist())
        spellings: dict[str, str] = {}
        for name in names:
            twin = spellings.setdefault(re.sub(r"(?<!\d)0+(?=\d)", "", name.casefold()), name)
            # Either way, "the other observers" would be a guess.
            if name.casefold() in EMPTY:
                recording.unusable[role] = f"some rows have no {role}"
            elif twin != name:
                recording.unusable[role] = (
                    f"'{twin}' and '{name}' may or may not be one {role}; spell them alike, or "
                    "more unlike"
                )
    usable = {name: values for name, values in columns.items() if name not in recording.unusable}
    if "index" not in recording.unusable:
        if (index := places(usable)) is None:
            recording.unusable["index"] = (
                "without an index column, it takes rows in order and observer ids"
            )
        else:
            usable["index"] = index
    lost = (usable["x"] == 0) & (usable["y"] == 0)
    if lost.any():
        recording.skipped["at (0, 0), which stands for lost tracking"] = int(lost.sum())
    order = np.flatnonzero(~lost)[np.argsort(usable["image"][~lost], kind="stable")]
    images = usable["image"][order]
    kept = {
        n: usable[n]
        for n in ("x", "y", *_NAMES, *_NUMBERS)
        if n in usable and n not in recording.unusable
    }
    everything = Fixations(**{n: v.astype(str) if n in _NAMES else v for n, v in kept.items()})
    groups = np.split(order, np.flatnonzero(np.diff(images)) + 1)
    return {ids[usable["image"][rows[0]]]: everything[rows] for rows in groups if len(rows)}
