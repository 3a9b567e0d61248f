"""Backbones: pretrained networks from timm, whose features the models read."""

from functools import lru_cache
from typing import Any

import numpy as np
import timm
import torch
from timm.models.vgg import VGG
from timm.models.vision_transformer import VisionTransformer, checkpoint_filter_fn

from saliency_bench.core.arrays import Shape
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.resize import Kernel, resize_matrix, resize_rgb
from saliency_bench.models.parts.onnx_block import OnnxBlock
from saliency_bench.models.parts.pretrained import PINS, weight_file


class Backbone:
    """A frozen network. Its methods take a batch of H x W x 3 bytes and resize it to `size`."""

    def __init__(self, name: str, device: str, precision: str) -> None:
        self._device, self._dtype = device, getattr(torch, precision)
        network: Any = _pretrained(name).eval().requires_grad_(False)
        self._network: Any = network.to(device, self._dtype)
        self._mean, self._deviation = (
            torch.tensor(self._network.pretrained_cfg[key], device=device).view(3, 1, 1)
            for key in ("mean", "std")
        )
        self._is_transformer = isinstance(network, VisionTransformer)
        self._patch: int = self._network.patch_embed.patch_size[0] if self._is_transformer else 1
        if isinstance(network, VGG):
            self._network.features.to(memory_format=torch.channels_last)
        if self._is_transformer and name in PINS and (device, precision) == ("cpu", "float32"):
            self._network.blocks = torch.nn.Sequential(*map(OnnxBlock, self._network.blocks))
            for weight in self._network.parameters():
                weight.data = weight.clone()  # A view would keep the whole weight file in memory.

    def features(self, images: torch.Tensor, size: Shape, *, before_pool: bool) -> torch.Tensor:
        """The last feature map; for VGG, optionally without its last pooling."""
        if before_pool and not isinstance(self._network, VGG):
            raise BenchError("only a VGG backbone has a last convolution before a pooling layer")
        batch = self._input(images, size, "bilinear")
        features: torch.Tensor = (
            self._network.features[:-1](batch) if before_pool else self._last_stage(batch)
        )
        return features

    def layered_features(self, images: torch.Tensor, size: Shape) -> torch.Tensor:
        """Layer-normed feature maps from several depths, stacked as channels."""
        batch = self._input(images, size, "bicubic")
        if not self._is_transformer:
            last = self._last_stage(batch).float().movedim(1, -1)
            return torch.nn.functional.layer_norm(last, last.shape[-1:]).movedim(-1, 1)
        depth = len(self._network.blocks)
        return torch.cat(self._intermediates(batch, [depth * q // 4 - 1 for q in (1, 2, 3, 4)]), 1)

    def class_probabilities(self, images: torch.Tensor) -> torch.Tensor:
        """VGG's probabilities for the classes of ImageNet."""
        # timm holds the dense layers as convolutions, which would repack 200 MB on every call.
        hidden = self._last_stage(self._input(images, (224, 224), "bilinear")).flatten(1)
        for layer in (self._network.pre_logits.fc1, self._network.pre_logits.fc2):
            hidden = torch.nn.functional.linear(hidden, layer.weight.flatten(1), layer.bias).relu()
        logits: torch.Tensor = self._network.get_classifier()(hidden)
        return logits.float().softmax(1)

    def _input(self, images: torch.Tensor, size: Shape, kernel: Kernel) -> torch.Tensor:
        height, width = (max(1, round(side / self._patch)) * self._patch for side in size)
        if self._device == "cpu":
            each = [resize_rgb(image, (height, width), kernel) for image in images.numpy()]
            planes = torch.from_numpy(np.stack(each))
        else:
            down = _matrix(images.shape[1], height, kernel, self._device)
            across = _matrix(images.shape[2], width, kernel, self._device)
            planes = down @ (images.permute(0, 3, 1, 2) / 255) @ across.T
        return ((planes - self._mean) / self._deviation).to(self._dtype)

    def _last_stage(self, batch: torch.Tensor) -> torch.Tensor:
        if self._is_transformer:
            return self._intermediates(batch, [-1])[0]
        last: torch.Tensor = self._network.forward_features(
            batch.contiguous(memory_format=torch.channels_last)
        )
        return last

    def _intermediates(self, batch: torch.Tensor, blocks: list[int]) -> list[torch.Tensor]:
        maps: list[torch.Tensor] = self._network.forward_intermediates(
            batch, indices=blocks, norm=True, intermediates_only=True
        )
        return maps


def load_backbone(name: str, runtime: Runtime) -> Backbone:
    """Load a backbone once, and share it between all models of the process."""
    return _shared(name, runtime.device, runtime.precision)


_shared = lru_cache(maxsize=3)(Backbone)


@lru_cache(maxsize=32)
def _matrix(length: int, size: int, kernel: Kernel, device: str) -> torch.Tensor:
    return torch.from_numpy(resize_matrix(length, size, kernel)).to(device)


def count_parameters(*names: str) -> int:
    with torch.device("meta"):
        networks = [timm.create_model(name) for name in set(names)]
    return sum(one.numel() for network in networks for one in network.parameters())


def _pretrained(name: str) -> torch.nn.Module:
    options: dict[str, Any] = {"dynamic_img_size": True} if name.startswith("vit_") else {}
    file = str(weight_file(name))
    if name not in PINS:
        return timm.create_model(name, True, pretrained_cfg_overlay={"file": file}, **options)
    # Random initial weights would take seconds and be thrown away.
    with torch.device("meta"):
        network: torch.nn.Module = timm.create_model(name, **options)
    weights = timm.models.load_state_dict(file)
    if isinstance(network, VisionTransformer):
        weights = checkpoint_filter_fn(weights, network)  # Keeps only CLIP's image encoder.
    network.load_state_dict(weights, assign=True)
    return network
