"""The one way from a raw output, live or from a file, to a prediction."""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from saliency_bench.core.arrays import Array, Shape, as_plane, shape_of, size_text
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.vocabulary import Activation, Kind
from saliency_bench.imaging.resize import Kernel, resize, same_aspect
from saliency_bench.maps.log_density import TOLERANCE, check_weights, logarithm_base

_SMALLEST = np.finfo(np.float64).tiny


@dataclass(frozen=True)
class Prediction:
    """Finite values of the image's size, which sum to 1 if they are a density."""

    values: Array
    is_density: bool = False
    events: tuple[str, ...] = ()
    """The names of the rules that were applied to it, which a result counts."""
    eight_bit: bool = False
    from_cache: bool = False
    unresized: Array | None = None
    """The values before they were brought to the image's size."""


@dataclass(frozen=True)
class Reading:
    """What the user or the model has said about raw outputs."""

    kind: Kind | None = None
    kernel: Kernel = "bicubic"
    stretch: bool = False
    unpad: bool = False
    activation: Activation | None = None
    """It is applied first, and `kind` describes its result."""

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            raise unknown_name("kind", str(self.kind), get_args(Kind))
        if self.activation not in (None, *get_args(Activation)):
            raise unknown_name("activation", str(self.activation), get_args(Activation))
        if self.activation and self.kind == "log-density":
            raise BenchError(
                f"A {self.activation} gives no logarithms, so its result is not a log-density. "
                "Give the kind as map or density, or leave the activation out."
            )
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
    twice = reading.activation and 0 <= plane.min() < plane.max() <= 1
    if reading.activation:
        plane = _activated(plane, reading.activation)
    plane, is_density, events = _settle_kind(plane, reading.kind)
    events += ["activated twice"] if twice else []
    if not same_aspect(shape_of(plane), shape):
        events.append("unpadded" if reading.unpad else "stretched")
        plane = _centre(plane, shape) if reading.unpad else plane
    elif shape_of(plane) != shape:
        events.append("resized")
    if is_density:
        values = resize_density(plane := _normalised(plane), shape)
    else:
        values = resize_map(plane, shape, reading.kernel)
    return Prediction(values, is_density, tuple(events), eight_bit, unresized=plane)


def resize_density(density: Array, shape: Shape) -> Array:
    """Bilinear, because bicubic can make probabilities negative."""
    if shape_of(density) == shape:
        return density
    return _normalised(resize_map(density, shape, "bilinear"))


def to_log_density(density: Array) -> Array:
    log_density: Array = np.log(np.maximum(density, _SMALLEST, dtype=np.float64))
    return log_density.astype(np.float32)


def _activated(raw: Array, activation: Activation) -> Array:
    if raw.dtype.kind != "f":
        raise BenchError(
            f"it holds whole numbers, so it is not the input of a {activation}. To give one row "
            f"alone an activation, pass --set LABEL.activation={activation}"
        )
    if activation == "softmax":
        return _normalised(_exp(raw - raw.max()))
    return _exp(-np.logaddexp(0, -raw, dtype=np.float64))


def _settle_kind(plane: Array, kind: Kind | None) -> tuple[Array, bool, list[str]]:
    """The values without logarithms, whether they are a density, and the rules applied."""
    if kind == "log-density" and plane.dtype.kind != "f":
        raise BenchError("it holds whole numbers, so it is not the log density that --kind says")
    base = None
    # One positive value rules out a log density, which saves most maps a pass over their pixels.
    if kind == "log-density" or (plane.flat[0] <= TOLERANCE and plane.dtype.kind in "fi"):
        extremes = float(plane.min()), float(plane.max())
        base = logarithm_base(kind, extremes, lambda base: log_sum_exp(plane * math.log(base)))
    if base is None:
        return plane, kind == "density", []
    if base == 2:
        return _exp(plane * math.log(2)), True, ["base 2"]
    logs = plane - plane.max() if kind == "log-density" else plane
    return _exp(logs), True, [] if kind == "density" else ["log density"]


def log_sum_exp(plane: Array) -> float:
    peak = float(plane.max())
    return peak + math.log(np.exp(np.subtract(plane, peak, dtype=np.float64)).sum())


def _exp(logs: Array) -> Array:
    weights: Array = np.maximum(np.exp(logs, dtype=np.float64), _SMALLEST)
    return weights


def _normalised(weights: Array) -> Array:
    check_weights(float(weights.min()))
    if not weights.any():
        raise BenchError("a density cannot be all zero")
    density: Array = weights / weights.sum(dtype=np.float64)
    return density


def _centre(plane: Array, shape: Shape) -> Array:
    """The largest central part that has the shape's aspect ratio."""
    scale = min(plane.shape[0] / shape[0], plane.shape[1] / shape[1])
    height, width = (max(1, round(side * scale)) for side in shape)
    top, left = (plane.shape[0] - height) // 2, (plane.shape[1] - width) // 2
    return np.ascontiguousarray(plane[top : top + height, left : left + width])


def resize_map(plane: Array, shape: Shape, kernel: Kernel) -> Array:
    if shape_of(plane) == shape:
        return plane
    low = plane.min()
    if low == plane.max():  # Resampling would turn it into rounding noise.
        return np.full(shape, 1 / math.prod(shape))
    resized = resize(plane, shape, kernel)
    # Bicubic undershoots, and a shift up to 0 would then lift the whole background.
    return np.maximum(resized, 0, out=resized) if low >= 0 else resized
