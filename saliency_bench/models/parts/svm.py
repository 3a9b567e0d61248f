"""The linear SVM of eDN and Judd, trained on cells that people did and did not look at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.execution.checkpoint import Arrays
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import resize
from saliency_bench.models.base import Responder
from saliency_bench.models.trainable import Example

_SAMPLES_PER_CLASS = 10
_SALIENT_SHARE, _IGNORED_SHARE = 0.2, 0.7
_C_CHOICES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)


@dataclass(frozen=True)
class LinearReadout:
    weights: Array
    mean: Array
    deviation: Array
    c: Array | None = None

    def scores(self, features: Array) -> Array:
        """The SVM's decision values, for features that lie along the first axis."""
        direction = self.weights / self.deviation
        scores: Array = np.tensordot(direction.astype(np.float32), features, 1)
        return scores - np.float32(direction @ self.mean)

    def responder(self, features: Callable[[Picture], Array]) -> Responder:
        return lambda picture: self.scores(features(picture))


def fit_readout(
    features: Callable[[Picture], Array],
    examples: Sequence[Example],
    runtime: Runtime,
    *,
    c: float | None,
    seed: int,
    margin: int = 0,
) -> dict[str, Array]:
    """Fit the arrays of a `LinearReadout`. If `c` is None, every fifth image validates it."""

    def sample(example: Example) -> Arrays:
        planes = features(example.picture())
        density = resize(example.density(), shape_of(planes), "bilinear")
        inner = np.s_[..., margin : -margin or None, margin : -margin or None]
        generator = np.random.RandomState([seed, int(example.stimulus.content_hash[:8], 16)])
        y, x = np.unravel_index(
            _pick_cells(density[inner].ravel(), generator), density[inner].shape
        )
        return {"cells": np.asarray(planes[inner][:, y, x].T, np.float64)}

    each = runtime.map_resumably(sample, examples, "Sampling features")
    samples = np.stack([one["cells"] for one in each])
    if c is None:
        c = _choose_c(samples) if len(samples) >= 5 else 0.01
    return vars(_train(samples, c))


def _pick_cells(density: Array, generator: np.random.RandomState) -> Array:
    """Positives from the top of the density, then as many negatives from its bottom."""
    shuffled = generator.permutation(len(density))
    ranked = shuffled[np.argsort(density[shuffled], kind="stable")]
    salient = max(1, min(round(_SALIENT_SHARE * len(ranked)), int(np.count_nonzero(density))))
    pools = ranked[-salient:], ranked[: max(1, round(_IGNORED_SHARE * len(ranked)))]
    return np.concatenate(
        [
            generator.choice(pool, _SAMPLES_PER_CLASS, len(pool) < _SAMPLES_PER_CLASS)
            for pool in pools
        ]
    )


def _labelled(samples: Array) -> tuple[Array, Array]:
    labels = np.tile(np.repeat([1, -1], _SAMPLES_PER_CLASS), len(samples))
    return samples.reshape(len(labels), -1), labels


def _train(samples: Array, c: float) -> LinearReadout:
    from sklearn.svm import LinearSVC

    rows, labels = _labelled(samples)
    mean, deviation = rows.mean(axis=0), np.maximum(rows.std(axis=0), 1e-8)
    svm = LinearSVC(C=c, dual=False, fit_intercept=False).fit((rows - mean) / deviation, labels)
    return LinearReadout(svm.coef_[0], mean, deviation, np.array(c))


def _choose_c(samples: Array) -> float:
    from sklearn.metrics import roc_auc_score

    held_out = np.arange(len(samples)) % 5 == 4
    rows, labels = _labelled(samples[held_out])
    return max(
        _C_CHOICES,
        key=lambda c: roc_auc_score(labels, _train(samples[~held_out], c).scores(rows.T)),
    )
