"""The metrics as pure functions of arrays or tensors.

`fixations` is a `Fixations`, a list or N x 2 array of (x, y) in pixels from 0, or an array of the
map's own shape that marks or counts the fixated pixels. `density` has the map's shape. `kind` says
what the map is, where its values do not.
"""

import warnings

import numpy as np

from saliency_bench.core.arrays import Array, Shape, as_plane, size_text, to_numpy
from saliency_bench.core.errors import BenchError
from saliency_bench.core.fixations import Fixations
from saliency_bench.maps.prediction import Kind, Reading, make_prediction
from saliency_bench.metrics import distribution, location
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.metrics.protocol import Protocol, get_protocol


def nss(
    saliency_map: object,
    fixations: object,
    *,
    protocol: str | Protocol = "mit",
    kind: Kind | None = None,
) -> float:
    """Normalised scanpath saliency: the mean z-score of the map at the fixations.

    >>> round(nss([[1, 2], [3, 4]], [(1, 1)], protocol="tuebingen"), 6)
    1.341641
    """
    rules, saliency = get_protocol(protocol), _prepared(saliency_map, kind)
    pixels = _pixels(fixations, saliency.shape, distinct=rules.distinct_points)
    return location.nss(saliency, pixels, rules.nss_ddof)


def auc(saliency_map: object, fixations: object, *, kind: Kind | None = None) -> float:
    """The share of (fixation, pixel) pairs in which the fixation is higher; ties count half.

    >>> auc([[1, 2], [3, 4]], [(0, 1)])
    0.625
    """
    saliency = _prepared(saliency_map, kind)
    return location.rank_auc(saliency, _pixels(fixations, saliency.shape, distinct=False))


def auc_judd(saliency_map: object, fixations: object, *, kind: Kind | None = None) -> float:
    """The ROC area with a threshold at each fixated pixel, against the unfixated pixels.

    >>> round(auc_judd([[1, 2], [3, 4]], [(0, 1)]), 6)
    0.833333
    """
    saliency = _prepared(saliency_map, kind)
    return location.judd_auc(saliency, _pixels(fixations, saliency.shape, distinct=True))


def auc_borji(saliency_map: object, fixations: object, *, kind: Kind | None = None) -> float:
    """The ROC area at the thresholds 0, 0.1, ..., 1 of the map's range, against all pixels."""
    saliency = _prepared(saliency_map, kind)
    return location.threshold_auc(saliency, _pixels(fixations, saliency.shape, distinct=True))


def sauc(
    saliency_map: object,
    fixations: object,
    other_fixations: object,
    *,
    protocol: str | Protocol = "mit",
    kind: Kind | None = None,
) -> float:
    """Shuffled AUC: the negatives are other images' fixations, in this image's coordinates."""
    rules, saliency = get_protocol(protocol), _prepared(saliency_map, kind)
    pixels = _pixels(fixations, saliency.shape, distinct=rules.distinct_points)
    pool = _pixels(other_fixations, saliency.shape, distinct=False, pooled=True)
    area = location.threshold_auc if rules.thresholded_sauc else location.rank_auc
    return area(saliency, pixels, location.Negatives(pool))


def cc(
    saliency_map: object,
    density: object,
    *,
    protocol: str | Protocol = "mit",
    kind: Kind | None = None,
) -> float:
    """Pearson's correlation of the two maps, which is the same under both protocols."""
    get_protocol(protocol)
    return distribution.cc(*_pair(saliency_map, density, kind))


def sim(
    saliency_map: object,
    density: object,
    *,
    protocol: str | Protocol = "mit",
    kind: Kind | None = None,
) -> float:
    """The sum of the pointwise minimum, once both maps sum to 1.

    >>> round(sim([[11, 12], [13, 14]], [[1, 2], [3, 4]], protocol="tuebingen"), 6)
    0.84
    """
    return distribution.sim(
        *_pair(saliency_map, density, kind), get_protocol(protocol).sim_from_minimum
    )


def kl(
    saliency_map: object,
    density: object,
    *,
    protocol: str | Protocol = "mit",
    kind: Kind | None = None,
) -> float:
    """The sum of Q ln(eps + Q / (S + eps)), once the map S and the density Q sum to 1.

    >>> round(kl([[1, 0]], [[0.5, 0.5]]), 5)
    17.32868
    """
    return distribution.kl(*_pair(saliency_map, density, kind), get_protocol(protocol).kl_epsilon)


def emd(saliency_map: object, density: object, *, kind: Kind | None = None) -> float:
    """The exact earth mover's distance, in cells of 32 x 32 pixels."""
    return distribution.emd(*_pair(saliency_map, density, kind))


def ig(density: object, fixations: object, baseline: object, *, kind: Kind = "density") -> float:
    """Information gain, in bits per fixation, of a density or log density over a baseline one.

    >>> ig([[0.5, 0.25], [0.125, 0.125]], [(0, 0)], [[0.25, 0.25], [0.25, 0.25]])
    1.0
    """
    if kind == "map":
        raise BenchError("ig is for densities, not for ordinary maps")
    predicted, base = _pair(density, _prepared(baseline, "density").values, kind)
    pixels = _pixels(fixations, predicted.shape, distinct=False)
    return float(location.information_gains(predicted, pixels, base.at(pixels)).mean())


def _prepared(values: object, kind: Kind | None) -> PreparedMap:
    return PreparedMap(make_prediction(values, None, Reading(kind)).values)


def _pair(
    saliency_map: object, density: object, kind: Kind | None
) -> tuple[PreparedMap, PreparedMap]:
    saliency, truth = _prepared(saliency_map, kind), _prepared(density, None)
    if saliency.shape != truth.shape:
        sizes = size_text(saliency.shape), size_text(truth.shape)
        raise BenchError("the map is {} but the density is {}".format(*sizes))
    if truth.constant and truth.low == 0:
        raise BenchError("the density is all zeros")
    return saliency, truth


def _pixels(fixations: object, shape: Shape, *, distinct: bool, pooled: bool = False) -> Array:
    given = _as_fixations(fixations, shape, pooled)
    if min(shape) > 2 and given.look_normalised():
        raise BenchError("the coordinates lie within 0...1; multiply them by the image's size")
    kept = given.within(shape)
    if not len(kept):
        raise BenchError(f"there is no fixation on the {size_text(shape)} map")
    if len(kept) < len(given):
        warnings.warn(f"dropped {len(given) - len(kept)} fixation(s) off the map", stacklevel=3)
    return np.unique(kept.pixels(shape)) if distinct else kept.pixels(shape)


def _as_fixations(fixations: object, shape: Shape, pooled: bool) -> Fixations:
    if isinstance(fixations, Fixations):
        if fixations.weight is not None:
            raise BenchError("these functions take no weights; evaluate does, as weight='duration'")
        return fixations
    values = to_numpy(fixations)
    # On a map two pixels wide the shape cannot tell: there, a plain list means coordinates.
    listed = isinstance(fixations, list | tuple) and values.shape[1:] == (2,)
    if not listed and (values.shape[-2:] == shape or values.shape[:2] == shape):
        return Fixations.from_map(as_plane(values), dense=pooled)
    if values.size and values.shape[1:] != (2,):
        raise BenchError(
            f"fixations must be N x 2 coordinates (x, y) or an array of the map's shape {shape}, "
            f"not {values.shape}"
        )
    return Fixations(*values.reshape(-1, 2).T)
