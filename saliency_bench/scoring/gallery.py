"""Thumbnails for a result's report, of images that depend on the dataset alone."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.core.cache import Cache
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.metrics.best_maps import expected_density
from saliency_bench.predictors.base import Predictor
from saliency_bench.results import Result
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.rows.base import Row, Scored
from saliency_bench.scoring.rows.humans import HumanPredictor

IMAGES = 6
_LONGER_SIDE = 240


def evenly_spaced(stimuli: Sequence[Stimulus], count: int) -> list[Stimulus]:
    count = min(count, len(stimuli))
    return [stimuli[(2 * part + 1) * len(stimuli) // (2 * count)] for part in range(count)]


def shown_map(
    predictor: Predictor, values: Array, truth: DatasetTruth, side: int = _LONGER_SIDE
) -> Array:
    """A density is blurred like the human map, beside which it would look too sharp."""
    if predictor.output == "density":
        values = expected_density(values, _blur_to_show(truth, values.shape))
    return _small(values, side)


def shown_humans(truth: DatasetTruth, stimulus: Stimulus, side: int = _LONGER_SIDE) -> Array:
    if truth.computes_density and truth.sigma is None:
        points, shape = truth.fixated[stimulus.id]
        return _small(blur_points(points, shape, _blur_to_show(truth, shape), mirror=False), side)
    return _small(truth.density(stimulus), side)


def shown_pixels(picture: Picture, beside: Array) -> Array:
    return np.asarray(Image.fromarray(picture.pixels).resize(beside.shape[::-1], reducing_gap=2))


def _blur_to_show(truth: DatasetTruth, shape: Sequence[int]) -> float:
    # Only to be looked at, so without a sigma any width that shows the points will do.
    return truth.sigma or max(shape) / 50


def _small(plane: Array, side: int) -> Array:
    size = scaled_shape(shape_of(plane), min(1, side / max(plane.shape)))
    return (255 * unit(resize(plane, size, "bilinear"))).astype(np.uint8)


def with_gallery(
    result: Result,
    rows: Sequence[Row],
    scored: Sequence[Mapping[str, Scored]],
    shown: Sequence[Stimulus],
    truth: DatasetTruth,
    executor: Executor,
    cache: Cache,
) -> Result:
    entries, tasks = [], []
    for index, (label, row) in enumerate(zip(result.values, rows, strict=True)):
        for stimulus in () if isinstance(row.predictor, HumanPredictor) else shown:
            if stimulus.id in scored[index]:
                entries.append({"model": label, "image": stimulus.id})
                tasks.append((index, stimulus, scored[index][stimulus.id].thumbnail))
    work = _Strip([row.predictor for row in rows], truth, cache)
    strips = list(executor.map(work, tasks, "Making thumbnails"))
    return replace(result, record={**result.record, "gallery": entries}, thumbnails=strips)


@dataclass(frozen=True)
class _Strip:
    """A JPEG of the image, the map and the human density, side by side."""

    predictors: Sequence[Predictor]
    truth: DatasetTruth
    cache: Cache

    def __call__(self, task: tuple[int, Stimulus, Array | None]) -> bytes:
        predictor, stimulus, small = self.predictors[task[0]], task[1], task[2]
        known, truth = predictor.key(stimulus), self.truth
        ground = truth.content_hash, truth.sigma, truth.protocol.name
        key = "thumbnail", known, predictor.output, stimulus.id, ground
        return self.cache.remember(known and key, lambda: self._draw(predictor, stimulus, small))

    def _draw(self, predictor: Predictor, stimulus: Stimulus, small: Array | None) -> bytes:
        picture, content = Picture(stimulus), io.BytesIO()
        if small is None:
            small = shown_map(predictor, predictor.prediction(stimulus, picture).values, self.truth)
        maps = (np.dstack([plane] * 3) for plane in (small, shown_humans(self.truth, stimulus)))
        strip = np.hstack([shown_pixels(picture, small), *maps])
        Image.fromarray(strip).save(content, "JPEG", quality=85)
        return content.getvalue()
