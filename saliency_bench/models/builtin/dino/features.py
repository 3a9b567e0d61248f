"""The backbone features that the heads read."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch

from saliency_bench.core.arrays import Array
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.base import BackboneInput
from saliency_bench.models.builtin.dino.windows import (
    long_axis,
    patch_grid,
    window_shape,
    window_starts,
)
from saliency_bench.models.parts.backbone import Backbone, load_backbone


class Features:
    """Computes each backbone's features, as batch x rows x columns x channels in half precision."""

    def __init__(self, runtime: Runtime, inputs: Sequence[BackboneInput]) -> None:
        self._backbones = [(given, load_backbone(given.backbone, runtime)) for given in inputs]

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        return [
            (_in_windows if given.windowed else _whole)(backbone, given, images).to(
                torch.float16, memory_format=torch.contiguous_format
            )
            for given, backbone in self._backbones
        ]


class Standardiser:
    """Scales each channel to mean 0 and standard deviation 1, so that dropout does less harm."""

    def __init__(self, arrays: Mapping[str, Array], device: str) -> None:
        names = sorted(name for name in arrays if name.startswith("moments"))
        self._moments = [torch.from_numpy(arrays[name]).to(device) for name in names]

    def __call__(self, features: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        pairs = zip(features, self._moments, strict=True)
        return [one.float().sub_(mean).div_(deviation) for one, (mean, deviation) in pairs]

    @staticmethod
    def measure(samples: Iterable[Sequence[torch.Tensor]]) -> dict[str, Array]:
        """The mean and standard deviation of each channel over some images, as arrays to store."""
        powers = [
            [torch.stack([(one.float() ** n).mean((0, 1)) for n in (1, 2)]) for one in sample]
            for sample in samples
        ]
        means = (torch.stack(each).mean(0).cpu().numpy() for each in zip(*powers, strict=True))
        return {
            f"moments {number}": np.stack([mean, np.sqrt(np.maximum(square - mean**2, 1e-4))])
            for number, (mean, square) in enumerate(means)
        }


def _whole(backbone: Backbone, given: BackboneInput, images: torch.Tensor) -> torch.Tensor:
    rows, columns = patch_grid((images.shape[1], images.shape[2]), given.patches)
    return _on_grid(backbone, given, images, rows, columns)


def _on_grid(
    backbone: Backbone, given: BackboneInput, images: torch.Tensor, rows: int, columns: int
) -> torch.Tensor:
    size = rows * given.patch_side, columns * given.patch_side
    return backbone.layered_features(images, size).permute(0, 2, 3, 1)


def _in_windows(backbone: Backbone, given: BackboneInput, images: torch.Tensor) -> torch.Tensor:
    """Join the features of overlapping windows into one long grid, blending where they overlap."""
    shape = images.shape[1], images.shape[2]
    if (axis := long_axis(shape)) is None:
        return _whole(backbone, given, images)
    window = window_shape(shape)
    grid = patch_grid(window, given.patches)
    length, total = grid[axis], round(grid[axis] * shape[axis] / window[axis])
    rising = torch.arange(1.0, length + 1, device=images.device)
    fade, weights = torch.minimum(rising, rising.flip(0)) ** 2, rising.new_zeros(total)
    for start in window_starts(total, length):
        first, last = (round(cell * shape[axis] / total) for cell in (start, start + length))
        part = _on_grid(backbone, given, images.narrow(1 + axis, first, last - first), *grid)
        part = part.movedim(1 + axis, -1) * fade
        if start == 0:
            summed = part.new_zeros((*part.shape[:-1], total))
        summed[..., start : start + length] += part
        weights[start : start + length] += fade
    return summed.div_(weights).movedim(-1, 1 + axis)
