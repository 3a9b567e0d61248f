"""Predictions as files, for `bench predict` and `bench export`."""

import io
import math
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

from saliency_bench.core.errors import BenchError, abridged, refuse, unknown_name
from saliency_bench.core.files import digest
from saliency_bench.core.outputs import ListedOutput, spare_inputs
from saliency_bench.core.progress import notice
from saliency_bench.core.vocabulary import MapFormat
from saliency_bench.datasets.base import checked
from saliency_bench.datasets.own_data import image_files
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.write import OverlayStyle, encode_map, overlay
from saliency_bench.maps.prediction import to_log_density
from saliency_bench.predictors.base import Predictor, count_events, executor_for
from saliency_bench.predictors.model import ModelPredictor

_OVERLAYS = "overlays/"


def map_files(
    predictor: Predictor,
    stimuli: Sequence[Stimulus],
    file_format: MapFormat,
    jobs: int,
    *,
    overlays: OverlayStyle | None = None,
) -> Generator[tuple[str, bytes], None, None]:
    """Each file's name and content. Faults are raised together, after the last good one."""
    executor = executor_for([predictor], jobs)
    executor = replace(executor, split_torch=executor.split_torch and len(stimuli) >= jobs)
    predictor.prepare(stimuli)
    work = partial(_encode, predictor, file_format, overlays)
    pixels = sum(math.prod(stimulus.shape) for stimulus in stimuli)
    description, failure = f"Predicting with {predictor.label}", "Nothing was written"
    events, from_cache = {}, 0
    with closing(executor.map(work, stimuli, description, pixels=pixels, failure=failure)) as done:
        for stimulus, (files, applied, cached) in zip(stimuli, done, strict=True):
            events[stimulus.id] = applied
            from_cache += cached
            yield from files.items()
    predictor.check_alike(events)
    for line in count_events(Counter(event for each in events.values() for event in each)):
        notice(line)
    if isinstance(predictor, ModelPredictor):
        notice(f"From the cache: {from_cache} of {len(stimuli)} predictions.")


def _encode(
    predictor: Predictor, file_format: MapFormat, overlays: OverlayStyle | None, stimulus: Stimulus
) -> tuple[dict[str, bytes], tuple[str, ...], bool]:
    picture = Picture(stimulus)
    prediction = predictor.prediction(stimulus, picture)
    # In `.npy`, a density is stored as its logarithm, which is how readers tell it from a map.
    as_log = predictor.output == "density" and file_format == "npy"
    values = to_log_density(prediction.values) if as_log else prediction.values
    files = {f"{stimulus.id}.{file_format}": encode_map(values, file_format)}
    if overlays:
        content = io.BytesIO()
        overlay(picture.pixels, prediction.values, overlays).save(content, "JPEG", quality=90)
        files[f"{_OVERLAYS}{stimulus.id}.jpg"] = content.getvalue()
    return files, prediction.events, prediction.from_cache


def write_maps(
    model: Predictor,
    stimuli: Sequence[Stimulus],
    out: Path,
    file_format: MapFormat,
    overlays: OverlayStyle | None,
    jobs: int,
    other_inputs: Sequence[Path],
) -> None:
    """Write `out/<id>.<format>` for each image."""
    if file_format not in get_args(MapFormat):
        raise unknown_name("format", file_format, get_args(MapFormat))
    output, inputs = ListedOutput(out, "predict"), [*(s.path for s in stimuli), *other_inputs]
    names = [f"{s.id}.{file_format}" for s in stimuli]
    if overlays:
        names += [f"{_OVERLAYS}{s.id}.jpg" for s in stimuli]
    spare_inputs((out / name for name in names), inputs)
    maker = digest(model.identity())
    _check_addition(output, maker, dict.fromkeys(names, ""))
    output.check(names)
    model.settle_output(stimuli, executor_for([model], jobs))
    with (
        output.writing(maker, partial(_check_addition, output, maker)) as draft,
        closing(map_files(model, stimuli, file_format, jobs, overlays=overlays)) as files,
    ):
        for name, content in files:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)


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
