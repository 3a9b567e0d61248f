"""The training loop, which fits heads by maximum likelihood and can resume after any epoch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import nn

from saliency_bench.core.arrays import Array
from saliency_bench.core.progress import notice
from saliency_bench.execution.device import on_device_thread
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.head import Head, prior_on
from saliency_bench.models.builtin.dino.training_images import TrainingImages

_BATCH = 8
_WEIGHT_DECAY = 0.05


@dataclass(frozen=True)
class HeadData:
    """The images that one head learns from, and their centre biases."""

    datasets: Mapping[int, int]
    """Maps the index of each image to the index of its dataset."""
    log_priors: Sequence[Array]
    """The log centre bias of each dataset."""


def train(
    heads: Sequence[Head],
    head_data: Sequence[HeadData],
    images: TrainingImages,
    runtime: Runtime,
    *,
    rate: float,
    epochs: int,
    seed: int,
) -> dict[str, Array]:
    """Train each head on its own data, and return all their weights in half precision."""
    on_device = partial(on_device_thread, runtime.device)
    trainers = [
        on_device(_HeadTrainer, head, data, images, runtime, rate, epochs, seed + 1000 * number)
        for number, (head, data) in enumerate(zip(heads, head_data, strict=True))
    ]
    for epoch in range(1, epochs + 1):
        if due := [trainer for trainer in trainers if trainer.epochs_done < epoch]:
            gains = runtime.map(partial(on_device, _HeadTrainer.run_epoch), due, f"Epoch {epoch}")
            notice(f"Epoch {epoch} of {epochs}: {np.mean(list(gains)):.3f} bits over uniform")
    weights = on_device(nn.ModuleList(heads).state_dict)
    return on_device(lambda: {name: one.half().cpu().numpy() for name, one in weights.items()})


class _HeadTrainer:
    """One head with its own optimiser and random generators, so heads can train side by side."""

    def __init__(
        self,
        head: Head,
        data: HeadData,
        images: TrainingImages,
        runtime: Runtime,
        rate: float,
        epochs: int,
        seed: int,
    ) -> None:
        self._head, self._data, self._images = head.to(runtime.device), data, images
        self._device, self._dtype = runtime.device, getattr(torch, runtime.precision)
        self._order = self._dropout = torch.Generator().manual_seed(seed)
        if runtime.device.startswith("cuda"):  # Drawing dropout on the CPU would take the longest.
            self._dropout = torch.Generator(runtime.device).manual_seed(seed)
        self._optimiser = torch.optim.AdamW(head.parameters(), rate, weight_decay=_WEIGHT_DECAY)
        self._rate, self._epochs, self.epochs_done = rate, epochs, 0
        self._checkpoint, self._name = runtime.checkpoint(), ("head", seed)
        if saved := self._checkpoint.load(self._name):
            self._restore({name: torch.from_numpy(values) for name, values in saved.items()})

    def run_epoch(self) -> float:
        """Return the mean training gain over a uniform density, in bits."""
        targets, total = self._images.targets, torch.zeros((), device=self._device)
        own = torch.tensor(list(self._data.datasets))
        batches = torch.split(own[torch.randperm(len(own), generator=self._order)], _BATCH)
        for step, batch in enumerate(batches, self.epochs_done * len(batches)):
            for group in self._groups(batch.tolist()):
                likelihood = self._likelihood(group)
                (-likelihood / len(batch)).backward()  # type: ignore[no-untyped-call]
                total += likelihood.detach()
            rate = self._rate * schedule(step, self._epochs * len(batches))
            self._optimiser.param_groups[0]["lr"] = rate
            self._optimiser.step()
            self._optimiser.zero_grad()
        self.epochs_done += 1
        self._checkpoint.save(self._name, {n: t.cpu().numpy() for n, t in self._state().items()})
        uniform = sum(math.log(targets[index].size) for index in self._data.datasets)
        return (total.item() + uniform) / math.log(2) / len(own)

    def _likelihood(self, group: list[int]) -> torch.Tensor:
        targets = np.stack([self._images.targets[index] for index in group])
        dataset = self._data.datasets[group[0]]
        log_prior = prior_on(targets[0].shape, self._data.log_priors[dataset], self._device)
        mirror = self._is_mirrored(group[0])
        features = self._images.features(group, self._dtype, mirrored=mirror)
        logs: torch.Tensor = self._head(
            features, log_prior, dataset, self._dropout, mirrored=mirror
        )
        return (logs * torch.from_numpy(targets).to(self._device)).sum()

    def _is_mirrored(self, index: int) -> bool:
        return self._images.has_mirrored and (index + self.epochs_done) % 2 == 1

    def _groups(self, batch: list[int]) -> list[list[int]]:
        """Split a batch by image shape for a GPU. A CPU is faster with one image at a time."""
        groups: dict[object, list[int]] = {}
        for index in batch:
            alike = (
                self._images.shapes[index],
                self._data.datasets[index],
                self._is_mirrored(index),
            )
            groups.setdefault(index if self._device == "cpu" else alike, []).append(index)
        return list(groups.values())

    def _state(self) -> dict[str, torch.Tensor]:
        moments = {
            f"{number} {name}": values
            for number, each in self._optimiser.state_dict()["state"].items()
            for name, values in each.items()
        }
        generators = {"order": self._order.get_state(), "dropout": self._dropout.get_state()}
        return (
            self._head.state_dict()
            | moments
            | generators
            | {"done": torch.tensor(self.epochs_done)}
        )

    def _restore(self, state: Mapping[str, torch.Tensor]) -> None:
        self._head.load_state_dict({name: state[name] for name in self._head.state_dict()})
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key in (key for key in state if " " in key):
            number, name = key.split()
            moments.setdefault(int(number), {})[name] = state[key]
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        self._order.set_state(state["order"])
        self._dropout.set_state(state["dropout"])
        self.epochs_done = int(state["done"])


def schedule(step: int, steps: int) -> float:
    """The learning rate's factor: a warm-up over a tenth of the steps, then a cosine decay."""
    return min((step + 1) / max(1, steps // 10), 0.5 + 0.5 * math.cos(math.pi * step / steps))
