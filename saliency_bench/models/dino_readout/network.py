"""The read-out, and the features that it reads."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import torch
from torch import nn
from torch.nn import functional

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.models.backbone import load_backbone
from saliency_bench.models.runtime import Runtime

if TYPE_CHECKING:
    from saliency_bench.models.dino_readout import DinoReadout

UPSCALE = 2
_PATCH = 14
_DILATIONS = (3, 6)
_FEATURE_DROPOUT, _HIDDEN_DROPOUT = 0.4, 0.1


class Features:
    """Batch x rows x columns x channels, in half precision."""

    def __init__(self, runtime: Runtime, backbone: str, patches: int) -> None:
        self._backbone, self._patches = load_backbone(backbone, runtime), patches

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        shape = images.shape[1], images.shape[2]
        grid = scaled_shape(shape, math.sqrt(self._patches / math.prod(shape)))
        # A sliver of an image still gets no more patches than any other.
        height, width = (min(side, self._patches) * _PATCH for side in grid)
        planes = self._backbone.layered_features(images, (height, width))
        return [planes.permute(0, 2, 3, 1).to(torch.float16, memory_format=torch.contiguous_format)]


class Head(nn.Module):
    """Features to a log density: a mixture of a small convolutional net and a central blob.

    The dilated layers let objects compete for attention. The blob is for fixations that stay
    near the starting point whatever is there.
    """

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(channels, width)
        self.local = nn.Conv2d(width, width, 3, padding=1)
        self.context = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=d, dilation=d) for d in _DILATIONS
        )
        self.output = nn.Conv2d(width, UPSCALE**2, 1)
        self.prior_gain = nn.Parameter(torch.tensor(0.5))
        # A tenth of the logit of its share and of its log widths, so that these learn quickly.
        self.blob = nn.Parameter(torch.tensor([-0.3, -0.25, -0.25]))
        with torch.no_grad():
            self.output.weight.mul_(0.1)
            for weight in self.context.parameters():
                weight.mul_(0.3)

    def forward(
        self, features: torch.Tensor, log_prior: torch.Tensor, noise: torch.Generator | None = None
    ) -> torch.Tensor:
        """`features` is batch x rows x columns x channels. `noise` turns dropout on."""
        reduced = features.dtype == torch.bfloat16
        with torch.autocast(features.device.type, torch.bfloat16, enabled=reduced):
            features = _dropout(
                features, (len(features), 1, 1, features.shape[3]), _FEATURE_DROPOUT, noise
            )
            hidden = functional.gelu(self.project(features))
            hidden = _dropout(hidden, hidden.shape, _HIDDEN_DROPOUT, noise).permute(0, 3, 1, 2)
            hidden = functional.gelu(self.local(hidden))
            for layer in self.context:
                hidden = hidden + functional.gelu(layer(hidden))
        logits = functional.pixel_shuffle(self.output(hidden.float()), UPSCALE)[:, 0]
        share, *widths = 10 * self.blob
        y, x = (
            ((torch.arange(side, device=logits.device) + 0.5) / side - 0.5) / width.exp()
            for side, width in zip(logits.shape[1:], widths, strict=True)
        )
        return torch.logaddexp(
            _normalised(logits + self.prior_gain * log_prior) + functional.logsigmoid(-share),
            _normalised(-0.5 * (y[:, None] ** 2 + x**2)) + functional.logsigmoid(share),
        )


def _dropout(
    values: torch.Tensor, shape: tuple[int, ...], share: float, noise: torch.Generator | None
) -> torch.Tensor:
    if noise is None:
        return values
    return values * (
        (torch.rand(shape, generator=noise, device=noise.device) > share) / (1 - share)
    ).to(values)


def _normalised(logits: torch.Tensor) -> torch.Tensor:
    return logits - logits.logsumexp((-2, -1), keepdim=True)


def output_grid(feature_shape: Sequence[int]) -> Shape:
    return UPSCALE * feature_shape[0], UPSCALE * feature_shape[1]


def prior_on(grid: Shape, log_prior: Array, device: str) -> torch.Tensor:
    return torch.from_numpy(resize(log_prior, grid, "bilinear")).to(device)


def restore_heads(arrays: Mapping[str, Array], count: int) -> nn.ModuleList:
    width, channels = arrays["0.project.weight"].shape
    with torch.random.fork_rng(devices=[]):
        heads = nn.ModuleList(Head(channels, width) for _ in range(count))
    heads.load_state_dict({name: torch.from_numpy(arrays[name]) for name in heads.state_dict()})
    return heads


class Readout:
    """Images to coarse log densities. The checksum tells two fits in one folder apart."""

    def __init__(self, runtime: Runtime, model: "DinoReadout", checksum: str) -> None:
        arrays = model.fitted().arrays()
        self._features = Features(runtime, model.backbone, model.patches)
        self._heads = restore_heads(arrays, model.heads).to(runtime.device)
        self._log_prior, self._device = arrays["log_prior"], runtime.device

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        features = self._features(images)[0].float()
        log_prior = prior_on(output_grid(features.shape[1:]), self._log_prior, self._device)
        each = torch.stack([head(features, log_prior) for head in self._heads])
        return [each.logsumexp(0) - math.log(len(each))]
