"""VGG-16 and the ensemble in 8-bit integers, on ONNX Runtime.

Weights are quantised to 7 bits. Without VNNI, x86 adds pairs of byte products in 16 bits, which
8-bit weights would overflow. With 7 bits the sums are exact, and the same on every CPU. A "step" is
a quantisation scale: the real value that the integer 1 stands for.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper
from safetensors import safe_open

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.resize import resize_rgb
from saliency_bench.models.parts.onnx_session import OnnxSession
from saliency_bench.models.parts.pretrained import VGG16, weight_file

CALIBRATION = Path(__file__).with_name("vgg16-calibration.json")
"""For each convolution's channels, the range and the mean of what the next layer reads."""
CONVOLUTIONS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)
POOLED = (2, 7, 14, 21)

_LARGEST_WEIGHT = 63
_MEAN, _DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
_COARSER = 16
"""The rounding errors of the first layer's weights grow with brightness, and would hide faint
edges. So that layer also reads the image divided by this, with weights that correct the errors."""
_SNAKE = [0, 1, 2, 5, 4, 3, 6, 7, 8]
_UNITS_AT_ONCE = 50


class Int8Pyramid:
    """Computes an image's feature maps at several sizes, followed by its class probabilities."""

    def __init__(self, scales: Sequence[Shape], *, before_pool: bool) -> None:
        self._vgg, self._scales, self._before_pool = _shared_vgg(), scales, before_pool

    def __call__(self, pixels: Array) -> list[Array]:
        levels = [self._vgg.last_convolution(pixels, size) for size in self._scales]
        classes = self._vgg.classify(_pool(self._vgg.last_convolution(pixels, (224, 224))))
        return [*(levels if self._before_pool else map(_pool, levels)), classes]


class _Vgg:
    def __init__(self, calibration: Mapping[str, Any]) -> None:
        nodes = []
        self._last_block: list[_LateConvolution] = []
        constants: dict[str, Any] = {"one": np.float32(1), "zero": np.uint8(0)}
        # The first layer reads bytes as they are, with the standardising folded into its weights.
        source, steps, means = "input", 1 / _DEVIATION, np.zeros(3)
        with safe_open(weight_file(VGG16), "numpy") as file:
            for layer in CONVOLUTIONS:
                weights, biases = (
                    file.get_tensor(f"features.{layer}.{p}") for p in ("weight", "bias")
                )
                scaled = weights * steps[:, None, None]
                rounded, weight_steps = _seven_bits(scaled, carried=True)
                kept = rounded.sum(axis=(2, 3)) * weight_steps[:, None]
                # The bias makes up for what rounding the weights changes on average.
                biases = biases + (scaled.sum(axis=(2, 3)) - kept) @ (means / steps)
                if layer == 0:
                    missed = scaled / weight_steps[:, None, None, None] - rounded
                    rest = np.rint(_COARSER * missed).astype(np.int8)
                    kept += rest.sum(axis=(2, 3)) * weight_steps[:, None] / _COARSER
                    rounded, biases = np.concatenate([rounded, rest], axis=1), biases - kept @ _MEAN
                steps = np.array(calibration[str(layer)]["range"]) / 255
                means = np.array(calibration[str(layer)]["mean"])
                if layer > POOLED[-1]:
                    late = _LateConvolution(rounded, weight_steps / steps, biases / steps)
                    self._last_block.append(late)
                    continue
                own = {
                    f"weights {layer}": rounded,
                    f"steps {layer}": (weight_steps / steps).astype(np.float32),
                    f"zeros {layer}": np.zeros(len(rounded), np.int8),
                    f"biases {layer}": np.rint(biases / weight_steps).astype(np.int32),
                }
                constants |= own
                *filters, bias = own
                # Bytes cannot go below 0, which is the ReLU.
                inputs = [source, "one", "zero", *filters, "one", "zero", bias]
                source, pads = f"convolved {layer}", [1 if layer else 0] * 4
                nodes.append(helper.make_node("QLinearConv", inputs, [source], pads=pads))
                if layer in POOLED:
                    window: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
                    nodes.append(
                        helper.make_node("MaxPool", [source], [f"pooled {layer}"], **window)
                    )
                    source = f"pooled {layer}"
            self._dense = [
                (file.get_tensor(f"{name}.weight"), file.get_tensor(f"{name}.bias"))
                for name in ("pre_logits.fc1", "pre_logits.fc2", "head.fc")
            ]
        self._steps = steps.astype(np.float32)
        image = {"input": (TensorProto.UINT8, [1, 6, None, None])}
        self._session = OnnxSession.of(nodes, image, TensorProto.UINT8, constants)

    def last_convolution(self, pixels: Array, size: Shape) -> Array:
        framed = np.empty((3, size[0] + 2, size[1] + 2), np.float32)
        framed[:] = _MEAN[:, None, None]  # What the original's zero padding stands for.
        framed[:, 1:-1, 1:-1] = 255 * resize_rgb(pixels, size, "bilinear")
        both = np.rint(np.concatenate([framed, framed / _COARSER])).astype(np.uint8)
        cells = np.moveaxis(self._session.run({"input": both[None]})[0], 0, -1)
        for layer in self._last_block:
            cells = layer(cells)
        features: Array = np.moveaxis(cells * self._steps, -1, 0)
        return features

    def classify(self, features: Array) -> Array:
        values = features.ravel()
        for weights, biases in self._dense:
            values = weights.reshape(len(weights), -1) @ np.maximum(values, 0) + biases
        odds: Array = np.exp(values - values.max())
        return odds / float(odds.sum())


class _LateConvolution:
    """A convolution that quantises its input anew for each image, and returns floats.

    A fixed step, with room for any image's peaks, would be too coarse for cells with weak
    features. Those count as much as the others once each feature vector has unit length.
    """

    def __init__(self, weights: Array, steps: Array, biases: Array) -> None:
        self._steps, self._biases = steps.astype(np.float32), biases.astype(np.float32)
        self._session = OnnxSession.of(
            [helper.make_node("MatMulInteger", ["windows", "weights"], ["sums"])],
            {"windows": (TensorProto.UINT8, None)},
            TensorProto.INT32,
            {"weights": weights.transpose(2, 3, 1, 0).reshape(-1, len(weights))},
        )

    def __call__(self, cells: Array) -> Array:
        """Both the input and the output are rows x columns x channels."""
        height, width, channels = cells.shape
        step = np.float32(1 if cells.dtype == np.uint8 else max(cells.max(), 1) / 255)
        framed = np.zeros((height + 2, width + 2, channels), np.uint8)
        framed[1:-1, 1:-1] = np.rint(cells / step)
        windows = sliding_window_view(framed, (3, 3, channels)).reshape(height * width, -1)
        sums = self._session.run({"windows": windows}).astype(np.float32)
        features: Array = np.maximum(sums * (step * self._steps) + self._biases, 0)
        return features.reshape(height, width, -1)


@lru_cache(maxsize=1)
def _shared_vgg() -> _Vgg:
    return _Vgg(json.loads(CALIBRATION.read_bytes()))


class Int8Units:
    """Computes every unit's tanh output for each cell. The features must be non-negative."""

    def __init__(self, weights: Array, biases: Array, mixing: Array) -> None:
        nodes, outputs = [], []
        constants: dict[str, Array] = {}
        for first in range(0, len(weights), _UNITS_AT_ONCE):
            units = slice(first, first + _UNITS_AT_ONCE)
            rounded, steps = _seven_bits(weights[units].reshape(-1, weights.shape[2]))
            constants |= {
                f"weights {first}": rounded.T,
                f"steps {first}": steps.astype(np.float32),
                f"biases {first}": biases[units].ravel(),
                f"mixing {first}": _block_diagonal(mixing[units]),
            }
            chain: list[tuple[str, list[str], dict[str, Any]]] = [
                ("MatMulInteger", [f"weights {first}"], {}),
                ("Cast", [], {"to": TensorProto.FLOAT}),
                ("Mul", ["cell steps"], {}),
                ("Mul", [f"steps {first}"], {}),
                ("Add", [f"biases {first}"], {}),
                ("Sigmoid", [], {}),
                ("MatMul", [f"mixing {first}"], {}),
                ("Tanh", [], {}),
            ]
            source = "cells"
            for number, (operation, others, options) in enumerate(chain):
                target = f"{first}.{number}"
                nodes.append(helper.make_node(operation, [source, *others], [target], **options))
                source = target
            outputs.append(source)
        nodes.append(helper.make_node("Concat", outputs, ["outputs"], axis=1))
        inputs = {"cells": (TensorProto.UINT8, None), "cell steps": (TensorProto.FLOAT, None)}
        self._session = OnnxSession.of(nodes, inputs, TensorProto.FLOAT, constants)

    def __call__(self, cells: Array) -> list[Array]:
        steps = np.maximum(cells.max(axis=1, keepdims=True), 1e-12) / 255
        rounded = np.rint(cells / steps).astype(np.uint8, order="C")
        return [self._session.run({"cells": rounded, "cell steps": steps}).T]


def _seven_bits(weights: Array, *, carried: bool = False) -> tuple[Array, Array]:
    """Quantise weights, and return the integers and the step of each output channel.

    With `carried`, each rounding error is added to the next weight of a 3 x 3 filter. Neighbouring
    pixels are alike, so the errors then mostly cancel.
    """
    rows = weights.reshape(len(weights), -1)
    steps = np.abs(rows).max(axis=1) / _LARGEST_WEIGHT
    exact = (rows / steps[:, None]).reshape(weights.shape)
    if carried:
        totals = np.rint(exact.reshape(-1, 9)[:, _SNAKE].cumsum(axis=1))
        exact = np.diff(totals, prepend=0)[:, _SNAKE].reshape(weights.shape)
    return np.rint(exact).clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT).astype(np.int8), steps


def _block_diagonal(mixing: Array) -> Array:
    return np.asarray(
        np.eye(len(mixing), dtype=np.float32).repeat(mixing.shape[1], 0) * mixing.reshape(-1, 1)
    )


def _pool(planes: Array) -> Array:
    height, width = planes.shape[1] // 2, planes.shape[2] // 2
    rows = np.maximum(planes[:, 0 : 2 * height : 2], planes[:, 1 : 2 * height : 2])
    return np.asarray(np.maximum(rows[..., 0 : 2 * width : 2], rows[..., 1 : 2 * width : 2]))
