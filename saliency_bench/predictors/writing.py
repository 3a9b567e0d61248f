"""Predictions as files, for `bench predict` and `bench export`."""

import io
import math
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

from saliency_bench.core.errors import BenchError, abridged, refuse, unknown_name
from saliency_bench.core.files import digest
from saliency_bench.core.outputs import ListedOutput
from saliency_bench.core.progress import notice
from saliency_bench.core.vocabulary import MapFormat
from saliency_bench.datasets.base import checked
from saliency_bench.datasets.own_data import image_files
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.write import OverlayStyle, encode_map, legend_picture, overlay
from saliency_bench.maps.prediction import to_log_density
from saliency_bench.predictors.base import Predictor, executor_for
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.scanpaths import check_gives_maps
from saliency_bench.predictors.source import Source, event_notes

_OVERLAYS = "overlays/"
_LEGEND = f"{_OVERLAYS}legend.png"


@dataclass(frozen=True)
class FileStyle:
    """Which files are written for each image."""

    format: MapFormat
    overlays: OverlayStyle | None = None

    def __post_init__(self) -> None:
        if self.format not in get_args(MapFormat):
            raise unknown_name("format", self.format, get_args(MapFormat))

    def names(self, stimulus: Stimulus) -> list[str]:
        overlays = [f"{_OVERLAYS}{stimulus.id}.jpg"] if self.overlays else []
        return [f"{stimulus.id}.{self.format}", *overlays]

    def holds_logarithms(self, source: Source) -> bool:
        """A density is stored in `.npy` as its logarithm, by which readers tell it from a map."""
        return source.gives_densities and self.format == "npy"


def settled_source(predictor: Predictor, stimuli: Sequence[Stimulus], jobs: int) -> Source:
    return Source.of(predictor).settled(stimuli, executor_for([predictor], jobs))


def map_files(
    source: Source, stimuli: Sequence[Stimulus], style: FileStyle, jobs: int
) -> Generator[tuple[str, bytes], None, None]:
    """Yield each file's name and content. Faults are raised together, after the last good file."""
    check_gives_maps(source)
    executor = executor_for([source.predictor], jobs)
    executor = replace(executor, split_torch=executor.split_torch and len(stimuli) >= jobs)
    source.predictor.prepare(stimuli)
    work = partial(_encode, source, style)
    pixels = sum(math.prod(stimulus.shape) for stimulus in stimuli)
    description, failure = f"Predicting with {source.label}", "Nothing was written"
    events, from_cache = {}, 0
    with closing(executor.map(work, stimuli, description, pixels=pixels, failure=failure)) as done:
        for stimulus, (files, applied, cached) in zip(stimuli, done, strict=True):
            events[stimulus.id] = applied
            from_cache += cached
            yield from files.items()
    source.check_alike(events)
    for line in event_notes(Counter(event for each in events.values() for event in each)):
        notice(line)
    if isinstance(source.predictor, ModelPredictor):
        notice(f"From the cache: {from_cache} of {len(stimuli)} predictions.")


def _encode(
    source: Source, style: FileStyle, stimulus: Stimulus
) -> tuple[dict[str, bytes], tuple[str, ...], bool]:
    picture = Picture(stimulus)
    prediction = source.prediction(stimulus, picture)
    values = prediction.values
    stored = to_log_density(values) if style.holds_logarithms(source) else values
    contents = [encode_map(stored, style.format)]
    if style.overlays:
        content = io.BytesIO()
        overlay(picture.pixels, values, style.overlays).save(content, "JPEG", quality=90)
        contents.append(content.getvalue())
    files = dict(zip(style.names(stimulus), contents, strict=True))
    return files, prediction.events, prediction.from_cache


def write_maps(
    predictor: Predictor,
    stimuli: Sequence[Stimulus],
    out: Path,
    style: FileStyle,
    jobs: int,
) -> None:
    """Write each image's files into `out`."""
    output = ListedOutput(out, "predict")
    names = [name for stimulus in stimuli for name in style.names(stimulus)]
    names += [_LEGEND] if style.overlays else []
    maker = digest(predictor.identity())
    _check_addition(output, maker, dict.fromkeys(names, ""))
    output.check(names)
    source = settled_source(predictor, stimuli, jobs)
    if source.output == "blurred-density" and style.holds_logarithms(source):
        notice(
            "These files are log densities. To score them as protocol mit scores the model, on its "
            "output as it is, pass --activation softmax."
        )
    with (
        output.writing(maker, partial(_check_addition, output, maker)) as draft,
        closing(map_files(source, stimuli, style, jobs)) as files,
    ):
        for name, content in files:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        if style.overlays:
            (draft / _LEGEND).write_bytes(legend_picture(style.overlays))


def _check_addition(output: ListedOutput, maker: str, new: Mapping[str, str]) -> None:
    """Refuse new files that do not belong with the folder's earlier maps, and delete nothing.

    `new` has each file's checksum, which is empty before the file is made.
    """
    earlier_maker, earlier = output.listed()
    staying = earlier.keys() - new.keys()
    maps = [name for name in new if not name.startswith(_OVERLAYS)]
    if earlier and earlier_maker != maker:
        cause = "were made by another model, or by other code, weights or settings"
    elif {n.rpartition(".")[0] for n in staying} & {n.rpartition(".")[0] for n in maps}:
        cause = "include some of the same images, in another --format"
    elif staying and any(new[name] not in ("", earlier.get(name, new[name])) for name in maps):
        # A user's model may read weights or code that its identity does not cover.
        cause = "would be replaced only in part, and the model or the images have changed since"
    else:
        return
    raise BenchError(
        f"The maps in {output.folder} ({abridged(earlier, 3)}) {cause}. Nothing was written or "
        "deleted. Choose another --out, or delete those files first."
    )


def gather_images(inputs: Sequence[Path], out: Path) -> list[Stimulus]:
    paths: dict[str, Path] = {}
    clashes = []
    for given in inputs:
        found = image_files(given) if given.is_dir() else {given.stem: given}
        # An earlier run's maps, in a folder below the images, are not images to predict.
        nested = given.resolve() in out.resolve().parents
        for id, path in found.items():
            if nested and out.resolve() in path.resolve().parents:
                continue
            if paths.setdefault(id, path).resolve() != path.resolve():
                clashes.append(f"{paths[id]} and {path}")
    refuse("These images would be written to the same file", clashes)
    return checked(
        "Some images cannot be read",
        lambda id: Stimulus.from_file(id, paths[id], exif=True),
        paths,
    )
