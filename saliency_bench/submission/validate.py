"""The benchmark's rules for a submission."""

import math
import posixpath
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from saliency_bench.core.arrays import as_plane, shape_of, size_text
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.progress import notice
from saliency_bench.core.vocabulary import Kind
from saliency_bench.datasets.base import Dataset
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import (
    IMAGE_SUFFIXES,
    TIFF_SUFFIXES,
    decode_layers,
    exif_orientation,
    naming,
)
from saliency_bench.maps.containers import MapFiles
from saliency_bench.maps.prediction import Reading, log_sum_exp, make_prediction

# The benchmark's reader also lists .mat, but crashes on every such file.
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tiff", ".npy")


@dataclass(frozen=True)
class Validated:
    maps: int
    probabilistic: bool

    def __str__(self) -> str:
        if not self.probabilistic:
            return f"{self.maps} maps"
        return (
            f"{self.maps} log densities. Declare the entry probabilistic when you send it: the "
            "benchmark does not detect that, and would score the logarithms as a map"
        )


def check_archive(files: MapFiles, dataset: Dataset, kind: Kind | None, jobs: int) -> Validated:
    for note in dataset.notes:
        notice(note)
    indices, problems = _locate(files, [stimulus.id for stimulus in dataset.stimuli])
    present = [stimulus for stimulus in dataset.stimuli if stimulus.id in indices]
    work, pixels = partial(_check, files, indices, kind), sum(math.prod(s.shape) for s in present)
    executor = Executor(jobs, may_use_processes=True)
    outcomes = list(executor.map(work, present, "Validating", pixels=pixels))
    problems = [outcome for outcome in outcomes if isinstance(outcome, str)] + problems
    if True in outcomes and False in outcomes:
        rarer = outcomes.count(True) < outcomes.count(False)
        example = files.names[indices[present[outcomes.index(rarer)].id]]
        problems.append(
            f"{outcomes.count(True)} files are log densities and {outcomes.count(False)} are not "
            f"(see {example}); it must be all or none"
        )
    refuse(f"{files.given} is not a valid submission for {dataset.name}", problems)
    return Validated(len(present), all(outcomes))


def _locate(files: MapFiles, ids: list[str]) -> tuple[dict[str, int], list[str]]:
    """The benchmark takes every member, of any type, whose stem ends with an image's id."""
    members: dict[str, list[str]] = {id: [] for id in ids}
    for name in files.members:
        stem = posixpath.splitext(name)[0]
        # In a dataset of the user's own, one id may end with another.
        owner = next((stem[n:] for n in range(len(stem)) if stem[n:] in members), None)
        if owner and ".ds_store" not in name.lower() and "__macosx" not in name.lower():
            members[owner].append(name)
    readable = {name: i for i, name in enumerate(files.names) if files.suffix(i) in _SUFFIXES}
    indices, problems = {}, []
    for id, names in members.items():
        if len(names) > 1:
            problems.append(f"{id} is there more than once, to the benchmark: {', '.join(names)}")
        elif names and (name := PurePosixPath(names[0]).as_posix()) in readable:
            indices[id] = readable[name]
        else:
            unreadable = f"; the benchmark cannot read {names[0]}" if names else ""
            problems.append(f"{id} is missing (as .png, .jpg, .tiff or .npy){unreadable}")
    return indices, problems


def _check(
    files: MapFiles, indices: dict[str, int], kind: Kind | None, stimulus: Stimulus
) -> bool | str:
    """Whether an image's map is a log density or, if the map is faulty, the error message."""
    index = indices[stimulus.id]
    try:
        with naming(files.names[index]):
            return _check_map(files.read(index), files.suffix(index), stimulus, kind)
    except BenchError as error:
        return str(error)


def _check_map(content: bytes, suffix: str, stimulus: Stimulus, kind: Kind | None) -> bool:
    layers = decode_layers(content, suffix)
    if layers.ndim == 3 and layers.shape[2] in (2, 4):
        raise BenchError("it has an alpha channel, which the benchmark does not accept")
    if layers.ndim != 2 and layers.shape[2:] != (3,):
        raise BenchError(f"its shape is {layers.shape}, not height x width")
    plane = as_plane(layers)
    if shape_of(plane) != stimulus.shape:
        sizes = size_text(shape_of(plane)), size_text(stimulus.shape)
        raise BenchError(f"it is {sizes[0]}, but must be exactly {sizes[1]}")
    if suffix in IMAGE_SUFFIXES - TIFF_SUFFIXES and exif_orientation(content) != 1:
        raise BenchError("it carries an EXIF rotation, which the benchmark would ignore")
    prediction = make_prediction(plane, None, Reading(None if kind == "log-density" else kind))
    is_log = "log density" in prediction.events
    if is_log and layers.ndim != 2:
        raise BenchError("it is a log density in three channels; the benchmark needs one")
    if not is_log and (kind == "log-density" or (kind is None and plane.max() < 0)):
        raise BenchError(f"its log-sum-exp is {log_sum_exp(plane):.4f}, and a log density's is 0")
    return is_log
