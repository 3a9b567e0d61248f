"""Fixations that come as one image or matrix for each stimulus."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from saliency_bench.core import settings
from saliency_bench.core.arrays import Array, Shape, shape_of, size_text
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.core.fixations import Fixations, indices_in_runs
from saliency_bench.datasets.base import Dataset, checked
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import JPEG_SUFFIXES, decode_map, naming, read_mat
from saliency_bench.imaging.resize import resize

_IMAGES_FOR_SIGMA = 20


def points_from_matrix(matrix: Array, stimulus: Stimulus, *, lossy: bool = False) -> Fixations:
    if shape_of(matrix) != stimulus.shape:
        sizes = size_text(shape_of(matrix)), size_text(stimulus.shape)
        raise BenchError(f"it is {sizes[0]}, but image {stimulus.id} is {sizes[1]}")
    return Fixations.from_map(matrix, lossy=lossy)


def read_point_files(
    stimuli: Sequence[Stimulus], paths: Mapping[str, Path]
) -> dict[str, Fixations]:
    """Decoding thousands of full-size matrices takes a while, so the points are cached."""

    def read_workers(stimulus: Stimulus) -> Fixations:
        with naming(path := paths[stimulus.id]):
            return read_gaze(path.read_bytes(), stimulus.shape)

    if stimuli and _holds_gaze(paths[stimuli[0].id]):
        found = checked("Some point files cannot be used", read_workers, stimuli)
        return {stimulus.id: points for stimulus, points in zip(stimuli, found, strict=True)}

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


def _holds_gaze(path: Path) -> bool:
    if path.suffix.lower() != ".mat":
        return False
    with naming(path):
        return "gaze" in read_mat(path.read_bytes())


def read_gaze(content: bytes, shape: Shape | None = None) -> Fixations:
    """SALICON's form: a struct for each worker, whose `fixations` are rows of (x, y) from 1."""
    from scipy.io import loadmat

    variables = loadmat(io.BytesIO(content), variable_names=["gaze", "resolution"])
    if shape and (theirs := tuple(np.ravel(variables.get("resolution", shape)).tolist())) != shape:
        raise BenchError(
            f"its resolution is {theirs}, but its image's height and width are {shape}"
        )
    workers = variables["gaze"].ravel()
    trials = [np.reshape(worker["fixations"], (-1, 2)).astype(np.float64) - 1 for worker in workers]
    subjects = np.repeat(np.arange(1, len(trials) + 1), [len(trial) for trial in trials])
    x, y = np.concatenate([np.empty((0, 2)), *trials]).T
    return Fixations(x, y, subjects, index=indices_in_runs(subjects))


def fitted_sigma(dataset: Dataset) -> float:
    """The blur, to 0.1 px, under which the points correlate best with the shipped densities."""
    fixations, densities = dataset.fixations or {}, dataset.densities or {}
    fixated = [stimulus for stimulus in dataset.stimuli if len(fixations[stimulus.id])]
    sample = fixated[:: max(1, len(fixated) // _IMAGES_FOR_SIGMA)]

    def fit() -> float:
        from scipy.optimize import minimize_scalar

        targets = [resize(dataset.read_density(s), s.shape, "bicubic").ravel() for s in sample]

        def misfit(log_sigma: float) -> float:
            sigma = np.exp(log_sigma)
            blurred = (blur_points(fixations[s.id], s.shape, sigma, mirror=False) for s in sample)
            pairs = zip(blurred, targets, strict=True)
            return -float(sum(np.corrcoef(a.ravel(), b)[0, 1] for a, b in pairs if b.any()))

        best = minimize_scalar(misfit, bounds=np.log([1, 100]), options={"xatol": 1e-3})
        return round(float(np.exp(best.x)), 1)

    key = [(fixations[s.id].pixels(s.shape).tolist(), file_digest(densities[s.id])) for s in sample]
    return Cache.default().remember(("sigma", key), fit)
