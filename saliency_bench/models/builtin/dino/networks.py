"""The fitted models' work on the device. The checksum tells two fits in one folder apart."""

import math
from typing import TYPE_CHECKING

import torch

from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.features import Features, Standardiser
from saliency_bench.models.builtin.dino.head import prior_on, restore_heads

if TYPE_CHECKING:
    from saliency_bench.models.builtin.dino.ensemble import DinoEnsemble
    from saliency_bench.models.builtin.dino.readout import DinoReadout


class Readout:
    """Images to coarse log densities."""

    def __init__(self, runtime: Runtime, model: "DinoReadout", checksum: str) -> None:
        arrays = model.fitted().arrays()
        self._features = Features(runtime, model.views)
        self._heads = [
            head.to(runtime.device) for head in restore_heads(arrays, model.heads, model.upscale)
        ]
        self._log_prior, self._device = arrays["log_prior"], runtime.device

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        features = [one.float() for one in self._features(images)]
        rows, columns = (self._heads[0].upscale * side for side in features[0].shape[1:3])
        log_prior = prior_on((rows, columns), self._log_prior, self._device)
        each = torch.stack([head(features, log_prior) for head in self._heads])
        return [each.logsumexp(0) - math.log(len(each))]


class FoldLogits:
    """Images to batch x folds x rows x columns: the mean logits of each fold's heads."""

    def __init__(self, runtime: Runtime, model: "DinoEnsemble", checksum: str) -> None:
        self._features, self._folds = Features(runtime, model.views), model.folds
        arrays = model.fitted().arrays()
        self._standardise = Standardiser(arrays, runtime.device)
        heads = restore_heads(arrays, model.folds * model.heads, model.upscale)
        self._heads = [head.to(runtime.device) for head in heads]

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        features = self._standardise(self._features(images))
        each = torch.stack([head.logits(features) for head in self._heads], 1)
        return [torch.unflatten(each, 1, (self._folds, -1)).mean(2)]
