"""Encoding maps as files, and drawing them over their images as heat maps."""

import io
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image, ImageDraw

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.vocabulary import MapFormat
from saliency_bench.imaging.planes import unit

_FADE_IN = (0.03, 0.3)
"""The overlay fades in between these two shares of the map's range."""
_STRIP_PIXELS = 65_536
LEGEND_ENDS = "lowest", "highest"


def encode_map(plane: Array, file_format: MapFormat) -> bytes:
    """The content of a map's file: a 16-bit PNG, an 8-bit JPEG, or the unchanged values as npy."""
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


@dataclass(frozen=True)
class OverlayStyle:
    opacity: float = 0.65
    colormap: str = "turbo"

    @classmethod
    def of(cls, opacity: float | None, colormap: str | None) -> Self:
        from matplotlib import colormaps

        style = cls(cls.opacity if opacity is None else opacity, colormap or cls.colormap)
        if not 0 <= style.opacity <= 1:
            raise BenchError(f"--opacity must lie between 0 and 1, not {opacity}.")
        if style.colormap not in colormaps:
            raise unknown_name(
                "colormap", style.colormap, (n for n in colormaps if not n.endswith("_r"))
            )
        return style


def overlay(pixels: Array, plane: Array, style: OverlayStyle | None = None) -> Image.Image:
    """The map in colour over its image, which is left as it is where the map is low."""
    from matplotlib import colormaps

    style, picture = style or OverlayStyle(), Image.new("RGB", plane.shape[::-1])
    ends = np.array([plane.min(), plane.max()])
    for rows in _strips(plane):
        heat = unit(plane[rows], ends)
        cover = np.interp(heat, _FADE_IN, (0, style.opacity)).astype(np.float32)[..., None]
        colours = colormaps[style.colormap](heat, bytes=True)[..., :3]
        mixed = np.rint((1 - cover) * pixels[rows] + cover * colours).astype(np.uint8)
        picture.paste(Image.fromarray(mixed), (0, rows.start))
    return picture


def overlay_scale(style: OverlayStyle, steps: int) -> Array:
    """The colours that an overlay gives a light grey image, from a map's lowest value up."""
    grey = np.full((1, steps, 3), 230, np.uint8)
    colours: Array = np.asarray(overlay(grey, np.linspace(0, 1, steps)[None], style))[0]
    return colours


def legend_picture(style: OverlayStyle) -> bytes:
    """A PNG of the colour scale, to put beside overlays."""
    picture, content = Image.new("RGB", (640, 130), "white"), io.BytesIO()
    picture.paste(Image.fromarray(np.tile(overlay_scale(style, 600), (36, 1, 1))), (20, 48))
    draw = ImageDraw.Draw(picture)
    title = "Saliency. Each map has its own scale."
    for text, place, anchor in zip(
        (title, *LEGEND_ENDS), ((20, 12), (20, 92), (620, 92)), ("la", "la", "ra"), strict=True
    ):
        draw.text(place, text, "black", anchor=anchor, font_size=22)
    picture.save(content, "PNG")
    return content.getvalue()


def _strips(plane: Array) -> list[slice]:
    """Ranges of rows to work on in turn, since a large image in floats would take gigabytes."""
    step = max(1, _STRIP_PIXELS // plane.shape[1])
    return [slice(top, top + step) for top in range(0, len(plane), step)]
