"""The thumbnails that a result stores, in the order that `results/thumbnails.py` describes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.results import Result
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import Scored
from saliency_bench.scoring.thumbnails import humans_jpeg, image_jpeg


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
    work = partial(_image_and_humans, truth)
    images, humans = zip(*executor.map(work, stimuli, "Making thumbnails"), strict=True)
    thumbnails = [*images, *humans, *(jpeg for jpegs in maps.values() for jpeg in jpegs)]
    return replace(result, record={**result.record, "thumbnails": [*maps]}, thumbnails=thumbnails)


def _image_and_humans(truth: DatasetTruth, stimulus: Stimulus) -> tuple[bytes, bytes]:
    of_image = "thumbnail", stimulus.content_hash
    of_humans = "thumbnail of humans", truth.key, stimulus.id
    return (
        truth.cache.remember(of_image, partial(image_jpeg, stimulus)),
        truth.cache.remember(of_humans, partial(humans_jpeg, truth, stimulus)),
    )
