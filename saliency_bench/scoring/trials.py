"""A dataset's trials as scanpaths, and the points that they start from."""

from collections.abc import Iterator, Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset
from saliency_bench.imaging.picture import Stimulus


class Trial(NamedTuple):
    positions: Array
    """Of its fixations in the image's list, in order."""
    path: Array
    """Rows of x, y and duration, which is NaN where it is not known."""
    subject: str
    id: str


def trials_of(points: Fixations) -> Iterator[Trial]:
    durations = np.full(len(points), np.nan) if points.duration is None else points.duration
    rows = np.column_stack([points.x, points.y, durations])
    for positions in points.trials():
        yield Trial(positions, rows[positions], *_names(points, positions[0]))


def starting_points(dataset: Dataset, stimulus: Stimulus) -> dict[tuple[str, str], Array]:
    """The starting points that the dataset records, by observer and trial."""
    if (starts := dataset.starting_points.get(stimulus.id)) is None:
        return {}
    return {
        _names(starts, n): np.array([starts.x[n], starts.y[n], np.nan]) for n in range(len(starts))
    }


def starting_point_note(dataset: Dataset, stimuli: Sequence[Stimulus]) -> str:
    known = [
        (trial.subject, trial.id) in starts
        for stimulus in stimuli
        for starts in [starting_points(dataset, stimulus)]
        for trial in trials_of((dataset.fixations or {})[stimulus.id])
    ]
    stated = dataset.starting_point
    default = "the stated point ({:g}, {:g})".format(*stated) if stated else "the image's centre"
    if stated:
        point = Fixations(np.array([stated[0]]), np.array([stated[1]]))
        if outside := sum(not point.are_within(stimulus.shape).all() for stimulus in stimuli):
            default += f", which lies outside {outside} of the {len(stimuli)} images"
    if not any(known):
        return f"The starting point of every trial is taken to be {default}."
    rest = "" if all(known) else f" The others start at {default}."
    count = f"{sum(known):,} of the {len(known):,} trials"
    return f"The dataset records the starting point of {count}.{rest}"


def typical_length(dataset: Dataset) -> int:
    """The median number of fixations in a trial."""
    each = (dataset.fixations or {}).values()
    return median_high(len(positions) for points in each for positions in points.trials())


def typical_starts(dataset: Dataset) -> dict[str, tuple[float, float]]:
    """By image: the median of its recorded starting points, or else the stated one."""
    stated = dataset.starting_point
    return ({s.id: stated for s in dataset.stimuli} if stated else {}) | {
        id: (float(np.median(points.x)), float(np.median(points.y)))
        for id, points in dataset.starting_points.items()
        if len(points)
    }


def _names(points: Fixations, position: int) -> tuple[str, str]:
    subject = "" if points.subject is None else str(points.subject[position])
    return subject, "1" if points.trial is None else str(points.trial[position])
