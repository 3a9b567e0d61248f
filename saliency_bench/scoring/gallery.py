"""Thumbnails of each model's best and worst images, kept with a result for its report."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from saliency_bench.cache import Cache
from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.execution import Executor
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.prediction.predictor import Predictor
from saliency_bench.results import Result
from saliency_bench.scoring.humans import HumanPredictor
from saliency_bench.scoring.row import Row, Scored
from saliency_bench.scoring.truth import DatasetTruth

_EACH_END = 3
_LONGER_SIDE = 240


def thumbnail(plane: Array) -> Array:
    size = scaled_shape(shape_of(plane), min(1, _LONGER_SIDE / max(plane.shape)))
    return (255 * unit(resize(plane, size, "bilinear"))).astype(np.uint8)


class Ends:
    """Drops the thumbnails of a row's images once they cannot be among its best or worst."""

    def __init__(self, row: Row) -> None:
        self._row = row
        self._held: list[Scored] = []

    def offer(self, scored: Scored) -> None:
        if scored.thumbnail is None:
            return
        metric = _ranking_metric(self._row)
        self._held.append(scored)
        self._held.sort(key=lambda one: one.scores[metric.name], reverse=metric.higher_is_better)
        if len(self._held) > 2 * _EACH_END:
            self._held.pop(_EACH_END).thumbnail = None


def with_gallery(
    result: Result,
    rows: Sequence[Row],
    scored: Sequence[Mapping[str, Scored]],
    truth: DatasetTruth,
    executor: Executor,
    cache: Cache,
) -> Result:
    stimuli = {stimulus.id: stimulus for stimulus in truth.dataset.stimuli}
    entries, tasks = [], []
    for index, (label, row) in enumerate(zip(result.values, rows, strict=True)):
        if isinstance(row.predictor, HumanPredictor) or not row.metrics:
            continue
        metric, scores = _ranking_metric(row), result.values[label]
        ranked = sorted(
            scores, key=lambda id: scores[id][metric.name], reverse=metric.higher_is_better
        )
        count = min(_EACH_END, max(1, len(ranked) // 2))
        for end, images in (("best", ranked[:count]), ("worst", ranked[count:][::-1][:count])):
            entries += [
                {"model": label, "end": end, "image": i, "metric": metric.name} for i in images
            ]
            tasks += [(index, stimuli[i], scored[index][i].thumbnail) for i in images]
    work = _Strip([row.predictor for row in rows], truth, cache)
    strips = list(executor.map(work, tasks, "Making thumbnails"))
    return replace(result, record={**result.record, "gallery": entries}, thumbnails=strips)


def _ranking_metric(row: Row) -> Metric:
    preferred = (m for name in ("nss", "cc") for m in row.metrics if m.name == name)
    return next(preferred, row.metrics[0])


@dataclass(frozen=True)
class _Strip:
    """A JPEG of the image, the map and the human density, side by side."""

    predictors: Sequence[Predictor]
    truth: DatasetTruth
    cache: Cache

    def __call__(self, task: tuple[int, Stimulus, Array | None]) -> bytes:
        predictor, stimulus, small = self.predictors[task[0]], task[1], task[2]
        known, truth = predictor.key(stimulus), self.truth
        key = (
            "thumbnail",
            known,
            stimulus.id,
            truth.content_hash,
            truth.sigma,
            truth.protocol.name,
        )
        return self.cache.remember(known and key, lambda: self._draw(predictor, stimulus, small))

    def _draw(self, predictor: Predictor, stimulus: Stimulus, small: Array | None) -> bytes:
        picture = Picture(stimulus)
        if small is None:
            small = thumbnail(predictor.prediction(stimulus, picture).values)
        photograph = Image.fromarray(picture.pixels).resize(small.shape[::-1], reducing_gap=2)
        maps = (np.dstack([plane] * 3) for plane in (small, thumbnail(self._human(stimulus))))
        content = io.BytesIO()
        Image.fromarray(np.hstack([np.asarray(photograph), *maps])).save(
            content, "JPEG", quality=85
        )
        return content.getvalue()

    def _human(self, stimulus: Stimulus) -> Array:
        if self.truth.computes_density and self.truth.sigma is None:
            # Only to be looked at, so any width that shows the points will do.
            points, shape = self.truth.fixated[stimulus.id]
            return blur_points(points, shape, max(shape) / 50, mirror=False)
        return self.truth.density(stimulus)
