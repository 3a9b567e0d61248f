"""The small network that is trained on the features."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.resize import resize

_DILATIONS = (3, 6)
_FEATURE_DROPOUT, _HIDDEN_DROPOUT = 0.4, 0.1
_NEGLIGIBLE = -30
"""The lowest log probability. Lower ones give subnormal products, which CPUs are slow at."""


class Head(nn.Module):
    """Turns features into a log density, a mixture of a small convolutional net and a central blob.

    The dilated layers let objects compete for attention. The blob is for fixations that stay
    near the starting point, whatever the image shows there.
    """

    def __init__(self, channels: Sequence[int], width: int, upscale: int, datasets: int) -> None:
        super().__init__()
        self.upscale = upscale
        self.project = nn.Linear(channels[0], width)
        self.project_coarser = nn.ModuleList(nn.Linear(count, width) for count in channels[1:])
        self.local = nn.Conv2d(width, width, 3, padding=1)
        self.context = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=d, dilation=d) for d in _DILATIONS
        )
        self.output = nn.Conv2d(width, upscale**2, 1)
        self.prior_gain = nn.Parameter(torch.full((datasets,), 0.5))
        # The logit of the blob's share and its log widths, divided by 10 so that they learn faster.
        self.blob = nn.Parameter(torch.tensor([[-0.3, -0.25, -0.25]] * datasets))
        with torch.no_grad():
            self.output.weight.mul_(0.1)
            for weight in self.context.parameters():
                weight.mul_(0.3)

    def logits(
        self, features: Sequence[torch.Tensor], generator: torch.Generator | None = None
    ) -> torch.Tensor:
        """The logits without a centre bias. Features are batch x rows x columns x channels."""
        finest, *coarser = features
        reduced = finest.dtype == torch.bfloat16
        with torch.autocast(finest.device.type, torch.bfloat16, enabled=reduced):
            hidden = _projected(self.project, finest, generator)
            for project, one in zip(self.project_coarser, coarser, strict=True):
                planes = _projected(project, one, generator).permute(0, 3, 1, 2)
                planes = functional.interpolate(planes, finest.shape[1:3], mode="bilinear")
                hidden = hidden + planes.permute(0, 2, 3, 1)
            hidden = functional.gelu(hidden)
            hidden = _dropout(hidden, hidden.shape, _HIDDEN_DROPOUT, generator).permute(0, 3, 1, 2)
            hidden = functional.gelu(self.local(hidden))
            for layer in self.context:
                hidden = hidden + functional.gelu(layer(hidden))
        return functional.pixel_shuffle(self.output(hidden.float()), self.upscale)[:, 0]

    def forward(
        self,
        features: Sequence[torch.Tensor],
        log_prior: torch.Tensor,
        dataset: int = 0,
        generator: torch.Generator | None = None,
        *,
        mirrored: bool = False,
    ) -> torch.Tensor:
        """Dropout is on if `generator` is given. `mirrored` flips the logits of a mirror image."""
        logits = self.logits(features, generator)
        if mirrored:
            turned = logits.flip(-1)[:, None]
            logits = functional.interpolate(turned, log_prior.shape, mode="bilinear")[:, 0]
        content = self._content(logits, self.prior_gain[dataset] * log_prior, dataset)
        share, *widths = 10 * self.blob[dataset]
        y, x = (
            ((torch.arange(side, device=content.device) + 0.5) / side - 0.5) / width.exp()
            for side, width in zip(content.shape[1:], widths, strict=True)
        )
        return torch.logaddexp(
            content + functional.logsigmoid(-share),
            _normalised(-0.5 * (y[:, None] ** 2 + x**2)) + functional.logsigmoid(share),
        )

    def _content(self, logits: torch.Tensor, prior: torch.Tensor, dataset: int) -> torch.Tensor:
        return _normalised(logits + prior)


class BlurredHead(Head):
    """A head with a gain and a blur for each dataset, so that all datasets can share the logits."""

    def __init__(self, channels: Sequence[int], width: int, upscale: int, datasets: int) -> None:
        super().__init__(channels, width, upscale, datasets)
        # The logarithms of the gain and of the blur in cells, divided by 10 as the blob's are.
        self.gain_and_blur = nn.Parameter(torch.zeros(datasets, 2))

    def _content(self, logits: torch.Tensor, prior: torch.Tensor, dataset: int) -> torch.Tensor:
        gain, sigma = (10 * self.gain_and_blur[dataset]).exp()
        cells = (torch.arange(side, device=logits.device) for side in logits.shape[1:])
        down, across = (
            (-0.5 * ((at[:, None] - at) / sigma) ** 2).clamp_min(_NEGLIGIBLE).softmax(0)
            for at in cells
        )
        density = _normalised(gain * logits + prior).clamp_min(_NEGLIGIBLE).exp()
        return torch.log(down @ density @ across.T)


def _projected(
    layer: Any, features: torch.Tensor, generator: torch.Generator | None
) -> torch.Tensor:
    """A linear layer with channel dropout, which is cheaper on the weights than on the features."""
    count, rows, columns, channels = features.shape
    weights = _dropout(layer.weight, (count, 1, channels), _FEATURE_DROPOUT, generator)
    projected: torch.Tensor = features.flatten(1, 2) @ weights.mT + layer.bias
    return projected.view(count, rows, columns, -1)


def _dropout(
    values: torch.Tensor, shape: tuple[int, ...], share: float, generator: torch.Generator | None
) -> torch.Tensor:
    if generator is None:
        return values
    return values * (
        (torch.rand(shape, generator=generator, device=generator.device) > share) / (1 - share)
    ).to(values)


def _normalised(logits: torch.Tensor) -> torch.Tensor:
    return logits - logits.logsumexp((-2, -1), keepdim=True)


def prior_on(grid: Shape, log_prior: Array, device: str) -> torch.Tensor:
    return torch.from_numpy(resize(log_prior, grid, "bilinear")).to(device)


def new_heads(count: int, build: Callable[[], Head], seed: int = 0) -> list[Head]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return [build() for _ in range(count)]


def restore_heads(arrays: Mapping[str, Array], count: int, upscale: int) -> list[Head]:
    coarser = sorted(name for name in arrays if name.startswith("0.project_coarser"))
    shapes = [arrays[n].shape for n in ("0.project.weight", *coarser) if n.endswith("weight")]
    channels, width, datasets = [s[1] for s in shapes], shapes[0][0], arrays["0.prior_gain"].size
    heads = new_heads(count, lambda: Head(channels, width, upscale, datasets))
    for number, head in enumerate(heads):
        # Stored fits of one dataset may lack the axis for datasets.
        head.load_state_dict(
            {
                name: torch.from_numpy(arrays[f"{number}.{name}"]).view_as(own)
                for name, own in head.state_dict().items()
            }
        )
    return heads
