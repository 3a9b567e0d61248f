"""The scanpaths to compare, checked and stored end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from saliency_bench.core.arrays import Array, Shape, to_numpy
from saliency_bench.core.errors import BenchError

MOST_FIXATIONS = 5000
"""In one scanpath. STDE's time grows with the cube of this number."""


class ImagePaths(NamedTuple):
    """The scanpaths of one image. Each human path is compared with each predicted path."""

    human: Sequence[object]
    predicted: Sequence[object]
    size: Shape


@dataclass(frozen=True)
class Pairs:
    """Pairs of scanpaths, from any number of images."""

    fixations: Array
    """3 x N: x, y and duration of every path, one path after the other."""
    lengths: Array
    """The number of fixations of each path."""
    sizes: Array
    """2 x paths: the height and width of each path's image."""
    counts: Array
    """Images x 2: the numbers of human and of predicted paths, which are stored in that order."""
    human: Array
    predicted: Array
    """For each pair, the positions of its two paths."""

    @classmethod
    def of(cls, images: Sequence[ImagePaths]) -> Self:
        paths = [as_path(path) for image in images for path in (*image.human, *image.predicted)]
        counts = np.array([(len(image.human), len(image.predicted)) for image in images])
        sizes = np.array([_as_size(image.size) for image in images])
        human_count, predicted_count = counts.T
        pair_counts = human_count * predicted_count
        row, column = np.divmod(positions_within(pair_counts), predicted_count.repeat(pair_counts))
        first_human = starts_of(counts.sum(axis=1))
        return cls(
            fixations=joined(paths),
            lengths=np.fromiter(map(len, paths), np.intp),
            sizes=sizes.T.repeat(counts.sum(axis=1), axis=1),
            counts=counts,
            human=first_human.repeat(pair_counts) + row,
            predicted=(first_human + human_count).repeat(pair_counts) + column,
        )

    def points(self) -> Array:
        """Each fixation as the complex number x + iy, with which NumPy finds distances fastest."""
        points = np.empty(self.fixations.shape[1], np.complex128)
        points.real, points.imag = self.fixations[:2]
        return points

    def image_sizes(self) -> Array:
        """2 x N: the height and width of each fixation's image."""
        return self.sizes.repeat(self.lengths, axis=1)

    def sum_by_path(self, values: Array) -> Array:
        """From one value for each fixation."""
        paths = np.arange(len(self.lengths)).repeat(self.lengths)
        return np.bincount(paths, values, len(self.lengths))

    def in_either(self, paths: Array) -> Array:
        """From a mask of the paths, the mask of the pairs that contain one of them."""
        return np.asarray(paths[self.human] | paths[self.predicted])

    def matrices(self, scores: Array) -> list[Array]:
        """From one score for each pair, a human x predicted matrix for each image."""
        starts = starts_of(self.counts.prod(axis=1)).tolist()
        return [
            scores[start : start + rows * columns].reshape(rows, columns)
            for start, (rows, columns) in zip(starts, self.counts.tolist(), strict=True)
        ]


def as_path(path: object) -> Array:
    """An n x 3 array. A path without durations gets NaN for them."""
    try:
        rows = np.asarray(path if type(path) is np.ndarray else to_numpy(path), np.float64)
    except (TypeError, ValueError):
        raise BenchError(
            "A scanpath must be an array of numbers, with one row of x, y and duration for each "
            "fixation."
        ) from None
    if rows.ndim == 2 and rows.shape[1] == 3 and len(rows) <= MOST_FIXATIONS:
        return rows
    if rows.size == 0:
        return np.empty((0, 3))
    if rows.ndim != 2 or rows.shape[1] not in (2, 3):
        raise BenchError(
            "A scanpath must have one row for each fixation, with the columns x, y and, if it is "
            f"known, duration. This one has the shape {rows.shape}."
        )
    if len(rows) > MOST_FIXATIONS:
        raise BenchError(
            f"A scanpath has {len(rows)} fixations, and the limit is {MOST_FIXATIONS}. "
            "If these are gaze samples, detect the fixations first."
        )
    return np.column_stack([rows, np.full(len(rows), np.nan)])


def joined(paths: Sequence[Array]) -> Array:
    """3 x N: the checked fixations of all the paths."""
    fixations = np.concatenate([np.empty((0, 3)), *paths]).T.copy()
    if not np.isfinite(fixations[:2]).all():
        raise BenchError("A scanpath has a NaN or infinite coordinate. Remove that fixation.")
    if (fixations[2] < 0).any() or np.isinf(fixations[2]).any():
        raise BenchError("A scanpath has a negative or infinite duration. Use NaN for unknown.")
    return fixations


def starts_of(lengths: Array) -> Array:
    return np.asarray(lengths.cumsum() - lengths)


def positions_within(lengths: Array) -> Array:
    """
    >>> positions_within(np.array([2, 0, 3])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.asarray(np.arange(lengths.sum()) - starts_of(lengths).repeat(lengths))


def _as_size(size: Shape) -> tuple[float, float]:
    try:
        height, width = map(float, size)
    except (TypeError, ValueError):
        height = width = np.nan
    if not (1 <= height < np.inf and 1 <= width < np.inf):
        raise BenchError(f"size must be the image's (height, width) in pixels, not {size!r}.")
    return height, width
