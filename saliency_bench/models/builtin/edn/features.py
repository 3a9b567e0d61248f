"""eDN's networks in torch."""

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import torch
from torch.nn import functional

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.cache import Cache
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.planes import distance_to_centre
from saliency_bench.models.builtin.edn.architecture import Layer, Network, Normalise
from saliency_bench.models.builtin.edn.resampling import (
    spline_resample,
    working_image,
    working_size,
)

_EPSILON = 1e-4
# Below this, a square's fifth power is a denormal number, which CPUs handle very slowly.
_SMALLEST_SQUARE = 3e-8


def filter_bank(count: int, size: int, channels: int) -> Array:
    """Random filters as count x size x size x channels. The authors use one seed for all banks."""
    filters = np.random.RandomState(42).uniform(size=(count, size * size * channels))
    filters -= filters.mean(axis=1, keepdims=True)
    filters /= np.linalg.norm(filters, axis=1, keepdims=True)
    return filters.reshape(count, size, size, channels)


class BlendFeatures:
    """The centre feature, then each network's outputs, on a grid of an eighth of the size."""

    def __init__(self, networks: Sequence[Network], center: bool, runtime: Runtime) -> None:
        self._center, self._runtime = center, runtime
        self._cache = runtime.cache if runtime.searching else Cache()
        self._networks = [
            (network, DeviceNetwork(f"{__name__}:_Forward", runtime, network))
            for network in networks
        ]

    def __call__(self, picture: Picture) -> Array:
        height, width = size = working_size(picture.shape)
        grid = math.ceil(height / 8), math.ceil(width / 8)
        image = cache(lambda colour: working_image(picture.pixels, colour))

        def outputs(network: Network, forward: DeviceNetwork) -> Array:
            return spline_resample(forward(image(network.colour))[0], grid)

        planes = [_centre_feature(size, grid)[None]] if self._center else []
        for network, forward in self._networks:
            key = ("edn", network.model_dump(), self._runtime.device, self._runtime.precision)
            planes.append(
                self._cache.remember(
                    (key, picture.content_hash), partial(outputs, network, forward)
                )
            )
        return np.concatenate(planes)


def _centre_feature(size: Shape, grid: Shape) -> Array:
    return spline_resample(distance_to_centre(size).astype(np.float32), grid)


class _Forward:
    """Only the convolutions of the deeper layers run at the runtime's precision."""

    def __init__(self, runtime: Runtime, network: Network) -> None:
        self._network = network
        self._banks = []
        channels, dtype = 3, torch.float32
        for layer in network.layers:
            bank = torch.from_numpy(filter_bank(layer.filters, layer.size, channels))
            self._banks.append(bank.permute(0, 3, 1, 2).to(runtime.device, dtype))
            channels, dtype = layer.filters, getattr(torch, runtime.precision)

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        values = images.contiguous(memory_format=torch.channels_last)
        values = _normalise(values, self._network.normalise)
        for layer, bank in zip(self._network.layers, self._banks, strict=True):
            values = functional.conv2d(values.to(bank.dtype), bank, padding=layer.size // 2).float()
            values = _normalise(_clip_and_pool(values, layer), layer.normalise)
        return [values]


def _clip_and_pool(values: torch.Tensor, layer: Layer) -> torch.Tensor:
    if layer.clip_below_0 or layer.clip_above_1:
        values.clamp_(0 if layer.clip_below_0 else None, 1 if layer.clip_above_1 else None)
    if layer.pool_order == 1:
        return _window_sums(values, layer.pool_size, 2)
    values.mul_(values)
    if layer.pool_order == 2:
        return _window_sums(values, layer.pool_size, 2).sqrt_()
    # On a CPU, a few rows at a time stay in its cache.
    for rows in torch.split(values, 8 if values.is_cpu else values.shape[2], dim=2):
        fourth = rows.clamp_(min=_SMALLEST_SQUARE) * rows
        rows.mul_(fourth.mul_(fourth))
    return _window_sums(values, layer.pool_size, 2).log_().mul_(0.1).exp_()


def _window_sums(values: torch.Tensor, size: int, stride: int) -> torch.Tensor:
    channels = values.shape[1]
    ones = values.new_ones(channels, 1, size, 1)
    down = functional.conv2d(values, ones, None, (stride, 1), (size // 2, 0), groups=channels)
    return functional.conv2d(down, ones.mT, None, (1, stride), (0, size // 2), groups=channels)


def _normalise(values: torch.Tensor, rule: Normalise) -> torch.Tensor:
    energy = _window_sums(
        torch.linalg.vector_norm(values, dim=1, keepdim=True).square_(), rule.size, 1
    )
    if rule.subtract_mean:
        total = _window_sums(values.sum(1, keepdim=True), rule.size, 1)
        mean = total / (rule.size**2 * values.shape[1])
        values, energy = values.sub_(mean), (energy - total * mean).clamp_(min=0)
    divisor = rule.stretch * (energy.sqrt_() + _EPSILON)
    return values.mul_(rule.stretch / torch.where(divisor >= rule.threshold + _EPSILON, divisor, 1))
