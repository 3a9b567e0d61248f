"""The history network, and predicting with it.

The network has one hidden layer, which is applied to each cell. A second small network reads the
context, and sets that layer's biases and output weights. The weights of several networks are
stacked: one for each fold, and a last one that learned from all images.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.models.builtin.dino.scanpath.features import CELL_FEATURES, Scene
from saliency_bench.scanpaths.cell_density import CellDensity

_CONTEXT_WIDTH = 32
_CELLS_IN_CACHE = 2048
_INHIBITION = 4.5


def initial_weights(
    context_size: int, width: int, generator: np.random.RandomState
) -> dict[str, Array]:
    def matrix(rows: int, columns: int, deviation: float) -> Array:
        return generator.normal(0, deviation, (rows, columns)).astype(np.float32)

    return {
        "cells": matrix(width, CELL_FEATURES, 0.12),
        "context": matrix(context_size, _CONTEXT_WIDTH, 0.12),
        "context_bias": matrix(1, _CONTEXT_WIDTH, 0.1),
        "hidden": matrix(_CONTEXT_WIDTH, width, 0.03),
        "hidden_bias": matrix(1, width, 0.03),
        "output": matrix(_CONTEXT_WIDTH, width, 0.03),
        "output_bias": matrix(1, width, 0.05),
        "gain": matrix(_CONTEXT_WIDTH, 1, 0.03),
    }


def read_context(weights: Mapping[str, Any], contexts: Any) -> tuple[Any, Any, Any]:
    """For each context: the hidden layer's biases, its output weights, and the density's gain.

    It serves NumPy's arrays and torch's tensors alike.
    """
    summary = (contexts @ weights["context"] + weights["context_bias"]).clip(min=0)
    biases = summary @ weights["hidden"] + weights["hidden_bias"]
    output = 0.3 * summary @ weights["output"] + weights["output_bias"]
    return biases, output, summary @ weights["gain"]


def history_logits(weights: Mapping[str, Array], cells: Array, context: Array) -> Array:
    """What is added to each cell's log density. `cells` is features x cells."""
    biases, output, gain = read_context(weights, context[None])
    logits: Array = gain[0] * cells[0]
    for start in range(0, len(logits), _CELLS_IN_CACHE):
        part = slice(start, start + _CELLS_IN_CACHE)
        hidden = weights["cells"] @ cells[:, part]
        # This differs from a ReLU after the bias only by a constant, which normalising removes.
        logits[part] += output[0] @ np.maximum(hidden, -biases.T, out=hidden)
    return logits


def with_dataset(context: Array, dataset: int, datasets: int) -> Array:
    """The context, then a 1 for the observer's dataset. An unknown dataset, -1, has only zeros."""
    return np.concatenate([context, np.arange(datasets) == dataset], dtype=np.float32)


class Observer:
    """A simulated observer of one image."""

    def __init__(
        self, scene: Scene, arrays: Mapping[str, Array], network: int, dataset: int
    ) -> None:
        self._scene, self._dataset, self._datasets = scene, dataset, len(arrays["dataset_names"])
        self._weights = {
            name: stack[network] for name, stack in arrays.items() if stack.dtype.kind == "f"
        }

    def next_density(self, history: Array) -> CellDensity:
        scene = self._scene
        cells, context = scene.cell_features(history), self._context(history)
        logits = history_logits(self._weights, cells, context)
        return CellDensity(logits.reshape(scene.grid) + scene.log_density, scene.shape)

    def sharpened_density(self, history: Array, amount: float) -> CellDensity:
        """More weight on the image's density. Inhibition keeps the rate of returns as it was."""
        scene = self._scene
        change = scene.log_density - _INHIBITION * scene.visited(history)
        return CellDensity(self.next_density(history).logits + amount * change, scene.shape)

    def draw_duration(self, history: Array, generator: np.random.RandomState) -> float:
        """Its logarithm is linear in the context, plus one of the training data's residuals."""
        residuals = self._weights["duration_residuals"]
        place = generator.uniform(0, len(residuals) - 1)
        residual = np.interp(place, np.arange(len(residuals)), residuals)
        return math.exp(self._context(history) @ self._weights["duration"] + residual)

    def _context(self, history: Array) -> Array:
        context = with_dataset(self._scene.context(history), self._dataset, self._datasets)
        # A network cannot be trusted outside the range that it was trained on.
        return np.asarray(context.clip(*self._weights["context_range"]))
