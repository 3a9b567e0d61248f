"""Thumbnails for a result's report, of images that depend on the dataset alone."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.predictors.source import Source
from saliency_bench.results import Result
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import Row, Scored
from saliency_bench.scoring.thumbnails import shown_humans, shown_map, shown_pixels

IMAGES = 6


def evenly_spaced(stimuli: Sequence[Stimulus], count: int) -> list[Stimulus]:
    count = min(count, len(stimuli))
    return [stimuli[(2 * part + 1) * len(stimuli) // (2 * count)] for part in range(count)]


def with_gallery(
    result: Result,
    rows: Sequence[Row],
    scored: Sequence[Mapping[str, Scored]],
    shown: Sequence[Stimulus],
    executor: Executor,
) -> Result:
    entries, tasks = [], []
    for index, (label, row) in enumerate(zip(result.values, rows, strict=True)):
        for stimulus in () if row.source.description.facts["kind"] == "human" else shown:
            if stimulus.id in scored[index]:
                entries.append({"model": label, "image": stimulus.id})
                tasks.append((index, stimulus, scored[index][stimulus.id].thumbnail))
    work = _Strip([row.source for row in rows], rows[0].truth)
    strips = list(executor.map(work, tasks, "Making thumbnails"))
    return replace(result, record={**result.record, "gallery": entries}, thumbnails=strips)


@dataclass(frozen=True)
class _Strip:
    """A JPEG of the image, the map and the human density, side by side."""

    sources: Sequence[Source]
    truth: DatasetTruth

    def __call__(self, task: tuple[int, Stimulus, Array | None]) -> bytes:
        source, stimulus, small = self.sources[task[0]], task[1], task[2]
        known = source.predictor.key(stimulus)
        key = "thumbnail", known, source.output, stimulus.id, self.truth.key
        return self.truth.cache.remember(known and key, lambda: self._draw(source, stimulus, small))

    def _draw(self, source: Source, stimulus: Stimulus, small: Array | None) -> bytes:
        picture, content = Picture(stimulus), io.BytesIO()
        if small is None:
            small = shown_map(source, source.prediction(stimulus, picture).values, self.truth)
        maps = (np.dstack([plane] * 3) for plane in (small, shown_humans(self.truth, stimulus)))
        strip = np.hstack([shown_pixels(picture, small), *maps])
        Image.fromarray(strip).save(content, "JPEG", quality=85)
        return content.getvalue()
