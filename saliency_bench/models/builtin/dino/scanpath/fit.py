"""Fitting `dino-scanpath`: one network for each of `dino-ensemble`'s folds, and one for all images.

Every image enters with the density from the heads that never saw it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.checkpoint import Arrays
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.optimisation import schedule
from saliency_bench.models.builtin.dino.scanpath.network import initial_weights, read_context
from saliency_bench.models.builtin.dino.scanpath.samples import (
    Samples,
    Study,
    image_samples,
    unbroken_trials,
)
from saliency_bench.models.trainable import Example

_BATCH = 256
_WEIGHT_DECAY = 0.05
_RIDGE = 10.0
_RESIDUAL_SHARES = np.linspace(0.001, 0.999, 200)


class Settings(NamedTuple):
    width: int
    epochs: int
    learning_rate: float
    seed: int


def fit_networks(
    examples: Sequence[Example],
    predict: Callable[[Example], Arrays],
    settings: Settings,
    runtime: Runtime,
) -> dict[str, Array]:
    """`predict` gives an image's held-out log density, and its fold or -1."""
    trials = list(map(_trials, examples))
    if not (usable := [number for number, own in enumerate(trials) if own]):
        raise BenchError("no trial has its first fixation, so no fixation's history is known")
    names = list(dict.fromkeys(example.dataset for example in examples))
    datasets = np.array([names.index(example.dataset) for example in examples])
    predicted = list(runtime.map_resumably(predict, examples, "Predicting densities"))
    folds = np.array([one["fold"] for one in predicted]).ravel()

    def samples_of(number: int) -> Samples:
        return image_samples(
            predicted[number]["log_density"],
            examples[number].stimulus.shape,
            trials[number],
            Study(datasets[number], len(names)),
            np.random.RandomState([settings.seed, number]),
        )

    parts = list(runtime.map(samples_of, usable, "Describing fixations"))
    fold_of_sample = folds[usable].repeat([len(part.cells) for part in parts])
    samples = Samples.joined(parts)
    del parts

    def fit_without(fold: int | None) -> Arrays:
        if not len(chosen := np.flatnonzero(fold_of_sample != fold)):
            raise BenchError("all the images are in one fold, so none is left to learn from")
        return fit_history(samples, chosen, settings) | _fit_durations(samples, chosen)

    held_out = np.unique(folds[folds >= 0])
    networks = list(runtime.map_resumably(fit_without, [*held_out.tolist(), None], "Training"))
    return {name: np.stack([one[name] for one in networks]) for name in networks[0]} | {
        "held_out_by": np.where(folds < 0, -1, held_out.searchsorted(folds)),
        "datasets": datasets,
        "dataset_names": np.array(names),
    }


def fit_history(samples: Samples, chosen: Array, settings: Settings) -> dict[str, Array]:
    """On a CPU, since the network is too small to gain from a GPU."""
    generator = np.random.RandomState(settings.seed)
    initial = initial_weights(samples.contexts.shape[1], settings.width, generator)
    weights = {name: torch.tensor(values, requires_grad=True) for name, values in initial.items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=_WEIGHT_DECAY, fused=True)
    order = np.concatenate([generator.permutation(chosen) for _ in range(settings.epochs)])
    batches = np.array_split(order, math.ceil(len(order) / _BATCH))
    for step, batch in enumerate(batches):
        cells, offsets, contexts, emphasis = (torch.from_numpy(a[batch]) for a in samples[:4])
        logits = batch_logits(weights, cells.float(), contexts) + offsets
        loss = (emphasis * (logits.logsumexp(1) - logits[:, 0])).mean()
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimiser.param_groups[0]["lr"] = settings.learning_rate * schedule(step, len(batches))
        optimiser.step()
    seen = samples.contexts[chosen]
    return {name: values.detach().numpy() for name, values in weights.items()} | {
        "context_range": np.stack([seen.min(axis=0), seen.max(axis=0)])
    }


def batch_logits(
    weights: Mapping[str, torch.Tensor], cells: torch.Tensor, contexts: torch.Tensor
) -> torch.Tensor:
    """`history_logits` for a batch of fixations, in the form that torch differentiates fastest."""
    biases, output, gain = read_context(weights, contexts)
    hidden = torch.baddbmm(biases[:, :, None], weights["cells"].expand(len(cells), -1, -1), cells)
    logits: torch.Tensor = (output[:, None] @ hidden.relu_())[:, 0] + gain * cells[:, 0]
    return logits


def _fit_durations(samples: Samples, chosen: Array) -> dict[str, Array]:
    """Ridge regression of the log duration. Without any durations, the residuals are NaN."""
    chosen = chosen[samples.durations[chosen] > 0]
    contexts, logs = (
        samples.landed_contexts[chosen].astype(float),
        np.log(samples.durations[chosen]),
    )
    slopes, residuals = np.zeros(contexts.shape[1]), np.full(len(_RESIDUAL_SHARES), np.nan)
    if len(chosen):
        centred = contexts - contexts.mean(axis=0)
        scatter = centred.T @ centred + _RIDGE * np.eye(len(slopes))
        slopes = np.linalg.solve(scatter, centred.T @ logs)
        residuals = np.quantile(logs - contexts @ slopes, _RESIDUAL_SHARES)
    return {"duration": slopes, "duration_residuals": residuals}


def _trials(example: Example) -> list[Array]:
    points = example.fixations
    if points is None or (len(points) and (points.trial is None or points.index is None)):
        raise BenchError(
            f"{example.dataset} does not give the order of its fixations, which a scanpath model "
            "learns from"
        )
    return unbroken_trials(points)
