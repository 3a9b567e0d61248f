"""The benchmark's rules for a submission."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from saliency_bench.core import settings
from saliency_bench.core.arrays import as_plane, shape_of, size_text
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.threads import thread_map
from saliency_bench.evaluation.map_files import MapFiles
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import JPEG_SUFFIXES, TIFF_SUFFIXES, decode_layers, naming
from saliency_bench.metrics.probability import is_log_density, refuse_near_miss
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
    jobs: int | None = None,
    data_dir: str | Path | None = None,
) -> Validated:
    """Decode every map of a zip archive, and raise one error that lists all faults."""
    if Path(archive).is_dir():
        raise BenchError(f"{archive} is a folder; bench export makes an archive of one.")
    files = MapFiles(archive)
    loaded = load_dataset(dataset, data_dir)
    indices, problems = _locate(files, [stimulus.id for stimulus in loaded.stimuli])

    def check(stimulus: Stimulus) -> bool | str:
        index = indices[stimulus.id]
        try:
            with naming(files.names[index]):
                return _check_map(files.read(index), files.suffix(index), stimulus)
        except BenchError as error:
            return str(error)

    present = [stimulus for stimulus in loaded.stimuli if stimulus.id in indices]
    outcomes = list(thread_map(check, present, jobs or settings.available_cores(), "Validating"))
    problems = [outcome for outcome in outcomes if isinstance(outcome, str)] + problems
    if True in outcomes and False in outcomes:
        rarer = outcomes.count(True) < outcomes.count(False)
        example = files.names[indices[present[outcomes.index(rarer)].id]]
        problems.append(
            f"{outcomes.count(True)} files are log densities and {outcomes.count(False)} are not "
            f"(see {example}); it must be all or none"
        )
    refuse(f"{archive} is not a valid submission for {loaded.name}", problems)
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


def _check_map(content: bytes, suffix: str, stimulus: Stimulus) -> bool:
    """Whether it is a log density."""
    layers = decode_layers(content, suffix)
    if layers.ndim == 3 and layers.shape[2] in (2, 4):
        raise BenchError("it has an alpha channel, which the benchmark does not accept")
    if layers.ndim != 2 and layers.shape[2:] != (3,):
        raise BenchError(f"its shape is {layers.shape}, not height x width")
    plane = as_plane(layers)
    if shape_of(plane) != stimulus.shape:
        sizes = size_text(shape_of(plane)), size_text(stimulus.shape)
        raise BenchError(f"it is {sizes[0]}, but must be exactly {sizes[1]}")
    if suffix != ".npy":
        return False
    refuse_near_miss(plane)
    return is_log_density(plane)
