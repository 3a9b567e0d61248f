"""Fitting `dino-ensemble` from scratch.

Each fold has its own heads, which learn from the other folds. Each fold's held-out images are split
into two groups, and each group is predicted with a calibration fitted on the other group. So the
calibrations suit images that are new to the heads, and nothing that predicts a training image has
learned from it.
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
from saliency_bench.imaging.fingerprint import ImageIdentity, group_copies
from saliency_bench.imaging.partition import assign_folds
from saliency_bench.models.builtin.dino.ensemble.calibration import (
    DEFAULT_PARAMETERS,
    Calibration,
    ImageLogits,
    calibration_table,
    centre_bias,
    fit_calibration,
    mean_calibration,
)
from saliency_bench.models.builtin.dino.ensemble.parameters import EnsembleParameters
from saliency_bench.models.builtin.dino.head import BlurredHead, new_heads
from saliency_bench.models.builtin.dino.optimisation import HeadData, train
from saliency_bench.models.builtin.dino.targets import PRIOR_GRID, on_prior_grid
from saliency_bench.models.builtin.dino.training_images import TrainingImages
from saliency_bench.models.trainable import Example


def fit_ensemble(
    model: EnsembleParameters, examples: Sequence[Example], runtime: Runtime
) -> dict[str, Array]:
    names = list(dict.fromkeys(example.dataset for example in examples))
    datasets = np.array([names.index(example.dataset) for example in examples])
    groups = _assign_groups(examples, 2 * model.folds, runtime)
    folds, images = groups % model.folds, TrainingImages(model, examples, runtime)

    def data_without(fold: int) -> HeadData:
        chosen = [np.flatnonzero((folds != fold) & (datasets == n)) for n in range(len(names))]
        parts = ((on_prior_grid(images.targets[i]) for i in own) for own in chosen)
        totals = (sum(each, np.zeros(PRIOR_GRID)) for each in parts)
        return HeadData(
            {int(i): n for n, own in enumerate(chosen) for i in own},
            [centre_bias(total, len(own)) for total, own in zip(totals, chosen, strict=True)],
        )

    head_data = [one for fold in range(model.folds) for one in [data_without(fold)] * model.heads]
    build = partial(BlurredHead, images.channels, model.width, model.upscale, len(names))
    heads = new_heads(len(head_data), build, model.seed)
    moments = on_device_thread(runtime.device, images.standardise)
    weights = train(
        heads,
        head_data,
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

    def calibrate(cell: tuple[int, int]) -> Calibration:
        group, dataset = cell
        other_half = (group + model.folds) % (2 * model.folds)
        own = np.flatnonzero((groups == other_half) & (datasets == dataset)).tolist()
        rest = np.flatnonzero((folds != group % model.folds) & (datasets == dataset)).tolist()
        logits = [
            ImageLogits(
                on_device_thread(runtime.device, held_out_logits, index),
                examples[index].stimulus.shape,
                model.pixels_per_degree or examples[index].stimulus.pixels_per_degree,
            )
            for index in own
        ]
        targets, more = ([images.targets[index] for index in some] for some in (own, rest))
        return fit_calibration(DEFAULT_PARAMETERS, logits, targets, more)

    cells = list(np.ndindex(2 * model.folds, len(names)))
    fitted = dict(zip(cells, runtime.map(calibrate, cells, "Calibrating"), strict=True))
    rows = [[fitted[group, n] for n in range(len(names))] for group in range(2 * model.folds)]
    table = calibration_table(
        [*rows, [mean_calibration(column) for column in zip(*rows, strict=True)]], names
    )
    return weights | moments | table | {"folds": folds, "groups": groups, "datasets": datasets}


def _assign_groups(examples: Sequence[Example], count: int, runtime: Runtime) -> Array:
    """Spread each dataset evenly over `count` groups, and keep copies of an image together."""
    images = runtime.map(lambda one: ImageIdentity.of(one.picture()), examples, "Finding copies")
    copies = group_copies([image.fingerprint for image in images])
    if len(set(copies)) < count:
        raise BenchError(f"training from scratch needs {count} different images or more")
    stimuli = [
        replace(one.stimulus, id=f"{one.dataset}/{one.stimulus.id}", category=one.dataset)
        for one in examples
    ]
    assigned = assign_folds(stimuli, count, copies)
    return np.array([assigned[stimulus.id] for stimulus in stimuli])
