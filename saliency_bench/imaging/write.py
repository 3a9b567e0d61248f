"""Maps and heat-map overlays as file contents."""

import io
from typing import Literal

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.planes import unit

MapFormat = Literal["png", "npy", "jpg"]
_STRIP_PIXELS = 65_536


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
    factor = np.iinfo(depth).max / span if span else 0
    levels = np.empty(plane.shape, depth)
    for rows in _strips(plane):
        scaled = (plane[rows].astype(np.float64) - floor) * factor
        # KL punishes a zero far more than the smallest level, so no positive value rounds to it.
        levels[rows] = np.maximum(np.rint(scaled), scaled > 0)
    return levels


def overlay(pixels: Array, plane: Array) -> Image.Image:
    """The map in colour over a dimmed copy of its image, with just enough colour left to tell."""
    from matplotlib import colormaps

    heat, picture = unit(plane), Image.new("RGB", plane.shape[::-1])
    for rows in _strips(plane):
        opacity = 0.15 + 0.6 * np.sqrt(heat[rows], dtype=np.float32)[..., None]
        colours = colormaps["inferno"](heat[rows], bytes=True)[..., :3]
        faded = pixels[rows] @ (0.35 * np.eye(3, dtype=np.float32) + 0.5 / 3)
        mixed = np.rint(faded + opacity * (colours - faded)).astype(np.uint8)
        picture.paste(Image.fromarray(mixed), (0, rows.start))
    return picture


def _strips(plane: Array) -> list[slice]:
    """A photograph in floating point would take gigabytes."""
    step = max(1, _STRIP_PIXELS // plane.shape[1])
    return [slice(top, top + step) for top in range(0, len(plane), step)]
