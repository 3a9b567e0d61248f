"""Where observers looked on one image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import BenchError

LABELS = ("subject", "trial", "group")
"""The columns that hold names, not quantities."""
# Isolated points have no fixated neighbours; a blur of one pixel's width already exceeds this.
_MOST_ENCLOSED_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Fixations:
    """The fixations of all observers on one image, as arrays of one length.

    A trial is one observer's one viewing of the image, recorded from one eye. Only `x` and `y`
    are required. Each other column is None where it is not known.

    Parameters
    ----------
    x, y : array_like of float
        The position in pixels from the image's top left corner. The point (x, y) lies in the
        pixel (floor x, floor y).
    subject : array_like of int or str, optional
        The observer's id.
    index : array_like of int, optional
        The fixation index: 1 for the first fixation of a trial, 2 for the second. A fixation that
        is dropped keeps its index, so the indices of a trial may have gaps.
    onset : array_like of float, optional
        When the fixation began, in milliseconds from the start of its trial.
    duration : array_like of float, optional
        How long the fixation lasted, in milliseconds.
    group : array_like of int or str, optional
        The observer's group or the trial's condition.
    weight : array_like of float, optional
        How much the fixation counts. `--weight` sets it, with a mean of 1 over the dataset.
    trial : array_like of int or str, optional
        An id that, together with `subject`, names one trial on this image.

    Raises
    ------
    BenchError
        If the columns are not one-dimensional, or differ in length.

    Examples
    --------
    >>> points = Fixations([10, 50, 30], [5, 5, 20], subject=["a", "b", "a"])
    >>> points[points.subject == "a"].x.tolist()
    [10.0, 30.0]
    """

    x: Array
    y: Array
    subject: Array | None = None
    index: Array | None = None
    onset: Array | None = None
    duration: Array | None = None
    group: Array | None = None
    weight: Array | None = None
    trial: Array | None = None

    def __post_init__(self) -> None:
        for name, values in self.columns().items():
            dtype = None if name in (*LABELS, "index") else np.float64
            object.__setattr__(self, name, np.asarray(values, dtype))
        if self.x.ndim != 1 or any(c.shape != self.x.shape for c in self.columns().values()):
            raise BenchError(f"{', '.join(self.columns())} must be lists of the same length")

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: Array) -> Self:
        return type(self)(**{name: values[which] for name, values in self.columns().items()})

    def columns(self) -> dict[str, Array]:
        """Return the columns that are known, by name."""
        return {name: values for name, values in vars(self).items() if values is not None}

    def trials(self) -> list[Array]:
        """Return, for each trial, the positions of its fixations in the order of their index.

        Returns
        -------
        list of ndarray of int
            One array for each trial, sorted by `subject` and then by `trial`. With one of them as
            `positions`, `points[positions]` is that trial's scanpath.

        Raises
        ------
        BenchError
            If `trial` or `index` is not known. `Dataset.column` says why.

        Examples
        --------
        >>> points = Fixations([1, 2, 3], [1, 2, 3], ["a", "b", "a"], [2, 1, 1], trial=[1, 1, 1])
        >>> [positions.tolist() for positions in points.trials()]
        [[2, 0], [1]]
        """
        if not len(self):
            return []
        if self.trial is None or self.index is None:
            raise BenchError("Trials need the columns trial and index, and one is not known.")
        names = [self.trial] if self.subject is None else [self.trial, self.subject]
        order = np.lexsort([self.index, *names])
        changes = np.any([name[order][1:] != name[order][:-1] for name in names], axis=0)
        return np.split(order, np.flatnonzero(changes) + 1)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        shared = [name for name in parts[0].columns() if all(name in p.columns() for p in parts)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in shared})

    def total(self) -> float:
        """Return the number of fixations, or the sum of their weights."""
        return len(self) if self.weight is None else float(self.weight.sum())

    def are_within(self, shape: Shape) -> Array:
        """Return, for each fixation, whether it lies on an image of this (height, width)."""
        return (self.x >= 0) & (self.x < shape[1]) & (self.y >= 0) & (self.y < shape[0])

    def within(self, shape: Shape) -> Self:
        """Return the fixations that lie on an image of this (height, width)."""
        inside = self.are_within(shape)
        return self if inside.all() else self[inside]

    def pixels(self, shape: Shape) -> Array:
        """Return each fixation's position in the flattened image."""
        return self.y.astype(np.intp) * shape[1] + self.x.astype(np.intp)

    def distinct(self, shape: Shape) -> Self:
        """Return one fixation for each fixated pixel."""
        y, x = np.divmod(np.unique(self.pixels(shape)), shape[1])
        return type(self)(x, y)

    def look_normalised(self) -> bool:
        """Whether the coordinates are fractions of the image, not pixels."""
        both = np.abs(np.concatenate([self.x, self.y]))
        both = both[np.isfinite(both)]
        # Trackers that report fractions also report a few glances past the screen's edge.
        return bool((both % 1 != 0).any() and np.mean(both <= 1) >= 0.9)

    @classmethod
    def from_map(cls, plane: Array, *, lossy: bool = False, dense: bool = False) -> Self:
        """Read a binary map, or a map of counts. A lossy one is cut at half its range.

        `dense` allows fixated pixels to fill whole regions, as those of many images do.
        """
        grey = (
            np.count_nonzero((plane > plane.max() / 8) & (plane < plane.max() * 0.875))
            if lossy
            else 0
        )
        if lossy:
            if 0 < plane.max() < 128:
                raise BenchError("its points are too faint to tell from JPEG noise; use PNG")
            plane = plane > plane.max() / 2
        marked = plane != 0
        y, x = np.divmod(np.flatnonzero(marked), plane.shape[1])
        if len(x) == 0:
            return cls(x, y)
        values = plane[y, x].astype(np.float64)
        counts = values / values.min()
        if not np.allclose(counts, np.rint(counts), rtol=0, atol=1e-4):
            counts = values
        neighbours = _fixated_neighbours(marked, y, x)
        # Single points seldom touch, unless they are so many that they fill the image.
        patches = np.mean(neighbours == 4) > _MOST_ENCLOSED_SHARE or (
            neighbours.all() and 20 <= len(x) < marked.size / 10
        )
        if patches and not dense and np.ptp(values) == 0 and grey < len(x) / 2:
            raise BenchError(
                "each fixation in it is a disc, whose every pixel would count as a fixation. Give "
                "their centres in fixations.csv"
            )
        if (
            values.min() < 0
            or not np.allclose(counts, np.rint(counts), rtol=0, atol=1e-4)
            or (not dense and counts.max() > 254)
            or (not dense and np.mean(neighbours == 4) > _MOST_ENCLOSED_SHARE)
        ):
            raise BenchError(
                "it looks like a blurred map (a density), not single fixated pixels on black"
            )
        repeats = np.rint(counts).astype(np.intp)
        return cls(np.repeat(x, repeats), np.repeat(y, repeats))


def indices_in_runs(trials: Array) -> Array:
    """1, 2, 3, ... within each run of equal values.

    >>> indices_in_runs(np.array([7, 7, 7, 2, 2])).tolist()
    [1, 2, 3, 1, 2]
    """
    steps = np.arange(len(trials), dtype=np.int32)
    starts = np.concatenate([[True], trials[1:] != trials[:-1]])[: len(trials)]
    return np.asarray(steps + 1 - np.maximum.accumulate(steps * starts))


def _fixated_neighbours(marked: Array, y: Array, x: Array) -> Array:
    framed = np.pad(marked, 1)
    sides = framed[y, x + 1], framed[y + 2, x + 1], framed[y + 1, x], framed[y + 1, x + 2]
    return np.asarray(np.sum(sides, axis=0))
