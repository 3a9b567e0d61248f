"""The stored thumbnails as the page shows them: overlays, signed differences and their legends."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from PIL import Image

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.imaging.numbered_paths import with_paths
from saliency_bench.imaging.write import LEGEND_ENDS, OverlayStyle, overlay, overlay_scale
from saliency_bench.report.entry import Entry
from saliency_bench.results.thumbnails import Views

_DIVERGING = "RdBu_r"
_PATHS_SIDE = 360


@dataclass(frozen=True)
class Thumbnail:
    caption: str
    jpeg: bytes


@dataclass(frozen=True)
class Legend:
    title: str
    low: str
    high: str
    colours: list[str]


@dataclass(frozen=True)
class Gallery:
    caption: str
    rows: list[tuple[str, list[Thumbnail]]]
    """Each with its heading."""
    legends: list[Legend]
    folded: bool = False
    large: bool = False
    """Its pictures have details, such as numbers, that need twice the usual size."""


def map_legend() -> Legend:
    colours = [to_hex(colour / 255) for colour in overlay_scale(OverlayStyle(), 32)]
    return Legend("Maps, each on its own scale", *LEGEND_ENDS, colours)


def difference_legend() -> Legend:
    colours = [to_hex(colour) for colour in _difference_colours(np.linspace(-1, 1, 41))]
    return Legend("Model minus humans", "too little", "too much", colours)


def images_with_views(entry: Entry) -> set[str]:
    return set.intersection(*(set(run.views) for run in entry.each_run))


def views_of(entry: Entry, image: str) -> Views:
    """Both maps sum to 1. For several runs, the model's map is the mean of theirs."""
    each = [run.views[image]() for run in entry.each_run]
    first = each[0]
    model = np.mean([_distribution(views.model, first.humans.shape) for views in each], axis=0)
    return Views(first.image, _distribution(first.humans, first.humans.shape), model)


def _distribution(plane: Array, shape: tuple[int, ...]) -> Array:
    """Runs that different releases stored have thumbnails of different sizes."""
    values = np.asarray(Image.fromarray(plane).resize((shape[1], shape[0])), float) + 1e-6
    shares: Array = values / values.sum()
    return shares


def photograph(views: Views, caption: str) -> Thumbnail:
    return _thumbnail(caption, Image.fromarray(views.image))


def map_picture(views: Views, plane: Array, caption: str) -> Thumbnail:
    return _thumbnail(caption, overlay(views.image, plane))


def paths_picture(image: Array, paths: Sequence[Array], caption: str) -> Thumbnail:
    """The paths are in fractions of the image."""
    height, width = shape_of(image[..., 0])
    in_pixels = [path * (width, height) for path in paths]
    return _thumbnail(caption, with_paths(image, in_pixels, (height, width), _PATHS_SIDE))


def difference_picture(views: Views, caption: str) -> Thumbnail:
    """The colours end at the higher map's peak, so two maps that nearly agree stay nearly white."""
    difference = (views.model - views.humans) / max(views.model.max(), views.humans.max())
    colours = _difference_colours(difference)
    shading = 0.8 + 0.2 * views.image.mean(axis=2, keepdims=True) / 255
    return _thumbnail(caption, Image.fromarray((255 * colours * shading).astype(np.uint8)))


def _difference_colours(differences: Array) -> Array:
    """A square root keeps a wide, low excess visible beside a narrow peak that was missed."""
    emphasised = np.sign(differences) * np.sqrt(np.abs(differences))
    colours: Array = colormaps[_DIVERGING]((1 + emphasised) / 2)[..., :3]
    return colours


def _thumbnail(caption: str, picture: Image.Image) -> Thumbnail:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=80, optimize=True)
    return Thumbnail(caption, content.getvalue())
