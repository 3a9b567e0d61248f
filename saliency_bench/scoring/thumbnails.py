"""Small copies of images, maps and human densities, for figures and the gallery."""

import io
import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.imaging.blur import blur_points
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.read import read_rgb
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.metrics.best_maps import expected_density
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.ground_truth import DatasetTruth

SHOWN_PATHS = 2
"""More scanpaths than this hide each other in a small picture."""
_IMAGE_SIDE, _MAP_SIDE = 176, 88
"""The longer side of what a result stores. It stores every image, so these are small."""


def shown_map(source: Source, values: Array, truth: DatasetTruth, side: int = _MAP_SIDE) -> Array:
    """A density is blurred like the human map, beside which it would look too sharp."""
    small = _shrunk(values, side)
    if source.output == "density":
        factor = max(small.shape) / max(values.shape)
        small = expected_density(small, factor * _blur_to_show(truth, shape_of(values)))
    return small


def shown_humans(truth: DatasetTruth, stimulus: Stimulus, side: int = _MAP_SIDE) -> Array:
    if not truth.computes_density:
        return _shrunk(truth.density(stimulus), side)
    # Blurring at the small size is ten times faster than shrinking the full density.
    points, shape = truth.fixated[stimulus.id]
    small = _fitted(shape, side)
    points = replace(points, x=points.x * small[1] / shape[1], y=points.y * small[0] / shape[0])
    sigma = _blur_to_show(truth, shape) * max(small) / max(shape)
    return blur_points(points.within(small), small, sigma, mirror=truth.protocol.mirrored_density)


def shown_pixels(stimulus: Stimulus, side: int = _IMAGE_SIDE) -> Array:
    pixels = read_rgb(stimulus.path, upright=stimulus.upright, at_least=side)
    height, width = _fitted(stimulus.shape, side)
    return np.asarray(Image.fromarray(pixels).resize((width, height), reducing_gap=2))


def image_jpeg(stimulus: Stimulus) -> bytes:
    return _jpeg(shown_pixels(stimulus), quality=65)


def humans_jpeg(truth: DatasetTruth, stimulus: Stimulus) -> bytes:
    return map_jpeg(shown_humans(truth, stimulus))


def map_jpeg(plane: Array) -> bytes:
    """Zero stays zero, so that a report can subtract two maps as distributions."""
    raised = plane.astype(np.float64) - min(0.0, float(plane.min()))
    return _jpeg(np.rint(255 * (raised / (raised.max() or 1))).astype(np.uint8), quality=90)


def example_paths(paths: Sequence[Array], stimulus: Stimulus) -> bytes:
    """The first few paths as JSON, with x and y as fractions of the image."""
    shown = [(path[:, :2] / stimulus.shape[::-1]).round(3).tolist() for path in paths[:SHOWN_PATHS]]
    return json.dumps(shown).encode()


def _jpeg(pixels: Array, quality: int) -> bytes:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=quality, optimize=True)
    return content.getvalue()


def _blur_to_show(truth: DatasetTruth, shape: Shape) -> float:
    # Only to be looked at, so without a sigma any width that shows the points will do.
    return truth.sigma or max(shape) / 50


def _fitted(shape: Shape, side: int) -> Shape:
    return scaled_shape(shape, min(1, side / max(shape)))


def _shrunk(plane: Array, side: int) -> Array:
    return resize(plane, _fitted(shape_of(plane), side), "bilinear")
