"""The thumbnails that a result stores, in the order that `results/thumbnails.py` describes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.results import Result
from saliency_bench.results.storage import EXAMPLE_PATHS
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import Scored
from saliency_bench.scoring.thumbnails import example_paths, humans_jpeg, image_jpeg
from saliency_bench.scoring.trials import trials_of


def evenly_spaced(stimuli: Sequence[Stimulus], count: int) -> list[Stimulus]:
    count = min(count, len(stimuli))
    return [stimuli[(2 * part + 1) * len(stimuli) // (2 * count)] for part in range(count)]


def with_gallery(
    result: Result,
    scored: Sequence[Mapping[str, Scored]],
    stimuli: Sequence[Stimulus],
    truth: DatasetTruth,
    executor: Executor,
) -> Result:
    """The rows made the thumbnails of their maps while they were scored."""
    stimuli = sorted(stimuli, key=lambda stimulus: stimulus.id)
    maps = {
        label: jpegs
        for label, by_image in zip(result.values, scored, strict=True)
        if len(jpegs := [j for s in stimuli if (j := by_image[s.id].thumbnail)]) == len(stimuli)
    }
    if not maps:
        return result
    if truth.protocol.task == "scanpath":
        return _with_example_paths(result, maps, stimuli, truth, executor)
    work = partial(_image_and_humans, truth)
    images, humans = zip(*executor.map(work, stimuli, "Making thumbnails"), strict=True)
    thumbnails = [*images, *humans, *(jpeg for jpegs in maps.values() for jpeg in jpegs)]
    return replace(result, record={**result.record, "thumbnails": [*maps]}, thumbnails=thumbnails)


def _with_example_paths(
    result: Result,
    paths: Mapping[str, Sequence[bytes]],
    stimuli: Sequence[Stimulus],
    truth: DatasetTruth,
    executor: Executor,
) -> Result:
    """The images alone are stored as pictures. The report draws the paths over them."""
    humans = [
        example_paths([trial.path for trial in trials_of(truth.fixated[s.id][0])], s)
        for s in stimuli
    ]
    lines = [
        [label, stimulus.id, number, *point]
        for label, each in {"": humans, **paths}.items()
        for stimulus, stored in zip(stimuli, each, strict=True)
        for number, path in enumerate(json.loads(stored), 1)
        for point in path
    ]
    table = csv_text([["model", "image", "path", "x", "y"], *lines])
    return replace(
        result,
        record={**result.record, "thumbnails": []},
        thumbnails=list(executor.map(partial(_image, truth), stimuli, "Making thumbnails")),
        details={**result.details, EXAMPLE_PATHS: table},
    )


def _image(truth: DatasetTruth, stimulus: Stimulus) -> bytes:
    return truth.cache.remember(("thumbnail", stimulus.content_hash), partial(image_jpeg, stimulus))


def _image_and_humans(truth: DatasetTruth, stimulus: Stimulus) -> tuple[bytes, bytes]:
    of_humans = "thumbnail of humans", truth.key, stimulus.id
    return (
        _image(truth, stimulus),
        truth.cache.remember(of_humans, partial(humans_jpeg, truth, stimulus)),
    )
