"""A dataset's fixations, from the tables of the user's study."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.own_data.doubts import doubt_about_positions
from saliency_bench.datasets.own_data.fixation_table import read_table
from saliency_bench.datasets.own_data.placing import Placed, Placer
from saliency_bench.datasets.own_data.region_frames import recorded_screens
from saliency_bench.datasets.own_data.regions import RegionReader
from saliency_bench.datasets.own_data.table import Table, for_each

_FACTS = (
    *("Format", "Image", "Observer", "Excluded", "Group", "Position", "Frame", "Events", "Samples"),
    *("Trial", "Eye", "Fixation index", "Onset", "Clock", "Duration", "Starting point"),
)


def with_fixations(
    dataset: Dataset, source: Path, paths: Sequence[Path], regions: RegionReader
) -> Dataset:
    """`source` is the one table, or the folder that holds `paths`."""
    stimuli, folder = dataset.stimuli, source if source.is_dir() else None
    table = read_table(paths, folder, [stimulus.id for stimulus in stimuli], regions.stated)
    names = {role: _names(table, role) for role in ("subject", "group") if role in table}
    table.skip(_is_lost_tracking(table), "at (0, 0), which stands for lost tracking")
    if np.isnan(table["x"] + table["y"]).all():
        raise BenchError(f"{source}: no row has a number for both x and y.")
    placer = Placer(table, stimuli)
    placed, early = placer.place(), table["early"]
    rows_of = {stimuli[image].id: rows for image, rows in placer.rows_of.items()}
    is_start = _starting_points(table) & np.isfinite(placed.x + placed.y)

    scored = _ByImage(table, names, placed, _among(rows_of, ~early))
    doubt = next(iter(table.doubts), None) or doubt_about_positions(
        table, placed, stimuli, scored.rows_of, scored
    )
    notes = [f"Skipped {n} row(s) of {source.name} {why}." for why, n in table.skipped.items()]
    if early.any():
        notes.append(f"Dropped {early.sum()} fixation(s) that began before their image appeared.")
    return replace(
        dataset,
        fixations=scored,
        starting_points=dict(_ByImage(table, names, placed, _among(rows_of, is_start))),
        notes=[*notes, *table.notes],
        unusable=table.unusable,
        facts=[table.facts[name] for name in _FACTS if name in table.facts],
        doubt=doubt and f"{source}: {doubt}",
        regions=replace(regions, screens=recorded_screens(table, placer, stimuli)),
    )


@dataclass
class _ByImage(Mapping[str, Fixations]):
    """Builds an image's fixations when they are asked for, so that no second copy of all exists."""

    table: Table
    names: Mapping[str, Array]
    placed: Placed
    rows_of: Mapping[str, Array]

    def __iter__(self) -> Iterator[str]:
        return iter(self.rows_of)

    def __len__(self) -> int:
        return len(self.rows_of)

    def __contains__(self, id: object) -> bool:
        return id in self.rows_of

    def __getitem__(self, id: str) -> Fixations:
        table, rows = self.table, self.rows_of[id]
        columns = {role: names[table[role][rows]] for role, names in self.names.items()}
        columns |= {r: table[r][rows] for r in ("index", "onset", "duration") if r in table}
        columns |= {"trial": table["label"][rows]} if "label" in table else {}
        # Durations in an unknown unit can still weight the fixations.
        usable = {r: v for r, v in columns.items() if r not in table.unusable or r == "duration"}
        return Fixations(self.placed.x[rows], self.placed.y[rows], **usable)


def _among(rows_of: Mapping[str, Array], which: Array) -> dict[str, Array]:
    return {id: own for id, rows in rows_of.items() if len(own := rows[which[rows]])}


def _names(table: Table, role: str) -> Array:
    """The names by their codes, in an array that is no wider than those in use need."""
    used = set(np.unique(table[role]).tolist())
    return np.array([name if code in used else "" for code, name in enumerate(table.names[role])])


def _is_lost_tracking(table: Table) -> Array:
    """Trackers write (0, 0) where they lost the eye, unless that is a place inside the image."""
    left, top, width, height = table.stated.image_box or (0, 0, 0, 0)
    inside = table.stated.origin == "center" or (left < 0 < left + width and 0 < abs(top) < height)
    return np.asarray((table["x"] == 0) & (table["y"] == 0) & (not inside))


def _starting_points(table: Table) -> Array:
    """Of the fixations that began before a trial's image, the last one."""
    if "index" not in table or not table["early"].any():
        return table["early"]
    index = np.where(table["early"], table["index"], -1)
    latest = for_each(table["viewing"], np.maximum, index)[table["viewing"]]
    return np.asarray(table["early"] & (index == latest))
