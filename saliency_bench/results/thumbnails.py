"""The small pictures that a result stores for its report.

A report cannot know in advance which images two separate runs will disagree on, so a result has
pictures of all its images: first each image, then each human map, then each model's maps. The
record's `thumbnails` lists those models. A result of scanpaths has only the images. Earlier results
have a `gallery` of a few images instead, each one picture of the image, the model's map and the
human map side by side.
"""

import io
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.results.details import detail_rows
from saliency_bench.results.result import Result
from saliency_bench.results.storage import EXAMPLE_PATHS


class Views(NamedTuple):
    """Of one size. Each map runs from 0 up to 255 at its peak."""

    image: Array
    humans: Array
    model: Array


StoredViews = dict[str, Callable[[], Views]]
"""By image. They are decoded only when they are called."""


def stored_views(result: Result, model: str) -> StoredViews:
    jpegs, models = result.thumbnails, result.record.get("thumbnails", ())
    if not jpegs or model not in models:
        strips = zip(result.record.get("gallery", ()), jpegs, strict=False)
        return {
            of["image"]: partial(_from_strip, one) for of, one in strips if of["model"] == model
        }
    count, layers = len(images := sorted(result.categories)), (0, 1, 2 + models.index(model))
    return {
        image: partial(_from_layers, *(jpegs[layer * count + number] for layer in layers))
        for number, image in enumerate(images)
    }


def stored_paths(result: Result) -> dict[tuple[str, str], list[Array]]:
    """By row and image, in fractions of the image. The observers' row has an empty name."""
    paths: dict[tuple[str, str], dict[str, list[tuple[float, float]]]] = {}
    for row in detail_rows(result.details.get(EXAMPLE_PATHS, "") if result.thumbnails else ""):
        own = paths.setdefault((row["model"], row["image"]), {})
        own.setdefault(row["path"], []).append((float(row["x"]), float(row["y"])))
    return {key: [*map(np.array, own.values())] for key, own in paths.items()}


def stored_image(result: Result, image: str) -> Array:
    jpeg = result.thumbnails[sorted(result.categories).index(image)]
    return np.asarray(_decoded(jpeg).convert("RGB"))


def _from_layers(image: bytes, humans: bytes, model: bytes) -> Views:
    picture = _decoded(image)
    maps = (_decoded(one).resize(picture.size, Image.Resampling.BICUBIC) for one in (humans, model))
    return Views(np.asarray(picture.convert("RGB")), *map(np.asarray, maps))


def _from_strip(strip: bytes) -> Views:
    image, model, humans = np.hsplit(np.asarray(_decoded(strip)), 3)
    return Views(image, humans[..., 1], model[..., 1])


def _decoded(jpeg: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(jpeg)).copy()
    except OSError:
        raise BenchError("A result's gallery.zip is damaged. Pass --no-gallery.") from None
