"""Turns ordinary maps into densities, so that they get a meaningful information gain.

The density is exp(curve(blurred map)) * centre_bias ** gamma, normalised. The curve rises and is
piecewise linear. Each image is converted with a blur, curve and gamma fitted on the other folds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.core.errors import BenchError
from saliency_bench.evaluation.folds import assign_folds
from saliency_bench.evaluation.ground import DatasetTruth
from saliency_bench.evaluation.runner import predict_all
from saliency_bench.evaluation.source import Scored, Source, Wrapped, score_as_map
from saliency_bench.execution import Executor
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.metrics.catalogue import ImageTruth, Metric

_FOLDS = 5
_SIDE = 128
_BLURS = (0.0, 0.01, 0.02, 0.04)
"""As shares of the longer side."""
_LEVELS, _KNOTS = 48, 12
_LOG_BIASES = np.linspace(-7, 4, 34)
# Column k rises from 0 to 1 between knots k and k + 1; positive weights make a rising curve.
_RAMPS = np.clip((np.arange(_LEVELS)[:, None] + 0.5) / _LEVELS * _KNOTS - np.arange(_KNOTS), 0, 1)
_RIDGE = 1e-4


@dataclass(frozen=True)
class _Conversion:
    blur: float
    weights: Array
    """The curve's steps, then gamma."""
    loss: float


class ConvertedSource(Wrapped):
    """Only `ig` uses the conversion; the other metrics see the maps as they are."""

    def __init__(self, inner: Source, ground: DatasetTruth, executor: Executor) -> None:
        super().__init__(inner)
        self.output, self._ground = "prior", ground
        stimuli = [s for s in ground.dataset.stimuli if s.id in ground.fixated and inner.covers(s)]
        if len(stimuli) < 2:
            raise BenchError(f"Converting {inner.label} needs maps for at least two images.")
        self._folds = assign_folds(stimuli, count := min(_FOLDS, len(stimuli)))
        small = predict_all(inner, stimuli, _shrunk, executor)
        tables = [self._tabulate(s, plane) for s, (plane, _) in zip(stimuli, small, strict=True)]
        cells, fixated = (np.stack(part) for part in zip(*tables, strict=True))
        folds = np.array([self._folds[stimulus.id] for stimulus in stimuli])
        self._conversions = [
            min(
                (
                    _fit(b, cells[folds != fold, i], fixated[folds != fold, i])
                    for i, b in enumerate(_BLURS)
                ),
                key=lambda conversion: conversion.loss,
            )
            for fold in range(count)
        ]
        self.marks.append("ig converted")
        self.notes.append(
            f"ig is of densities converted from its maps, cross-validated in {count} folds over "
            f"{len(stimuli)} images"
        )

    def key(self, stimulus: Stimulus) -> object | None:
        return self.inner.key(stimulus)

    def metric_key(self, metric: Metric) -> str:
        if metric.name != "ig":
            return metric.name
        return f"ig {[(c.blur, c.weights.tolist()) for c in self._conversions]}"

    def score(
        self, stimulus: Stimulus, picture: Picture, truth: ImageTruth, metrics: Sequence[Metric]
    ) -> Scored:
        prediction = self.inner.predict(stimulus, picture)
        scored = score_as_map(prediction, truth, [m for m in metrics if m.name != "ig"])
        conversion, small = self._conversions[self._folds[stimulus.id]], _shrunk(prediction.values)
        bins = self._bins(stimulus, small, conversion.blur)
        coarse = np.exp(_log_weights(conversion.weights))[bins]
        converted = replace(prediction, values=resize(coarse, stimulus.shape, "bilinear"))
        scored.scores |= score_as_map(
            converted, truth, [m for m in metrics if m.name == "ig"]
        ).scores
        return scored

    def _bins(self, stimulus: Stimulus, small: Array, width: float) -> Array:
        """Each cell's place in the table of (saliency level, centre bias)."""
        # The root gives the many low values of a peaky map their share of the levels.
        level = np.sqrt(unit(blur(small, width * max(small.shape), "mirror")))
        bias = resize(self._ground.baseline().grid(stimulus.id), shape_of(small), "bilinear")
        column = np.searchsorted((_LOG_BIASES[1:] + _LOG_BIASES[:-1]) / 2, np.log(bias))
        return np.asarray(
            np.minimum(level * _LEVELS, _LEVELS - 1).astype(np.intp) * len(_LOG_BIASES) + column
        )

    def _tabulate(self, stimulus: Stimulus, small: Array) -> tuple[Array, Array]:
        """For each blur: how many cells fall in each bin, and the mean features at fixations."""
        points, (height, width) = self._ground.fixated[stimulus.id]
        y, x = points.y * (len(small) / height), points.x * (small.shape[1] / width)
        cells, fixated = [], []
        for share in _BLURS:
            bins = self._bins(stimulus, small, share)
            cells.append(np.bincount(bins.ravel(), minlength=len(_FEATURES)).astype(np.uint16))
            fixated.append(_FEATURES[bins[y.astype(np.intp), x.astype(np.intp)]].mean(axis=0))
        return np.stack(cells), np.stack(fixated)


_FEATURES = np.c_[np.repeat(_RAMPS, len(_LOG_BIASES), axis=0), np.tile(_LOG_BIASES, _LEVELS)]


def _shrunk(plane: Array) -> Array:
    shape = shape_of(plane)
    return resize(unit(plane), scaled_shape(shape, min(1, _SIDE / max(shape))), "bilinear")


def _log_weights(weights: Array) -> Array:
    scores: Array = _FEATURES @ weights
    scores -= scores.max()
    return scores


def _fit(width: float, cells: Array, fixated: Array) -> _Conversion:
    """Maximum likelihood, which is a convex problem for a given blur."""
    from scipy.optimize import minimize

    cells, observed = cells.astype(np.float64), fixated.mean(axis=0)

    def loss_and_gradient(weights: Array) -> tuple[float, Array]:
        scores = _FEATURES @ weights
        relative = np.exp(scores - scores.max())
        totals = cells @ relative
        expected = ((1 / totals) @ cells * relative) @ _FEATURES / len(cells)
        loss = (
            np.log(totals).mean() + scores.max() - observed @ weights + _RIDGE * weights @ weights
        )
        return float(loss), expected - observed + 2 * _RIDGE * weights

    bounds = [(0, 5)] * _KNOTS + [(0, 2)]
    best = minimize(loss_and_gradient, np.full(_KNOTS + 1, 0.3), jac=True, bounds=bounds)
    return _Conversion(width, best.x, best.fun)
