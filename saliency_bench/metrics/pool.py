"""The fixations of a whole dataset, as negatives for shuffled AUC."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.fixations import Fixations
from saliency_bench.metrics.location import Negatives


class FixationPool:
    """All fixations, rescaled once for each image size.

    An image's own fixations are subtracted from the counts, so that all images share one pool.
    """

    def __init__(self, images: Iterable[tuple[Fixations, Shape]]) -> None:
        by_shape: dict[Shape, list[Fixations]] = {}
        for points, shape in images:
            by_shape.setdefault(shape, []).append(points)
        self._coordinates = {
            shape: (np.concatenate([p.x for p in sets]), np.concatenate([p.y for p in sets]))
            for shape, sets in by_shape.items()
        }
        weights = [p.weight for sets in by_shape.values() for p in sets if p.weight is not None]
        self._weights = np.concatenate(weights) if weights else None
        self._on = lru_cache(maxsize=8)(self._rescale)

    def negatives(self, own: Fixations, shape: Shape) -> Negatives:
        return Negatives(*self._on(shape), own.pixels(shape), own.weight)

    def _rescale(self, shape: Shape) -> tuple[Array, Array | None]:
        height, width = shape
        pieces = [
            np.minimum((y * (height / their_height)).astype(np.intp), height - 1) * width
            + np.minimum((x * (width / their_width)).astype(np.intp), width - 1)
            for (their_height, their_width), (x, y) in self._coordinates.items()
        ]
        if self._weights is not None:
            totals = np.bincount(np.concatenate(pieces), self._weights)
            return np.flatnonzero(totals), totals[totals > 0]
        pixels = np.sort(np.concatenate(pieces))
        if len(pixels) <= 2 * height * width:
            return pixels, None
        # Merging repeats bounds the work per image by its size, however large the dataset.
        return np.unique(pixels, return_counts=True)
