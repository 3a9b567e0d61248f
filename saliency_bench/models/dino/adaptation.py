"""Adapting `dino-ensemble` to an experiment: new numbers and a new centre bias, the same heads."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.core.errors import BenchError
from saliency_bench.core.progress import notice
from saliency_bench.models.checkpoint import Arrays
from saliency_bench.models.dino.ensemble import DinoEnsemble
from saliency_bench.models.dino.ensemble_use import Ensemble, viewing_table
from saliency_bench.models.dino.targets import target
from saliency_bench.models.dino.viewing import Seen, Viewing, fit_viewing, log_likelihood
from saliency_bench.models.runtime import Runtime
from saliency_bench.models.trainable import Example

_CHECKS = 5
_CONFIDENCE = 0.95


def adapt(start: DinoEnsemble, examples: Sequence[Example], runtime: Runtime) -> dict[str, Array]:
    """The numbers change only if that clearly helps on images that they were not fitted to."""
    names = list(dict.fromkeys(example.dataset for example in examples))
    members = [[i for i, one in enumerate(examples) if one.dataset == name] for name in names]
    if min(map(len, members)) < 2:
        raise BenchError("adapting needs two images or more of each dataset")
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

    def gains(check: tuple[list[int], int]) -> list[float]:
        own, first = check
        viewing = fitted([i for place, i in enumerate(own) if place % _CHECKS != first])
        return [
            log_likelihood(viewing.density(images[i]), found[i]["target"])
            - float(found[i]["before"])
            for i in own[first::_CHECKS]
        ]

    checks = [(own, first) for own in members for first in range(min(_CHECKS, len(own)))]
    bits = np.concatenate(list(runtime.map(gains, checks, "Adapting"))) / math.log(2)
    error = bits.std(ddof=1) / math.sqrt(len(bits))
    helps = bits.mean() > stdtrit(len(bits) - 1, _CONFIDENCE) * error
    notice(
        f"On held-out images, adapting gains {bits.mean():.3f} bits (standard error {error:.3f})"
        + ("." if helps else ", which is too unsure: the model keeps the numbers that it had.")
    )
    # The new images come first in the record, and have no place.
    places = {
        name: np.r_[np.full(len(examples), -1), ensemble.arrays[name]]
        for name in ("folds", "groups", "datasets")
    }
    if not helps:
        return {**ensemble.arrays, **places}
    places["groups"][:] = places["datasets"][:] = -1
    return {**ensemble.arrays, **places, **viewing_table([[fitted(own) for own in members]], names)}
