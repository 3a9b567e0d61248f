"""The part of `dino-ensemble` that runs on the device."""

import torch

from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.ensemble.parameters import EnsembleParameters
from saliency_bench.models.builtin.dino.features import Features, Standardiser
from saliency_bench.models.builtin.dino.head import restore_heads


class FoldLogits:
    """Computes the mean logits of each fold's heads, as batch x folds x rows x columns.

    `checksum` only makes the device build a new network when the fitted folder has changed.
    """

    def __init__(self, runtime: Runtime, model: EnsembleParameters, checksum: str) -> None:
        self._features, self._folds = Features(runtime, model.inputs), model.folds
        arrays = model.fitted().arrays()
        self._standardise = Standardiser(arrays, runtime.device)
        heads = restore_heads(arrays, model.folds * model.heads, model.upscale)
        self._heads = [head.to(runtime.device) for head in heads]

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        features = self._standardise(self._features(images))
        each = torch.stack([head.logits(features) for head in self._heads], 1)
        return [torch.unflatten(each, 1, (self._folds, -1)).mean(2)]
