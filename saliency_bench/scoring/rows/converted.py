"""Turns ordinary maps into densities, so that they get a meaningful information gain.

The density is exp(curve(blurred map)) * centre_bias ** gamma, normalised. The curve rises and is
piecewise linear. Each image is converted with a blur, curve and gamma fitted on the other folds.
"""

from collections.abc import Sequence

import numpy as np

from saliency_bench.core.arrays import Array, shape_of
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest
from saliency_bench.execution.executor import Executor
from saliency_bench.execution.threads import one_core_per_call
from saliency_bench.imaging.blur import blur
from saliency_bench.imaging.partition import assign_folds
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize, scaled_shape
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.source import Source
from saliency_bench.scoring.rows.base import RowSetup
from saliency_bench.scoring.rows.maps import MapRow
from saliency_bench.scoring.survey import survey

_FOLDS = 5
_SIDE = 128
_BLURS = (0.0, 0.01, 0.02, 0.04)
"""The blurs that are tried, as shares of the image's longer side."""
_LEVELS, _KNOTS = 48, 12
_LOG_BIASES = np.linspace(-7, 4, 34)
# Column k rises from 0 to 1 between knots k and k + 1; positive weights make a rising curve.
_RAMPS = np.clip((np.arange(_LEVELS)[:, None] + 0.5) / _LEVELS * _KNOTS - np.arange(_KNOTS), 0, 1)
_RIDGE = 1e-4


class ConvertedRow(MapRow):
    """Only `ig` uses the conversion; the other metrics see the maps as they are."""

    def __init__(self, source: Source, setup: RowSetup) -> None:
        super().__init__(source, setup)
        self.metrics, truth = setup.metrics, setup.truth
        self._stimuli = [
            s for s in truth.dataset.stimuli if s.id in truth.fixated and source.predictor.covers(s)
        ]
        if len(self._stimuli) < 2:
            raise BenchError(f"Converting {source.label} needs maps for at least two images.")
        self._fold_count = min(_FOLDS, len(self._stimuli))
        self._folds = assign_folds(self._stimuli, self._fold_count)

    @classmethod
    def suits(cls, source: Source, setup: RowSetup) -> bool:
        has_ig = any(metric.needs_probabilities for metric in setup.metrics)
        return setup.convert and has_ig and source.output == "map"

    def own_description(self) -> Description:
        note = (
            "ig is of densities converted from its maps, cross-validated in "
            f"{self._fold_count} folds over {len(self._stimuli)} images"
        )
        return Description(notes=[note], marks=["ig converted"]) + super().own_description()

    def survey(self, stimuli: Sequence[Stimulus], executor: Executor) -> None:
        predictor, truth = self.source.predictor, self.truth
        predictor.keep(stimuli)
        keys = [(predictor.key(s), s.id, self._folds[s.id]) for s in self._stimuli]
        key = ("conversion", truth.content_hash, keys) if all(k[0] for k in keys) else None
        self._conversions = truth.cache.remember(key, lambda: self._fit_folds(executor))
        self._conversion_hash = digest(self._conversions.tolist(), self._folds)

    def metric_key(self, metric: Metric) -> str:
        return super().metric_key(metric) + self._conversion_hash * metric.needs_probabilities

    def map_for(
        self, metric: Metric, stimulus: Stimulus, known: dict[str, PreparedMap]
    ) -> PreparedMap:
        if not metric.needs_probabilities:
            return known["density"]
        if "converted" not in known:
            width, *weights = self._conversions[self._folds[stimulus.id]]
            (bins,) = self._bins(stimulus, known["density"].values, [width])
            coarse = np.exp(_log_weights(np.array(weights)))[bins]
            known["converted"] = PreparedMap(resize(coarse, stimulus.shape, "bilinear"))
        return known["converted"]

    def _fit_folds(self, executor: Executor) -> Array:
        """For each fold: the blur, the curve's steps and gamma."""
        self.truth.baseline()  # Its parameters are chosen once here, and not by each worker.
        tables = survey(self.source, self._stimuli, self._tabulate, executor)
        cells, fixated = (np.stack(part) for part in zip(*tables, strict=True))
        folds = np.array([self._folds[stimulus.id] for stimulus in self._stimuli])
        best = []
        with one_core_per_call(include_torch=False):
            for fold in range(self._fold_count):
                rest = folds != fold
                fits = [_fit(cells[rest, i], fixated[rest, i]) for i in range(len(_BLURS))]
                winner = min(range(len(_BLURS)), key=[loss for loss, _ in fits].__getitem__)
                best.append(np.r_[_BLURS[winner], fits[winner][1]])
        return np.stack(best)

    def _bins(self, stimulus: Stimulus, plane: Array, widths: Sequence[float]) -> list[Array]:
        """For each blur, each cell's index in the table of (saliency level, centre bias)."""
        small = _shrunk(plane)
        bias = resize(self.truth.baseline().grid(stimulus.id), shape_of(small), "bilinear")
        column = np.searchsorted((_LOG_BIASES[1:] + _LOG_BIASES[:-1]) / 2, np.log(bias))
        # The root gives the many low values of a peaky map their share of the levels.
        levels = (np.sqrt(unit(blur(small, w * max(small.shape), "mirror"))) for w in widths)
        rows = (np.minimum(level * _LEVELS, _LEVELS - 1).astype(np.intp) for level in levels)
        return [row * len(_LOG_BIASES) + column for row in rows]

    def _tabulate(self, stimulus: Stimulus, plane: Array) -> tuple[Array, Array]:
        """For each blur: how many cells fall in each bin, and the mean features at fixations."""
        points, (height, width) = self.truth.fixated[stimulus.id]
        cells, fixated = [], []
        for bins in self._bins(stimulus, plane, _BLURS):
            y, x = points.y * (len(bins) / height), points.x * (bins.shape[1] / width)
            cells.append(np.bincount(bins.ravel(), minlength=len(_FEATURES)).astype(np.uint16))
            at_fixations = _FEATURES[bins[y.astype(np.intp), x.astype(np.intp)]]
            fixated.append(np.average(at_fixations, 0, points.weight))
        return np.stack(cells), np.stack(fixated)


_FEATURES = np.c_[np.repeat(_RAMPS, len(_LOG_BIASES), axis=0), np.tile(_LOG_BIASES, _LEVELS)]


def _shrunk(plane: Array) -> Array:
    shape = shape_of(plane)
    return resize(unit(plane), scaled_shape(shape, min(1, _SIDE / max(shape))), "bilinear")


def _log_weights(weights: Array) -> Array:
    scores: Array = _FEATURES @ weights
    scores -= scores.max()
    return scores


def _fit(cells: Array, fixated: Array) -> tuple[float, Array]:
    """The loss and the weights of maximum likelihood: a convex problem, for a given blur."""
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
    return best.fun, best.x
