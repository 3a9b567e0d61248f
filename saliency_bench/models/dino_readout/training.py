"""Fitting the heads by maximum likelihood."""

import itertools
import math
import tempfile
import threading
from collections.abc import Sequence
from functools import partial
from typing import IO, TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.progress import notice
from saliency_bench.imaging.blur import blur, blur_points
from saliency_bench.imaging.resize import resize
from saliency_bench.models.device import DeviceNetwork, on_device_thread
from saliency_bench.models.dino_readout.network import (
    Head,
    output_grid,
    prior_on,
    restore_heads,
)
from saliency_bench.models.runtime import Runtime
from saliency_bench.models.trainable import Example

if TYPE_CHECKING:
    from saliency_bench.models.dino_readout import DinoReadout

_BATCH = 8
_BYTES_KEPT_ON_A_GPU = 2_500_000_000
_WEIGHT_DECAY = 0.05
_TARGET_BLUR = 0.0087
"""As a share of the image's mean side: just enough to spread a fixation over the nearest cells."""
_PRIOR_SIDE, _PRIOR_BLUR = 64, 0.04


class _FeatureFile:
    """Features on disk, so that memory does not grow with the dataset."""

    def __init__(self, file: IO[bytes], device: str) -> None:
        self._file, self._device, self._lock = file, device, threading.Lock()
        self._on_device: dict[int, torch.Tensor] = {}
        self._places: list[tuple[int, tuple[int, ...]]] = []
        self.targets: list[Array] = []

    def append(self, features: Array, target: Array) -> None:
        self._places.append((self._file.tell(), features.shape))
        self._file.write(features.tobytes())
        self.targets.append(target)

    def features(self, index: int) -> torch.Tensor:
        if index in self._on_device:
            return self._on_device[index]
        offset, shape = self._places[index]
        batch = np.empty((1, *shape), np.float16)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(batch)  # type: ignore[attr-defined]
        features = torch.from_numpy(batch).to(self._device)
        if self._device != "cpu" and offset < _BYTES_KEPT_ON_A_GPU:
            self._on_device[index] = features
        return features


def fit_heads(
    model: "DinoReadout", examples: Sequence[Example], runtime: Runtime
) -> dict[str, Array]:
    start = model.starting_point()
    arrays = start.fitted().arrays() if start else None
    extract = DeviceNetwork(
        f"{__package__}.network:Features", runtime, model.backbone, model.patches
    )
    key = (model.name, model.backbone_hashes(), model.patches, runtime.device, runtime.precision)

    def prepare(example: Example) -> tuple[Array, Array]:
        picture = example.picture()
        features = runtime.cache.remember(
            (key, picture.content_hash), lambda: extract(picture.pixels)[0]
        )
        return features, _target(example, output_grid(features.shape))

    with tempfile.TemporaryFile(dir=runtime.scratch_folder()) as file:
        stored = _FeatureFile(file, runtime.device)
        for features, target in runtime.map(prepare, examples, "Extracting features"):
            stored.append(features, target)
        if arrays:
            log_prior, heads = arrays["log_prior"], restore_heads(arrays, model.heads)
        else:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(model.seed)
                heads = nn.ModuleList(
                    Head(features.shape[2], model.width) for _ in range(model.heads)
                )
            log_prior = _log_prior(stored.targets)
        rate = model.learning_rate or (5e-4 if start else 2e-3)
        on_device = partial(on_device_thread, runtime.device)
        trainers = [
            on_device(_HeadTrainer, head, stored, log_prior, runtime, rate, model.epochs, seed)
            for head, seed in zip(heads, itertools.count(model.seed, 1000), strict=False)
        ]
        for epoch in range(1, model.epochs + 1):
            gains = runtime.map(
                partial(on_device, _HeadTrainer.run_epoch), trainers, f"Epoch {epoch}"
            )
            notice(f"Epoch {epoch} of {model.epochs}: {np.mean(list(gains)):.3f} bits over uniform")
    trained = on_device(heads.cpu).state_dict()
    return {name: tensor.half().numpy() for name, tensor in trained.items()} | {
        "log_prior": log_prior
    }


def _target(example: Example, grid: Shape) -> Array:
    shape = example.stimulus.shape
    if example.fixations is None:
        density = example.density()
    else:
        sigma = _TARGET_BLUR * math.sqrt(math.prod(shape))
        density = blur_points(example.fixations, shape, sigma, mirror=True)
    target = resize(density, grid, "bilinear")
    return np.asarray(target / target.sum(), np.float32)


def _log_prior(targets: Sequence[Array]) -> Array:
    total = np.zeros((_PRIOR_SIDE, _PRIOR_SIDE))
    for target in targets:
        total += resize(target, (_PRIOR_SIDE, _PRIOR_SIDE), "bilinear") * target.size
    prior = blur(total / total.mean(), _PRIOR_BLUR * _PRIOR_SIDE, "mirror")
    return np.asarray(np.log(prior + 0.01), np.float32)


class _HeadTrainer:
    """One head with its own optimiser and random stream, so heads can train side by side."""

    def __init__(
        self,
        head: nn.Module,
        stored: _FeatureFile,
        log_prior: Array,
        runtime: Runtime,
        rate: float,
        epochs: int,
        seed: int,
    ) -> None:
        self._head, self._stored, self._log_prior = head.to(runtime.device), stored, log_prior
        self._device, self._dtype = runtime.device, getattr(torch, runtime.precision)
        self._order = self._noise = torch.Generator().manual_seed(seed)
        if runtime.device.startswith("cuda"):  # Drawing dropout on the CPU would take the longest.
            self._noise = torch.Generator(runtime.device).manual_seed(seed)
        self._optimiser = torch.optim.AdamW(head.parameters(), rate, weight_decay=_WEIGHT_DECAY)
        steps = epochs * math.ceil(len(stored.targets) / _BATCH)
        warm_up = max(1, steps // 10)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(
            self._optimiser,
            lambda step: min((step + 1) / warm_up, 0.5 + 0.5 * math.cos(math.pi * step / steps)),
        )

    def run_epoch(self) -> float:
        """One epoch. Returns the mean training gain over a uniform density, in bits."""
        targets, total = self._stored.targets, torch.zeros((), device=self._device)
        for batch in torch.split(torch.randperm(len(targets), generator=self._order), _BATCH):
            for group in self._groups(batch.tolist()):
                features = torch.cat([self._stored.features(i) for i in group]).to(self._dtype)
                target = torch.from_numpy(np.stack([targets[i] for i in group])).to(self._device)
                log_prior = prior_on(targets[group[0]].shape, self._log_prior, self._device)
                likelihood = (self._head(features, log_prior, self._noise) * target).sum()
                (-likelihood / len(batch)).backward()
                total += likelihood.detach()
            self._optimiser.step()
            self._optimiser.zero_grad()
            self._schedule.step()
        uniform = sum(math.log(target.size) for target in targets)
        return (total.item() + uniform) / math.log(2) / len(targets)

    def _groups(self, batch: list[int]) -> list[list[int]]:
        """A GPU takes all images of one shape at once; on a CPU, one at a time fits its cache."""
        groups: dict[object, list[int]] = {}
        for index in batch:
            key = index if self._device == "cpu" else self._stored.targets[index].shape
            groups.setdefault(key, []).append(index)
        return list(groups.values())
