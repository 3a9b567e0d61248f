"""The one loader of pretrained networks."""

import threading
from functools import lru_cache
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from timm.models.vgg import VGG
from timm.models.vision_transformer import VisionTransformer

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import BenchError
from saliency_bench.core.progress import notice
from saliency_bench.models.batching import Batched
from saliency_bench.models.pins import DINOV2_SMALL, PINS
from saliency_bench.models.runtime import Runtime

_loading = threading.Lock()


class Backbone:
    """Takes 3 x H x W arrays from 0 to 1, and returns single-precision arrays."""

    def __init__(self, name: str, device: str, precision: str) -> None:
        self._device, self._dtype = device, getattr(torch, precision)
        network: Any = _pretrained(name).eval().requires_grad_(False)
        self._network: Any = network.to(device, self._dtype)
        self._mean, self._deviation = (
            torch.tensor(self._network.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std")
        )
        self._is_transformer = isinstance(network, VisionTransformer)
        self.patch: int = self._network.patch_embed.patch_size[0] if self._is_transformer else 1
        if isinstance(network, VGG):
            self._network.features.to(memory_format=torch.channels_last)
        if (name, device, precision) == (DINOV2_SMALL, "cpu", "bfloat16"):
            for block in self._network.blocks:
                block.attn = _HeadByHead(block.attn)
        gather = device != "cpu"
        self._last = Batched(self._last_stage, gather=gather)
        self._before_pool = Batched(lambda x: self._network.features[:-1](x), gather=gather)
        self._quarters = Batched(self._four_depths, gather=gather)
        self._classes = Batched(self._class_probabilities, gather=gather)

    def nearest_input(self, shape: Shape) -> Shape:
        """The closest size that is a whole number of patches."""
        height, width = (max(1, round(side / self.patch)) * self.patch for side in shape)
        return height, width

    def features(self, image: Array, *, before_pool: bool = False) -> Array:
        """The last feature map; for VGG, optionally without its last pooling."""
        if before_pool and not isinstance(self._network, VGG):
            raise BenchError("only a VGG backbone has a last convolution before a pooling layer")
        return (self._before_pool if before_pool else self._last)(self._input(image)).numpy()

    def layered_features(self, image: Array) -> Array:
        """Layer-normed feature maps from several depths, stacked as channels."""
        return self._quarters(self._input(image)).numpy()

    def class_probabilities(self, image: Array) -> Array:
        """VGG's ImageNet classes for a 224 x 224 image."""
        return self._classes(self._input(image)).numpy()

    def _input(self, image: Array) -> torch.Tensor:
        standardised = (torch.from_numpy(image) - self._mean) / self._deviation
        return standardised.to(self._device, self._dtype)

    def _last_stage(self, batch: torch.Tensor) -> torch.Tensor:
        if self._is_transformer:
            return self._intermediates(batch, [-1])[0]
        last: torch.Tensor = self._network.forward_features(
            batch.contiguous(memory_format=torch.channels_last)
        )
        return last

    def _four_depths(self, batch: torch.Tensor) -> torch.Tensor:
        if not self._is_transformer:
            last = self._last_stage(batch).float()
            return torch.nn.functional.layer_norm(last.movedim(1, -1), last.shape[1:2]).movedim(
                -1, 1
            )
        depth = len(self._network.blocks)
        return torch.cat(self._intermediates(batch, [depth * q // 4 - 1 for q in (1, 2, 3, 4)]), 1)

    def _intermediates(self, batch: torch.Tensor, blocks: list[int]) -> list[torch.Tensor]:
        maps: list[torch.Tensor] = self._network.forward_intermediates(
            batch, indices=blocks, norm=True, intermediates_only=True
        )
        return maps

    def _class_probabilities(self, batch: torch.Tensor) -> torch.Tensor:
        # timm holds the dense layers as convolutions, which would repack 200 MB on every call.
        hidden = self._last_stage(batch).flatten(1)
        for layer in (self._network.pre_logits.fc1, self._network.pre_logits.fc2):
            hidden = torch.nn.functional.linear(hidden, layer.weight.flatten(1), layer.bias).relu()
        logits: torch.Tensor = self._network.head.fc(hidden)
        return logits.float().softmax(1)


class _HeadByHead(torch.nn.Module):
    """The same attention as plain products; torch's fused CPU kernel is slower in bfloat16."""

    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.attention = attention

    def forward(self, batch: torch.Tensor, **_: object) -> torch.Tensor:
        (tokens,), attention = batch, self.attention
        parts = attention.qkv(tokens).view(len(tokens), 3, attention.num_heads, -1)
        queries, keys, values = parts.permute(1, 2, 0, 3).contiguous()
        # Softmax ignores a shift, and smaller logits lose less to bfloat16.
        keys = keys - keys.mean(1, keepdim=True)
        heads = zip(queries * attention.scale, keys, values, strict=True)
        mixed: torch.Tensor = attention.proj(
            torch.cat([(q @ k.T).softmax(-1) @ v for q, k, v in heads], 1)
        )
        return mixed[None]


def load_backbone(name: str, runtime: Runtime) -> Backbone:
    """Shared by all models and threads of the process."""
    runtime.check_device()
    with _loading:
        return _shared(name, runtime.device, runtime.precision)


_shared = lru_cache(maxsize=3)(Backbone)


def _pretrained(name: str) -> torch.nn.Module:
    if not timm.is_model(name):
        raise BenchError(f"timm has no backbone called '{name}'.")
    options: dict[str, Any] = {"dynamic_img_size": True} if name.startswith("vit_") else {}
    try:
        if name not in PINS:
            return timm.create_model(name, pretrained=True, **options)
        weights = timm.models.load_state_dict(hub_file(f"timm/{name}", PINS[name].revision))
    except Exception as error:
        raise BenchError(f"Could not load the weights of timm/{name}: {error}") from None
    # Random initial weights would take seconds and be thrown away.
    with torch.device("meta"):
        network: torch.nn.Module = timm.create_model(name, **options)
    network.load_state_dict(weights, assign=True)
    return network


def hub_file(repository: str, revision: str, name: str = "model.safetensors") -> str:
    """A pinned file from huggingface.co, with no request if it is already here."""
    cached = try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached, str):
        return cached
    notice(f"Downloading {repository} from huggingface.co (once)")
    return str(hf_hub_download(repository, name, revision=revision))
