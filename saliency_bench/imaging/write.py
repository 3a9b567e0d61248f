"""Maps and heat-map overlays as file contents."""

import io
from typing import Literal

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.planes import unit

MapFormat = Literal["png", "npy", "jpg"]


def encode_map(plane: Array, file_format: MapFormat) -> bytes:
    """16-bit PNG, 8-bit JPEG, or the values as they are."""
    buffer = io.BytesIO()
    if file_format == "npy":
        np.save(buffer, plane, allow_pickle=False)
    elif file_format == "png":
        Image.fromarray(_levels(plane, np.uint16)).save(buffer, "PNG", compress_level=1)
    else:
        Image.fromarray(_levels(plane, np.uint8)).save(buffer, "JPEG", quality=100)
    return buffer.getvalue()


def _levels(plane: Array, depth: type[np.uint8] | type[np.uint16]) -> Array:
    # Zero stays zero: subtracting a positive minimum would change SIM and KL.
    floor = min(float(plane.min()), 0.0)
    span = float(plane.max()) - floor
    scaled = (plane.astype(np.float64) - floor) * (np.iinfo(depth).max / span if span else 0)
    # KL punishes a zero far more than the smallest level, so no positive value rounds to it.
    levels: Array = np.maximum(np.rint(scaled), scaled > 0).astype(depth)
    return levels


def overlay(pixels: Array, plane: Array) -> Image.Image:
    """The map in colour over a dimmed copy of its image, with just enough colour left to tell."""
    from matplotlib import colormaps

    heat = unit(plane)
    opacity = 0.15 + 0.6 * np.sqrt(heat)[..., None]
    colours = colormaps["inferno"](heat, bytes=True)[..., :3]
    faded = 0.5 * pixels.mean(axis=2, keepdims=True) + 0.35 * pixels
    return Image.fromarray(np.rint(opacity * colours + (1 - opacity) * faded).astype(np.uint8))
