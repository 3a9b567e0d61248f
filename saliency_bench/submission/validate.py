"""The benchmark's rules for a submission."""

import math
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from saliency_bench.core import settings
from saliency_bench.core.arrays import as_plane, shape_of, size_text
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.datasets.base import Dataset
from saliency_bench.execution import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import (
    IMAGE_SUFFIXES,
    JPEG_SUFFIXES,
    TIFF_SUFFIXES,
    decode_layers,
    exif_orientation,
    naming,
)
from saliency_bench.prediction.map_files import MapFiles, ZipFiles
from saliency_bench.prediction.reading import Kind, Reading, log_sum_exp, make_prediction
from saliency_bench.registry.datasets import DatasetLike, load_dataset

_SUFFIXES = JPEG_SUFFIXES | TIFF_SUFFIXES | {".png", ".npy"}


@dataclass(frozen=True)
class Validated:
    maps: int
    probabilistic: bool

    def __str__(self) -> str:
        return f"{self.maps} {'log densities' if self.probabilistic else 'maps'}"


def validate(
    archive: str | os.PathLike[str],
    dataset: DatasetLike,
    *,
    kind: Kind | None = None,
    jobs: int | None = None,
    data_dir: str | Path | None = None,
) -> Validated:
    """Decode every map of a zip archive, and raise one error that lists all faults."""
    if Path(archive).is_dir():
        raise BenchError(f"{archive} is a folder; bench export makes an archive of one.")
    if not Path(archive).expanduser().exists():
        raise BenchError(f"{archive} does not exist.")
    loaded, jobs = load_dataset(dataset, data_dir), jobs or settings.available_cores()
    return check_archive(Path(archive).expanduser(), loaded, Reading(kind).kind, jobs)


def check_archive(archive: Path, dataset: Dataset, kind: Kind | None, jobs: int) -> Validated:
    files = ZipFiles(archive)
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
    refuse(f"{archive} is not a valid submission for {dataset.name}", problems)
    return Validated(len(present), all(outcomes))


def _locate(files: MapFiles, ids: list[str]) -> tuple[dict[str, int], list[str]]:
    found: dict[str, list[int]] = {id: [] for id in ids}
    tops = set()
    for index, name in enumerate(files.names):
        stem = str(PurePosixPath(name).with_suffix(""))
        top, id = ("", stem) if stem in found else stem.partition("/")[::2]
        if id in found and files.suffix(index) in _SUFFIXES:
            found[id].append(index)
            tops.add(top)
    problems = [
        f"{id} is there more than once: {', '.join(files.names[index] for index in indices)}"
        for id, indices in found.items()
        if len(indices) > 1
    ]
    if len(tops) > 1:
        problems.append("the maps are spread over several top-level folders")
    problems += [f"{id} is missing (as .png, .jpg, .tiff or .npy)" for id in ids if not found[id]]
    return {id: indices[0] for id, indices in found.items() if indices}, problems


def _check(
    files: MapFiles, indices: dict[str, int], kind: Kind | None, stimulus: Stimulus
) -> bool | str:
    """Whether it is a log density, or what is wrong with it."""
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
    if is_log and suffix != ".npy":
        raise BenchError("the benchmark takes a log density only as .npy")
    if not is_log and (kind == "log-density" or (kind is None and plane.max() < 0)):
        raise BenchError(f"its log-sum-exp is {log_sum_exp(plane):.4f}, and a log density's is 0")
    return is_log
