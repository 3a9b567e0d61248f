"""The one way from a raw output, live or from a file, to a prediction."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from saliency_bench.core.arrays import Array, Shape, as_plane, shape_of, size_text
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.vocabulary import Kind
from saliency_bench.imaging.resize import Kernel, resize, same_aspect

LOG_DENSITY_TOLERANCE = 0.001
"""How far from 0 the benchmark lets a log density's log-sum-exp be."""

# Tight, since a shrunken natural-log density can come near a sum of 1 in base 2 by chance.
_BASE_2_TOLERANCE = 1e-5
_SMALLEST = np.finfo(np.float64).tiny


@dataclass(frozen=True)
class Prediction:
    """Finite values of the image's size, which sum to 1 if they are a density."""

    values: Array
    is_density: bool = False
    events: tuple[str, ...] = ()
    """The stated rules that were applied to it, to be counted."""
    eight_bit: bool = False
    from_cache: bool = False


@dataclass(frozen=True)
class Reading:
    """What the user or the model has said about raw outputs."""

    kind: Kind | None = None
    kernel: Kernel = "bicubic"
    stretch: bool = False
    unpad: bool = False

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            raise unknown_name("kind", str(self.kind), get_args(Kind))
        if self.stretch and self.unpad:
            raise BenchError("Maps are either squashed (--stretch) or padded (--unpad); pass one.")

    def check_shape(self, shape: Shape, wanted: Shape) -> None:
        if min(shape) == 1 and not same_aspect(shape, wanted):
            raise BenchError(
                f"the map is a vector of {max(shape)} values, not a 2-D map. If the model ends by "
                "flattening its map, reshape the output to its height and width"
            )
        if not (self.stretch or self.unpad or same_aspect(shape, wanted)):
            transposed = " (transposed?)" if same_aspect(shape[::-1], wanted) else ""
            raise BenchError(
                f"the map is {size_text(shape)}{transposed}, another aspect ratio than its "
                f"image's {size_text(wanted)}. If the model saw the image with padding on both "
                "sides (letterboxed), pass --unpad; only if it saw it squashed, pass --stretch"
            )


def make_prediction(raw: object, shape: Shape | None, reading: Reading) -> Prediction:
    """Check the values, settle their kind, and bring them to `shape`, if one is given."""
    plane = as_plane(raw)
    shape, eight_bit = shape or shape_of(plane), plane.dtype == np.uint8
    reading.check_shape(shape_of(plane), shape)
    plane, is_density, events = _settle_kind(plane, reading.kind)
    if not same_aspect(shape_of(plane), shape):
        events.append("unpadded" if reading.unpad else "stretched")
        plane = _centre(plane, shape) if reading.unpad else plane
    elif shape_of(plane) != shape:
        events.append("resized")
    if is_density:
        plane = resize_density(_normalised(plane), shape)
    elif shape_of(plane) != shape:
        plane = _resize_map(plane, shape, reading.kernel)
    return Prediction(plane, is_density, tuple(events), eight_bit)


def resize_density(density: Array, shape: Shape) -> Array:
    """Bilinear, because bicubic can make probabilities negative."""
    if shape_of(density) == shape:
        return density
    return _normalised(_resize_map(density, shape, "bilinear"))


def to_log_density(density: Array) -> Array:
    log_density: Array = np.log(np.maximum(density, _SMALLEST, dtype=np.float64))
    return log_density.astype(np.float32)


def _settle_kind(plane: Array, kind: Kind | None) -> tuple[Array, bool, list[str]]:
    """Map values or weights; whether they are weights; and what was done to get them."""
    if kind == "map":
        return plane, False, []
    if kind == "log-density":
        if plane.dtype.kind != "f":
            raise BenchError(
                "it holds whole numbers, so it is not the log density that --kind says"
            )
        if _in_base_2(plane):
            return _exp(plane * math.log(2)), True, ["base 2"]
        return _exp(plane - plane.max()), True, ["log density"]
    if plane.flat[0] <= LOG_DENSITY_TOLERANCE and plane.dtype.kind in "fi":
        high = plane.max()
        if high <= LOG_DENSITY_TOLERANCE and plane.min() < 0:
            total = log_sum_exp(plane)
            if abs(total) <= LOG_DENSITY_TOLERANCE:
                return _exp(plane), True, [] if kind else ["log density"]
            if high <= 0 and plane.min() < high:
                raise _unclear_kind(plane, total, kind)
    return plane, kind == "density", []


def _unclear_kind(plane: Array, total: float, kind: Kind | None) -> BenchError:
    if _in_base_2(plane):
        cause = "is in base 2"
    else:
        cause = f"its log-sum-exp is {total:.4f}, not within {LOG_DENSITY_TOLERANCE} of 0"
    remedy = "give its kind as log-density" if kind else "pass --kind log-density or --kind map"
    return BenchError(
        f"it looks like a log density, having no positive value, but {cause}. Make it a "
        f"normalised natural-log density or, for a prediction, {remedy}"
    )


def _in_base_2(plane: Array) -> bool:
    return (
        abs(log_sum_exp(plane * math.log(2))) <= _BASE_2_TOLERANCE
        and abs(log_sum_exp(plane)) > LOG_DENSITY_TOLERANCE
    )


def log_sum_exp(plane: Array) -> float:
    peak = float(plane.max())
    return peak + math.log(np.exp(np.subtract(plane, peak, dtype=np.float64)).sum())


def _exp(logs: Array) -> Array:
    weights: Array = np.maximum(np.exp(logs, dtype=np.float64), _SMALLEST)
    return weights


def _normalised(weights: Array) -> Array:
    if weights.min() < 0 or weights.max() == 0:
        raise BenchError(
            "a density must be non-negative and not all zero; for logarithms or logits, give its "
            "kind as log-density"
        )
    density: Array = weights / weights.sum(dtype=np.float64)
    return density


def _centre(plane: Array, shape: Shape) -> Array:
    """The largest central part that has the shape's aspect ratio."""
    scale = min(plane.shape[0] / shape[0], plane.shape[1] / shape[1])
    height, width = (max(1, round(side * scale)) for side in shape)
    top, left = (plane.shape[0] - height) // 2, (plane.shape[1] - width) // 2
    return np.ascontiguousarray(plane[top : top + height, left : left + width])


def _resize_map(plane: Array, shape: Shape, kernel: Kernel) -> Array:
    low = plane.min()
    if low == plane.max():  # Resampling would turn it into rounding noise.
        return np.full(shape, 1 / math.prod(shape))
    resized = resize(plane, shape, kernel)
    # Bicubic undershoots, and a shift up to 0 would then lift the whole background.
    return np.maximum(resized, 0, out=resized) if low >= 0 else resized
