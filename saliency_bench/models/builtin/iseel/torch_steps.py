"""iSEEL's two costly steps in floating point, on any device."""

from collections.abc import Sequence

import torch

from saliency_bench.core.arrays import Shape
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.iseel.bank import unit_layers
from saliency_bench.models.builtin.iseel.parameters import IseelParameters
from saliency_bench.models.parts.backbone import load_backbone
from saliency_bench.models.parts.pretrained import VGG16

_UNITS_AT_ONCE = 100


class Pyramid:
    """Computes feature maps at several sizes, followed by the class probabilities."""

    def __init__(
        self, runtime: Runtime, name: str, scales: Sequence[Shape], before_pool: bool
    ) -> None:
        self._backbone, self._classifier = (load_backbone(n, runtime) for n in (name, VGG16))
        self._scales, self._before_pool = scales, before_pool

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        levels = [
            self._backbone.features(images, size, before_pool=self._before_pool).half()
            for size in self._scales
        ]
        return [*levels, self._classifier.class_probabilities(images)]


class Units:
    """Computes every unit's tanh output for each cell.

    `checksum` only makes the device build a new network when the fitted folder has changed.
    """

    def __init__(self, runtime: Runtime, model: IseelParameters, checksum: str) -> None:
        self._layers = [
            torch.split(torch.from_numpy(layer).to(runtime.device), _UNITS_AT_ONCE)
            for layer in unit_layers(model)
        ]

    def __call__(self, batch: torch.Tensor) -> list[torch.Tensor]:
        cells = batch.flatten(0, 1).T
        outputs = [
            mixing[:, None] @ (weights @ cells).add_(biases[..., None]).sigmoid_()
            for weights, biases, mixing in zip(*self._layers, strict=True)
        ]
        return [torch.cat(outputs).tanh_().view(-1, *batch.shape[:2]).transpose(0, 1).half()]
