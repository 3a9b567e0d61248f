"""Adapting `dino-ensemble` to an experiment: new numbers and a new centre bias, the same heads."""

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
    Seen,
    Viewing,
    fit_viewing,
    log_likelihood,
)
from saliency_bench.models.builtin.dino.ensemble.inference import Ensemble, viewing_table
from saliency_bench.models.builtin.dino.ensemble.parameters import EnsembleParameters
from saliency_bench.models.builtin.dino.targets import target
from saliency_bench.models.trainable import Example

_CHECKS = 5
_CONFIDENCE = 0.95


def adapt(
    start: EnsembleParameters, examples: Sequence[Example], runtime: Runtime
) -> dict[str, Array]:
    """The numbers change only if that clearly helps on images that they were not fitted to.

    Several datasets share one viewing, since a new image does not say which it belongs to.
    """
    if (count := len(examples)) < 2:
        raise BenchError("adapting needs two images or more")
    ensemble = Ensemble(start, runtime)
    usual = ensemble.arrays["numbers"][-1].mean(axis=0, dtype=np.float64)

    def look(example: Example) -> Arrays:
        density, seen = ensemble.predict(example.picture())
        looked = target(example, shape_of(seen.logits))
        before = log_likelihood(density, looked)
        return {"logits": seen.logits, "target": looked, "before": np.array(before)}

    found = list(runtime.map_resumably(look, examples, "Predicting"))
    images = [
        Seen(arrays["logits"], s.shape, start.pixels_per_degree or s.pixels_per_degree)
        for arrays, s in zip(found, (example.stimulus for example in examples), strict=True)
    ]

    def fitted(chosen: Sequence[int]) -> Viewing:
        return fit_viewing(usual, [images[i] for i in chosen], [found[i]["target"] for i in chosen])

    def gains(first: int) -> list[float]:
        viewing = fitted([i for i in range(count) if i % _CHECKS != first])
        return [
            log_likelihood(viewing.density(images[i]), found[i]["target"])
            - float(found[i]["before"])
            for i in range(first, count, _CHECKS)
        ]

    bits = np.empty(count)
    for first, nats in enumerate(runtime.map(gains, range(min(_CHECKS, count)), "Adapting")):
        bits[first::_CHECKS] = np.divide(nats, math.log(2))
    datasets = np.array([example.dataset for example in examples])
    names = list(dict.fromkeys(datasets.tolist()))
    helps = _clearly_helps({name: bits[datasets == name] for name in names})
    # The new images come first in the record, and have no place.
    places = {
        name: np.r_[np.full(count, -1), ensemble.arrays[name]]
        for name in ("folds", "groups", "datasets")
    }
    if not helps:
        return {**ensemble.arrays, **places}
    places["groups"][:] = places["datasets"][:] = -1
    table = viewing_table([[fitted(range(count))]], [" + ".join(names)])
    return {**ensemble.arrays, **places, **table}


def _clearly_helps(gains: Mapping[str, Array]) -> bool:
    """From each dataset's gains in bits; it also tells the user."""
    bits = np.concatenate(list(gains.values()))
    error = bits.std(ddof=1) / math.sqrt(len(bits))
    found = (
        f"On held-out images, adapting gains {bits.mean():.3f} bits (standard error {error:.3f})"
    )
    if bits.mean() <= stdtrit(len(bits) - 1, _CONFIDENCE) * error:
        notice(f"{found}, which is too unsure: the model keeps the numbers that it had.")
        return False
    if losing := [name for name, own in gains.items() if own.mean() < 0]:
        notice(
            f"{found}, but loses on {', '.join(losing)}: the model keeps the numbers that it had. "
            "Adapt it to each dataset apart."
        )
        return False
    notice(f"{found}.")
    return True
