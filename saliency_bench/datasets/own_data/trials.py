"""Finding trials, and each fixation's place in its own, among the rows of a table."""

from collections.abc import Hashable, Sequence
from typing import TypeVar

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.fixations import indices_in_runs

Columns = dict[str, Array]
_Name = TypeVar("_Name", bound=Hashable)


def codes(cells: Sequence[_Name]) -> tuple[list[_Name], Array]:
    """The distinct values in order of appearance, and which of them each cell holds."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(cells))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, cells), np.intp, len(cells))


def run_starts(columns: Columns, *names: str) -> Array:
    """Which rows differ from the one before in any of those columns that are there."""
    starts: Array = np.arange(len(columns["x"])) == 0
    for name in (name for name in names if name in columns):
        starts[1:] |= columns[name][1:] != columns[name][:-1]
    return starts


def one_eye(columns: Columns) -> Array:
    """The rows of each observer's better-tracked eye, since both eyes make the same fixation."""
    observers, eyes = _observers(columns), columns["eye"]
    counts = np.zeros((observers.max(initial=0) + 1, eyes.max(initial=0) + 1))
    np.add.at(counts, (observers, eyes), 1)
    return np.asarray(eyes == counts.argmax(axis=1)[observers])


def places(columns: Columns) -> Array | None:
    """Each fixation's place in its trial, from 1; None where the table does not show it."""
    observers, given = _observers(columns), columns.get("index")
    if given is not None and np.isfinite(given).all():
        # A count that never starts again, such as a row number, shows only the order.
        runs_on = len(np.unique(observers + 1j * given)) == len(given) and np.ptp(columns["image"])
        if not runs_on:
            return np.asarray(given + (given.min() == 0)).astype(np.int32)
    if "subject" not in columns:
        return None
    clock = next(
        (c for c in (given, columns.get("onset")) if c is not None and np.isfinite(c).all()), None
    )
    # An observer who comes back to an image after others has begun a new trial.
    order = np.argsort(observers, kind="stable")
    starts = _trial_starts(columns, observers, order)
    grouped = np.lexsort(
        (*([] if clock is None else [clock]), columns["image"], columns["trial"], observers)
    )
    group_starts = _trial_starts(columns, observers, grouped)
    scattered = starts.sum() > 2 * group_starts.sum() and starts.mean() > 0.5
    goes_back = np.diff(order if clock is None else clock[order]) < 0
    if clock is not None and (scattered or goes_back[~starts[1:]].sum() > 0.3 * (~starts).sum()):
        order, starts = grouped, group_starts
    elif scattered:
        return None
    else:  # The rows are in order, so a clock that starts again marks another trial.
        starts[1:] |= goes_back
    result = np.empty(len(order), np.int32)
    result[order] = indices_in_runs(np.cumsum(starts))
    return result


def _trial_starts(columns: Columns, observers: Array, order: Array) -> Array:
    ordered = {name: columns[name][order] for name in ("x", "trial", "image")}
    return run_starts(ordered | {"subject": observers[order]}, "subject", "trial", "image")


def _observers(columns: Columns) -> Array:
    if "subject" not in columns:
        return np.zeros(len(columns["x"]), np.intp)
    return codes(columns["subject"].tolist())[1]
