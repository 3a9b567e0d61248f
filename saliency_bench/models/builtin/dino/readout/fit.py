"""Fitting `dino-readout`: every head learns from all images, as one dataset."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.head import Head, new_heads, restore_heads
from saliency_bench.models.builtin.dino.optimisation import HeadData, train
from saliency_bench.models.builtin.dino.readout.parameters import ReadoutParameters
from saliency_bench.models.builtin.dino.targets import PRIOR_GRID, log_prior, on_prior_grid
from saliency_bench.models.builtin.dino.training_images import TrainingImages
from saliency_bench.models.trainable import Example

_BANDWIDTH = 0.04


def fit_readout(
    model: ReadoutParameters, examples: Sequence[Example], runtime: Runtime
) -> dict[str, Array]:
    start = model.starting_point()
    arrays = start.fitted().arrays() if start else None
    images = TrainingImages(model, examples, runtime)
    if arrays:
        prior, heads = arrays["log_prior"], restore_heads(arrays, model.heads, model.upscale)
    else:
        prior = log_prior(sum(map(on_prior_grid, images.targets), np.zeros(PRIOR_GRID)), _BANDWIDTH)
        build = partial(Head, images.channels, model.width, model.upscale, 1)
        heads = new_heads(model.heads, build, model.seed)
    head_data = [HeadData(dict.fromkeys(range(len(examples)), 0), [prior])] * model.heads
    rate = model.learning_rate or (5e-4 if start else 2e-3)
    weights = train(
        heads, head_data, images, runtime, rate=rate, epochs=model.epochs, seed=model.seed
    )
    return weights | {"log_prior": prior}
