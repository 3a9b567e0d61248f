"""Small copies of images, maps and human densities, for figures and the gallery."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.metrics.best_maps import expected_density
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.ground_truth import DatasetTruth

_LONGER_SIDE = 240


def shown_map(
    source: Source, values: Array, truth: DatasetTruth, side: int = _LONGER_SIDE
) -> Array:
    """A density is blurred like the human map, beside which it would look too sharp."""
    if source.output == "density":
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
