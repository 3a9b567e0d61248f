"""The rows of a study while they are being read, with what has been learnt about them."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.datasets.facts import FILE, SETTINGS, Fact
from saliency_bench.datasets.own_data.headings import Header
from saliency_bench.datasets.own_data.settings import StudySettings

OBSERVER = ("part", "recording", "block", "subject")
"""Rows that agree in these columns were recorded one after the other. A part is one file, or one
of several that were joined, or one scanpath in JSON."""


@dataclass
class Table:
    header: Header
    stated: StudySettings
    columns: dict[str, Array] = field(default_factory=dict)
    """Numbers, or codes for names. An image's code is its position in the study, and is negative
    for another slide."""
    names: dict[str, list[str]] = field(default_factory=dict)
    """What the codes of each column stand for."""
    relative: bool = False
    """Whether x and y are relative to the image. `other_x` and `other_y` are the other pair."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many rows were left out, by the reason."""
    unusable: dict[str, str] = field(default_factory=dict)
    """Why a column cannot be used. That matters only once it is asked for."""
    doubts: list[str] = field(default_factory=list)
    """Questions that the user must answer before anything is scored."""
    facts: dict[str, Fact] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns["x"])

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> Array:
        return self.columns[role]

    def take(self, rows: Array) -> None:
        for role, values in self.columns.items():
            self.columns[role] = values[rows]

    def skip(self, which: Array, reason: str) -> None:
        if which.any():
            self.skipped[reason] += int(which.sum())
            self.take(~which)

    def give_up(self, role: str, why: str) -> None:
        self.columns.pop(role, None)
        self.unusable.setdefault(role, why)

    def learn(self, name: str, value: str, source: str) -> None:
        self.facts[name] = Fact(name, value, source)

    def learn_column(self, name: str, role: str, remark: str = "") -> None:
        source = SETTINGS if role in self.stated.columns else FILE
        self.learn(name, f"The column '{self.header.title(role)}'{remark}", source)

    def key(self, *roles: str) -> Array:
        """A number for each combination of values in those of these columns that exist."""
        return combined(len(self), *(self[role] for role in roles if role in self))


def combined(count: int, *columns: Array) -> Array:
    """Number the distinct combinations of values from 0.

    >>> combined(3, np.array([5, 5, 5]), np.array([0.5, np.nan, 0.5])).tolist()
    [0, 1, 0]
    """
    key = np.zeros(count, np.int32)
    for values in columns if count else ():
        codes = _ranks(values)
        if (size := int(codes.max()) + 1) > 1:
            key = _ranks(key * np.int64(size) + codes) if key.any() else codes
    return key


def _ranks(values: Array) -> Array:
    """Each value's rank among the distinct values. Small whole numbers need no sorting."""
    if values.dtype.kind == "i" and np.ptp(values) < 2 * len(values):
        values = values - values.min()
        return np.asarray((np.cumsum(np.bincount(values) > 0, dtype=np.int32) - 1)[values])
    return np.unique(values, return_inverse=True)[1].astype(np.int32)


def count_of(key: Array) -> int:
    """How many distinct values there are."""
    return int(np.count_nonzero(np.bincount(key)))


def changes(order: Array, *columns: Array) -> Array:
    """In that order of the rows, which ones differ from the row before in any of the columns."""
    differs: Array = np.arange(len(order)) == 0
    for values in (column[order] for column in columns):
        before, after = values[:-1], values[1:]
        differs[1:] |= (before != after) & ((before == before) | (after == after))  # NaN is NaN.
    return differs


def runs(order: Array, *columns: Array) -> Array:
    """Number the stretches of rows that agree in the columns, in that order of the rows.

    >>> runs(np.arange(5), np.array([7, 7, 2, 7, 7])).tolist()
    [0, 0, 1, 2, 2]
    """
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.cumsum(changes(order, *columns)) - 1
    return numbers


def in_order(key: Array, *within: Array) -> Array:
    """The rows sorted by `key` and then by the other columns; ties keep the order of the file."""
    count = len(key)
    # Sorting plain numbers that end in the row's position is several times faster than lexsort.
    ranks = combined(count, key, *within) * np.int64(count) + np.arange(count)
    return np.asarray(np.sort(ranks) % max(count, 1))


def for_each(key: Array, operation: np.ufunc, values: Array) -> Array:
    """The least or the greatest value of each key, as `operation` says, indexed by the key."""
    result = np.zeros(key.max(initial=-1) + 1, values.dtype)
    result[key] = values  # Any one of each key's values is a neutral start.
    operation.at(result, key, values)
    return result
