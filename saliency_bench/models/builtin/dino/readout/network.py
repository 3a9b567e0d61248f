"""The part of `dino-readout` that runs on the device."""

import math

import torch

from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.features import Features
from saliency_bench.models.builtin.dino.head import prior_on, restore_heads
from saliency_bench.models.builtin.dino.readout.parameters import ReadoutParameters


class Readout:
    """Computes a coarse log density for each image.

    `checksum` only makes the device build a new network when the fitted folder has changed.
    """

    def __init__(self, runtime: Runtime, model: ReadoutParameters, checksum: str) -> None:
        arrays = model.fitted().arrays()
        self._features = Features(runtime, model.inputs)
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
