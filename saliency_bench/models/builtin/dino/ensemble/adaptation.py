"""Adapting `dino-ensemble` to new data: the heads are kept, and a new calibration is fitted."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.core.errors import BenchError
from saliency_bench.core.progress import notice
from saliency_bench.execution.checkpoint import Arrays
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.ensemble.calibration import (
    Calibration,
    ImageLogits,
    calibration_table,
    fit_calibration,
    log_likelihood,
)
from saliency_bench.models.builtin.dino.ensemble.inference import FittedEnsemble
from saliency_bench.models.builtin.dino.ensemble.parameters import EnsembleParameters
from saliency_bench.models.builtin.dino.targets import target
from saliency_bench.models.trainable import Example

_FOLDS = 5
_CONFIDENCE = 0.95


def adapt(
    start: EnsembleParameters, examples: Sequence[Example], runtime: Runtime
) -> dict[str, Array]:
    """Return the weights of `start`, with a new calibration if cross-validation shows a gain.

    Several datasets share one calibration, since a new image does not say which it belongs to.
    """
    if (count := len(examples)) < 2:
        raise BenchError("adapting needs two images or more")
    ensemble = FittedEnsemble(start, runtime)
    initial = ensemble.arrays["numbers"][-1].mean(axis=0, dtype=np.float64)

    def predict(example: Example) -> Arrays:
        density, image = ensemble.predict(example.picture())
        fixated = target(example, shape_of(image.logits))
        before = log_likelihood(density, fixated)
        return {"logits": image.logits, "target": fixated, "before": np.array(before)}

    predicted = list(runtime.map_resumably(predict, examples, "Predicting"))
    targets = [arrays["target"] for arrays in predicted]
    images = [
        ImageLogits(arrays["logits"], s.shape, start.pixels_per_degree or s.pixels_per_degree)
        for arrays, s in zip(predicted, (example.stimulus for example in examples), strict=True)
    ]

    def fitted_on(chosen: Sequence[int]) -> Calibration:
        return fit_calibration(initial, [images[i] for i in chosen], [targets[i] for i in chosen])

    def held_out_gains(fold: int) -> list[float]:
        calibration = fitted_on([i for i in range(count) if i % _FOLDS != fold])
        return [
            log_likelihood(calibration.density(images[i]), targets[i])
            - float(predicted[i]["before"])
            for i in range(fold, count, _FOLDS)
        ]

    bits = np.empty(count)
    for fold, nats in enumerate(runtime.map(held_out_gains, range(min(_FOLDS, count)), "Adapting")):
        bits[fold::_FOLDS] = np.divide(nats, math.log(2))
    datasets = np.array([example.dataset for example in examples])
    names = list(dict.fromkeys(datasets.tolist()))
    # The new images come first in the training record. They are in no fold, group or dataset.
    labels = {
        name: np.r_[np.full(count, -1), ensemble.arrays[name]]
        for name in ("folds", "groups", "datasets")
    }
    if not _clearly_helps({name: bits[datasets == name] for name in names}):
        return {**ensemble.arrays, **labels}
    labels["groups"][:] = labels["datasets"][:] = -1
    table = calibration_table([[fitted_on(range(count))]], [" + ".join(names)])
    return {**ensemble.arrays, **labels, **table}


def _clearly_helps(gains: Mapping[str, Array]) -> bool:
    """Decide from each dataset's held-out gains in bits, and tell the user the outcome."""
    bits = np.concatenate(list(gains.values()))
    error = bits.std(ddof=1) / math.sqrt(len(bits))
    gain = (
        f"the cross-validated information gain ({bits.mean():+.3f} bits, "
        f"standard error {error:.3f})"
    )
    if bits.mean() <= stdtrit(len(bits) - 1, _CONFIDENCE) * error:
        notice(f"Adapting did not clearly improve {gain}, so the model is unchanged.")
        return False
    if losing := [name for name, own in gains.items() if own.mean() < 0]:
        notice(
            f"Adapting improved {gain} overall, but lowered it on {', '.join(losing)}, so the "
            "model is unchanged. Adapt it to each dataset separately."
        )
        return False
    notice(f"Adapting improved {gain}.")
    return True
