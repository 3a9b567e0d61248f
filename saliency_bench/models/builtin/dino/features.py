"""What the heads read."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch

from saliency_bench.core.arrays import Array
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.base import View
from saliency_bench.models.builtin.dino.windows import (
    long_axis,
    patch_grid,
    window_shape,
    window_starts,
)
from saliency_bench.models.parts.backbone import Backbone, load_backbone


class Features:
    """For each view: batch x rows x columns x channels, in half precision."""

    def __init__(self, runtime: Runtime, views: Sequence[View]) -> None:
        self._backbones = [(view, load_backbone(view.backbone, runtime)) for view in views]

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        return [
            (_in_windows if view.windowed else _whole)(backbone, view, images).to(
                torch.float16, memory_format=torch.contiguous_format
            )
            for view, backbone in self._backbones
        ]


class Standardiser:
    """Gives each channel a mean of 0 and a deviation of 1, under which dropout does less harm."""

    def __init__(self, arrays: Mapping[str, Array], device: str) -> None:
        names = sorted(name for name in arrays if name.startswith("moments"))
        self._moments = [torch.from_numpy(arrays[name]).to(device) for name in names]

    def __call__(self, features: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        pairs = zip(features, self._moments, strict=True)
        return [one.float().sub_(mean).div_(deviation) for one, (mean, deviation) in pairs]

    @staticmethod
    def measure(samples: Iterable[Sequence[torch.Tensor]]) -> dict[str, Array]:
        """From some images' features."""
        powers = [
            [torch.stack([(view.float() ** n).mean((0, 1)) for n in (1, 2)]) for view in sample]
            for sample in samples
        ]
        means = (torch.stack(each).mean(0).cpu().numpy() for each in zip(*powers, strict=True))
        return {
            f"moments {view}": np.stack([mean, np.sqrt(np.maximum(square - mean**2, 1e-4))])
            for view, (mean, square) in enumerate(means)
        }


def _whole(backbone: Backbone, view: View, images: torch.Tensor) -> torch.Tensor:
    rows, columns = patch_grid((images.shape[1], images.shape[2]), view.patches)
    return _at(backbone, view, images, rows, columns)


def _at(
    backbone: Backbone, view: View, images: torch.Tensor, rows: int, columns: int
) -> torch.Tensor:
    size = rows * view.patch_side, columns * view.patch_side
    return backbone.layered_features(images, size).permute(0, 2, 3, 1)


def _in_windows(backbone: Backbone, view: View, images: torch.Tensor) -> torch.Tensor:
    """One long grid, in which each window fades into the next."""
    shape = images.shape[1], images.shape[2]
    if (axis := long_axis(shape)) is None:
        return _whole(backbone, view, images)
    window = window_shape(shape)
    grid = patch_grid(window, view.patches)
    length, total = grid[axis], round(grid[axis] * shape[axis] / window[axis])
    rising = torch.arange(1.0, length + 1, device=images.device)
    fade, weights = torch.minimum(rising, rising.flip(0)) ** 2, rising.new_zeros(total)
    for start in window_starts(total, length):
        first, last = (round(cell * shape[axis] / total) for cell in (start, start + length))
        part = _at(backbone, view, images.narrow(1 + axis, first, last - first), *grid)
        part = part.movedim(1 + axis, -1) * fade
        if start == 0:
            summed = part.new_zeros((*part.shape[:-1], total))
        summed[..., start : start + length] += part
        weights[start : start + length] += fade
    return summed.div_(weights).movedim(-1, 1 + axis)
