"""UNISAL's layers for a still image in the domain SALICON, read straight from its weight file."""

from functools import cache
from pathlib import Path

import torch
from torch.nn import functional

from saliency_bench.execution.runtime import Runtime

_BLOCKS = 17
_HALVING, _SKIPPED = (2, 4, 7, 14), (7, 14)
_ENLARGEMENT = 8
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class StillImagePath:
    """Turns batches of H x W x 3 bytes into logits of the same size."""

    def __init__(self, runtime: Runtime, path: Path) -> None:
        self._state = torch.load(path, runtime.device, weights_only=True)
        self._filter = cache(self._folded)
        self._mean, self._deviation = torch.tensor([_MEAN, _DEVIATION], device=runtime.device)
        # Repeating each cell and then smoothing is one transposed convolution, at 1/64 the cost.
        smoothing = self._state["smoothing_salicon.weight"].flip(2, 3)
        box = smoothing.new_ones(1, 1, _ENLARGEMENT, _ENLARGEMENT)
        self._spread = functional.conv_transpose2d(smoothing, box)

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        values = ((images / 255 - self._mean) / self._deviation).permute(0, 3, 1, 2)
        values, skips = self._layer(values, "cnn.features.0", 0, stride=2), []
        for number in range(1, _BLOCKS + 1):
            # A block that feeds the decoder runs at full size, and is thinned out afterwards.
            stride = 2 if number in _HALVING and number not in _SKIPPED else 1
            values = self._block(values, f"cnn.features.{number}", stride)
            if number in _SKIPPED:
                skips.append(values)
                values = values[..., ::2, ::2].contiguous(memory_format=torch.channels_last)
        values = self._layer(values, f"cnn.features.{_BLOCKS + 1}", 0)
        values = self._block(torch.cat([values, self._priors(values)], 1), "post_cnn.inv_res")
        for skip, stage in (("skip_2x", "upsampling_2"), ("skip_4x", "post_upsampling_2")):
            detail = self._layer(skips.pop(), f"{skip}.expansion", 0)
            detail = self._layer(detail, f"{skip}.reduction", 0, clip=False)
            values = functional.interpolate(values, scale_factor=2, mode="bilinear")
            values = self._block(torch.cat([values, detail], 1), f"{stage}.inv_res")
        last = (self._state[f"adaptation_salicon.0.{part}"] for part in ("weight", "bias"))
        return [self._enlarged(functional.conv2d(values, *last))]

    def _block(self, values: torch.Tensor, name: str, stride: int = 1) -> torch.Tensor:
        """An inverted residual: an optional expansion, a depthwise filter, and a projection."""
        layers, hidden = f"{name}.conv", values
        depthwise = 3 if f"{layers}.6.weight" in self._state else 0
        if depthwise:
            hidden = self._layer(hidden, layers, 0)
        hidden = self._layer(hidden, layers, depthwise, stride=stride)
        hidden = self._layer(hidden, layers, depthwise + 3, clip=False)
        return hidden.add_(values) if hidden.shape == values.shape else hidden

    def _layer(
        self, values: torch.Tensor, name: str, index: int, *, stride: int = 1, clip: bool = True
    ) -> torch.Tensor:
        weight, bias = self._filter(name, index)
        groups, padding = values.shape[1] // weight.shape[1], weight.shape[2] // 2
        values = functional.conv2d(values, weight, bias, stride, padding, groups=groups)
        return values.clamp_(0, 6) if clip else values

    def _folded(self, name: str, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Fold a batch norm into its convolution. The decoder has one norm for each domain."""
        state, norm = self._state, f"{name}.{index + 1}"
        norm = norm if f"{norm}.weight" in state else f"{norm}.bn_SALICON"
        gain = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + 1e-5).sqrt()
        offset = state.get(f"{name}.{index}.bias", 0) - state[f"{norm}.running_mean"]
        weight = state[f"{name}.{index}.weight"] * gain[:, None, None, None]
        return weight.contiguous(memory_format=torch.channels_last), state[
            f"{norm}.bias"
        ] + gain * offset

    def _priors(self, values: torch.Tensor) -> torch.Tensor:
        """Sixteen Gaussians, each stored as (y, x) by (centre, log width)."""
        centres, log_widths = self._state["coarse_gaussians_salicon"].unbind(2)
        y, x = (
            (torch.linspace(0, 1, side, device=values.device) - centres[:, axis, None])
            / log_widths[:, axis, None].exp()
            for axis, side in enumerate(values.shape[2:])
        )
        priors: torch.Tensor = 6 * torch.exp(-(y[:, :, None] ** 2 + x[:, None] ** 2) / 2)
        return priors.expand(len(values), -1, -1, -1)

    def _enlarged(self, logits: torch.Tensor) -> torch.Tensor:
        radius = (self._spread.shape[2] - _ENLARGEMENT) // 2
        cells = radius // _ENLARGEMENT + 1
        padded = functional.pad(logits, [cells] * 4, mode="replicate")
        margin = cells * _ENLARGEMENT + radius
        return functional.conv_transpose2d(padded, self._spread, None, _ENLARGEMENT, margin)[:, 0]
