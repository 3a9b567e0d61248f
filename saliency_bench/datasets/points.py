"""Fixations that come as one image or matrix for each stimulus."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from saliency_bench.cache import Cache
from saliency_bench.core import settings
from saliency_bench.core.arrays import Array, shape_of, size_text
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.core.fixations import Fixations
from saliency_bench.execution import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import JPEG_SUFFIXES, decode_map, naming


def points_from_matrix(matrix: Array, stimulus: Stimulus, *, lossy: bool = False) -> Fixations:
    if shape_of(matrix) != stimulus.shape:
        sizes = size_text(shape_of(matrix)), size_text(stimulus.shape)
        raise BenchError(f"it is {sizes[0]}, but image {stimulus.id} is {sizes[1]}")
    return Fixations.from_map(matrix, lossy=lossy)


def read_point_files(
    stimuli: Sequence[Stimulus], paths: Mapping[str, Path]
) -> dict[str, Fixations]:
    """Decoding thousands of full-size matrices takes a while, so the points are cached."""

    def read(stimulus: Stimulus) -> Fixations:
        path = paths[stimulus.id]
        with naming(path):
            matrix = decode_map(path.read_bytes(), path.suffix, stimulus.exif_rule)
            lossy = path.suffix.lower() in JPEG_SUFFIXES | {".webp"}
            return points_from_matrix(matrix, stimulus, lossy=lossy)

    def read_all() -> Array:
        executor, failure = Executor(settings.available_cores()), "Some point files cannot be used"
        return pack(list(executor.map(read, stimuli, "Reading fixations", failure=failure)))

    files = [(s.shape, s.exif_rule, paths[s.id].suffix, file_digest(paths[s.id])) for s in stimuli]
    key = ("points", files)
    return unpack(Cache.default().remember(key, read_all), stimuli)


def pack(point_sets: Sequence[Fixations]) -> Array:
    """Whole-pixel points as rows of (image, x, y), to be cached as one array."""
    rows = [np.c_[np.full(len(p), index), p.x, p.y] for index, p in enumerate(point_sets)]
    return np.concatenate(rows).astype(np.int32)


def unpack(rows: Array, stimuli: Sequence[Stimulus]) -> dict[str, Fixations]:
    pieces = np.split(rows, np.searchsorted(rows[:, 0], np.arange(1, len(stimuli))))
    return {s.id: Fixations(p[:, 1], p[:, 2]) for s, p in zip(stimuli, pieces, strict=True)}
