"""Fitting `dino-ensemble` from scratch.

Each fold has its own heads, which learn from the other folds. A fold is two groups, and the numbers
for one are fitted on the other. So they suit images that the heads have not seen, and nothing that
predicts a training image has learned from it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.device import on_device_thread
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.fingerprint import group_copies
from saliency_bench.imaging.partition import assign_folds
from saliency_bench.models.builtin.dino.ensemble.calibration import (
    USUAL,
    Seen,
    Viewing,
    centre_bias,
    fit_viewing,
    mean_viewing,
)
from saliency_bench.models.builtin.dino.ensemble.inference import both_ways, viewing_table
from saliency_bench.models.builtin.dino.ensemble.parameters import EnsembleParameters
from saliency_bench.models.builtin.dino.head import BlurredHead, new_heads
from saliency_bench.models.builtin.dino.optimisation import Share, train
from saliency_bench.models.builtin.dino.targets import PRIOR_GRID, prior_part
from saliency_bench.models.builtin.dino.training_images import TrainingImages
from saliency_bench.models.trainable import Example


def fit_ensemble(
    model: EnsembleParameters, examples: Sequence[Example], runtime: Runtime
) -> dict[str, Array]:
    names = list(dict.fromkeys(example.dataset for example in examples))
    datasets = np.array([names.index(example.dataset) for example in examples])
    groups = _deal(examples, 2 * model.folds, runtime)
    folds, images = groups % model.folds, TrainingImages(model, examples, runtime)

    def share(fold: int) -> Share:
        chosen = [np.flatnonzero((folds != fold) & (datasets == n)) for n in range(len(names))]
        parts = ((prior_part(images.targets[i]) for i in own) for own in chosen)
        totals = (sum(each, np.zeros(PRIOR_GRID)) for each in parts)
        return Share(
            {int(i): n for n, own in enumerate(chosen) for i in own},
            [centre_bias(total, len(own)) for total, own in zip(totals, chosen, strict=True)],
        )

    shares = [one for fold in range(model.folds) for one in [share(fold)] * model.heads]
    build = partial(BlurredHead, images.channels, model.width, model.upscale, len(names))
    heads = new_heads(len(shares), build, model.seed)
    moments = on_device_thread(runtime.device, images.standardise)
    weights = train(
        heads,
        shares,
        images,
        runtime,
        rate=model.learning_rate,
        epochs=model.epochs,
        seed=model.seed,
    )

    @torch.inference_mode()
    def held_out_logits(index: int) -> Array:
        features, first = images.features([index], torch.float32), folds[index] * model.heads
        each = [head.logits(features) for head in heads[first : first + model.heads]]
        return torch.cat(each).mean(0).cpu().numpy()

    def fit_numbers(place: tuple[int, int]) -> Viewing:
        group, dataset = place
        other_half = (group + model.folds) % (2 * model.folds)
        own = np.flatnonzero((groups == other_half) & (datasets == dataset)).tolist()
        rest = np.flatnonzero((folds != group % model.folds) & (datasets == dataset)).tolist()
        seen = [
            Seen(
                on_device_thread(runtime.device, held_out_logits, index),
                examples[index].stimulus.shape,
                model.pixels_per_degree or examples[index].stimulus.pixels_per_degree,
            )
            for index in own
        ]
        targets, more = ([images.targets[index] for index in some] for some in (own, rest))
        return fit_viewing(USUAL, seen, targets, more)

    places = list(np.ndindex(2 * model.folds, len(names)))
    fitted = dict(zip(places, runtime.map(fit_numbers, places, "Calibrating"), strict=True))
    rows = [[fitted[group, n] for n in range(len(names))] for group in range(2 * model.folds)]
    table = viewing_table(
        [*rows, [mean_viewing(column) for column in zip(*rows, strict=True)]], names
    )
    return weights | moments | table | {"folds": folds, "groups": groups, "datasets": datasets}


def _deal(examples: Sequence[Example], count: int, runtime: Runtime) -> Array:
    """Each dataset is spread evenly, and copies stay together."""
    pairs = list(runtime.map(lambda one: both_ways(one.picture()), examples, "Finding copies"))
    copies = group_copies(*([pair[side].fingerprint for pair in pairs] for side in (0, 1)))
    if len(set(copies)) < count:
        raise BenchError(f"training from scratch needs {count} different images or more")
    stimuli = [
        replace(one.stimulus, id=f"{one.dataset}/{one.stimulus.id}", category=one.dataset)
        for one in examples
    ]
    dealt = assign_folds(stimuli, count, copies)
    return np.array([dealt[stimulus.id] for stimulus in stimuli])
