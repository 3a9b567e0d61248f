"""Array types, and the checks that every map passes on its way in."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from saliency_bench.core.errors import BenchError

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, int]
"""Height, then width."""

MAX_PIXELS = 100_000_000


def to_numpy(values: object) -> Array:
    """Accept arrays, nested lists and torch tensors, without importing torch."""
    if hasattr(values, "detach"):
        tensor = values.detach().cpu()
        # NumPy has no bfloat16.
        values = (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()
    return np.asarray(values)


def shape_of(plane: Array) -> Shape:
    return plane.shape[-2], plane.shape[-1]


def size_text(shape: Shape) -> str:
    return f"{shape[1]}x{shape[0]}"


def check_size(shape: Sequence[int]) -> None:
    """Refuse more than `MAX_PIXELS`. Every axis counts, except one of up to four channels."""
    sides = sorted(int(side) for side in shape if side != 1)
    if math.prod(sides[1:] if len(sides) > 2 and sides[0] <= 4 else sides) > MAX_PIXELS:
        raise BenchError(
            f"it is {' x '.join(map(str, shape))}, larger than the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )


def as_plane(values: object) -> Array:
    """A finite 2-D array of the same bit depth, from any layout that holds one grey map."""
    plane = to_numpy(values)
    if plane.dtype.kind not in "buif":
        raise BenchError(f"the map holds {plane.dtype.name} values, not real numbers")
    while plane.ndim > 2 and plane.shape[0] == 1:
        plane = plane[0]
    if plane.ndim == 3 and plane.shape[0] == 3 and plane.shape[2] > 4:
        plane = np.moveaxis(plane, 0, -1)
    if plane.dtype.kind == "f" and not np.isfinite(plane).all():
        raise BenchError(f"the map has {np.sum(~np.isfinite(plane))} NaN or infinite value(s)")
    if plane.ndim == 3 and plane.shape[2] <= 4:
        plane = _grey_channel(plane)
    if plane.ndim != 2 or plane.size == 0:
        raise BenchError(f"the map must be a 2-D array, but its shape is {plane.shape}")
    if plane.dtype == np.bool_:
        return plane.astype(np.uint8)
    wanted = np.float32 if plane.dtype == np.float16 else plane.dtype.newbyteorder("=")
    return np.ascontiguousarray(plane, dtype=wanted)


def _grey_channel(layers: Array) -> Array:
    if layers.shape[2] in (2, 4):
        layers, alpha = layers[..., :-1], layers[..., -1]
        if alpha.min() != alpha.max() or alpha.max() == 0:
            raise BenchError("the map has transparent pixels, as an overlay does; save it opaque")
    if (layers != layers[..., :1]).any():
        raise BenchError(
            "it is a colour image, such as a heat map or overlay. Do not convert it to grey, which "
            "gives other values than the model's; save the map itself, before it is coloured"
        )
    return layers[..., 0]
