"""Where observers looked on one image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import BenchError

# Isolated points have no fixated neighbours; a blur of one pixel's width already exceeds this.
_MOST_ENCLOSED_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Fixations:
    """Coordinates in pixels from 0, in recorded order; (x, y) lies in pixel (floor x, floor y)."""

    x: Array
    y: Array
    subject: Array | None = None
    index: Array | None = None
    """The place in its trial, from 1."""
    onset: Array | None = None
    duration: Array | None = None
    """Both in milliseconds; the onset counts from the start of the trial."""
    group: Array | None = None
    weight: Array | None = None
    """Set by `--weight`, with a mean of 1 over the dataset."""

    def __post_init__(self) -> None:
        for name, values in self.columns().items():
            dtype = None if name in ("subject", "index", "group") else np.float64
            object.__setattr__(self, name, np.asarray(values, dtype))
        if self.x.ndim != 1 or any(c.shape != self.x.shape for c in self.columns().values()):
            raise BenchError(f"{', '.join(self.columns())} must be lists of the same length")

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: Array) -> Self:
        return type(self)(**{name: values[which] for name, values in self.columns().items()})

    def columns(self) -> dict[str, Array]:
        """Those that are known."""
        return {name: values for name, values in vars(self).items() if values is not None}

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        shared = [name for name in parts[0].columns() if all(name in p.columns() for p in parts)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in shared})

    def total(self) -> float:
        """Their number, or the sum of their weights."""
        return len(self) if self.weight is None else float(self.weight.sum())

    def within(self, shape: Shape) -> Self:
        """Without those that are off the image or empty."""
        inside = (self.x >= 0) & (self.x < shape[1]) & (self.y >= 0) & (self.y < shape[0])
        return self if inside.all() else self[inside]

    def pixels(self, shape: Shape) -> Array:
        """Indices into the flattened image."""
        return self.y.astype(np.intp) * shape[1] + self.x.astype(np.intp)

    def distinct(self, shape: Shape) -> Self:
        """One per fixated pixel."""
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
