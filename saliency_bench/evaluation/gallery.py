"""Thumbnails of each model's best and worst images, kept with a result for its report."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from saliency_bench.cache import Cache
from saliency_bench.core.arrays import Array
from saliency_bench.evaluation.ground import DatasetTruth
from saliency_bench.evaluation.humans import HumanSource
from saliency_bench.evaluation.runner import Row
from saliency_bench.evaluation.source import Source, Wrapped
from saliency_bench.execution import Executor
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.results import Result

_EACH_END = 3
_LONGER_SIDE = 240


def with_gallery(
    result: Result, rows: Sequence[Row], ground: DatasetTruth, executor: Executor, cache: Cache
) -> Result:
    stimuli = {stimulus.id: stimulus for stimulus in ground.dataset.stimuli}
    entries, tasks = [], []
    for index, (label, row) in enumerate(zip(result.values, rows, strict=True)):
        if isinstance(row.source, HumanSource) or not row.metrics:
            continue
        metric = next(
            (m for name in ("nss", "cc") for m in row.metrics if m.name == name), row.metrics[0]
        )
        ranked = sorted(
            row.scores, key=lambda id: row.scores[id][metric.name], reverse=metric.higher_is_better
        )
        count = min(_EACH_END, max(1, len(ranked) // 2))
        for end, images in (("best", ranked[:count]), ("worst", ranked[count:][::-1][:count])):
            entries += [
                {"model": label, "end": end, "image": i, "metric": metric.name} for i in images
            ]
            tasks += [(index, stimuli[image]) for image in images]
    sources = [row.source.inner if isinstance(row.source, Wrapped) else row.source for row in rows]
    with executor.map(_Strip(sources, ground, cache), tasks, "Making thumbnails") as strips:
        return replace(
            result, record={**result.record, "gallery": entries}, thumbnails=list(strips)
        )


@dataclass(frozen=True)
class _Strip:
    """A JPEG of the image, the map and the human density, side by side."""

    sources: Sequence[Source]
    ground: DatasetTruth
    cache: Cache

    def __call__(self, task: tuple[int, Stimulus]) -> bytes:
        source, stimulus, ground = self.sources[task[0]], task[1], self.ground
        known = source.key(stimulus)
        key = known and (
            "thumbnail",
            known,
            stimulus.id,
            ground.dataset.content_hash,
            ground.sigma,
            ground.protocol.name,
        )
        if found := self.cache.get(key):
            return bytes(found[0])
        picture = Picture(stimulus)
        prediction = source.predict(stimulus, picture)
        size = scaled_shape(stimulus.shape, min(1, _LONGER_SIDE / max(stimulus.shape)))
        photograph = np.asarray(Image.fromarray(picture.pixels).resize(size[::-1], reducing_gap=2))
        maps = (
            255 * unit(resize(m, size, "bilinear"))
            for m in (prediction.values, self._human(stimulus))
        )
        strip = np.hstack([photograph, *(np.dstack([m.astype(np.uint8)] * 3) for m in maps)])
        content = io.BytesIO()
        Image.fromarray(strip).save(content, "JPEG", quality=85)
        self.cache.put(key, content.getvalue(), prediction.reads)
        return content.getvalue()

    def _human(self, stimulus: Stimulus) -> Array:
        if self.ground.computes_density and self.ground.sigma is None:
            # Only to be looked at, so any width that shows the points will do.
            points, shape = self.ground.fixated[stimulus.id]
            return blur_points(points, shape, max(shape) / 50, mirror=False)
        return self.ground.density(stimulus)
