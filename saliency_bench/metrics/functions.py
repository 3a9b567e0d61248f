"""The metrics as pure functions of arrays or tensors. docs/metrics.md defines each one."""

import warnings

import numpy as np

from saliency_bench.core.arrays import Array, Shape, as_plane, size_text, to_numpy
from saliency_bench.core.errors import BenchError
from saliency_bench.core.fixations import Fixations
from saliency_bench.core.vocabulary import Kind
from saliency_bench.maps.prediction import Reading, make_prediction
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

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    fixations : Fixations, list or array
        The (x, y) of each fixation in pixels from 0, or an array of the map's shape that marks or
        counts the fixated pixels. Fixations off the map are dropped with a warning.
    protocol : {"mit", "tuebingen"}, default "mit"
        "mit" counts each fixated pixel once, and its variance divides by N - 1. "tuebingen" counts
        every fixation, and divides by N.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        In standard deviations of the map. Higher is better, and a constant map scores 0.

    Raises
    ------
    BenchError
        If the map is not a finite 2-D array of the given kind, if no fixation lies on it, or if the
        coordinates seem to be fractions of the image.

    Examples
    --------
    >>> round(nss([[1, 2], [3, 4]], [(1, 1)], protocol="tuebingen"), 6)
    1.341641
    """
    rules, saliency = get_protocol(protocol), _prepared(saliency_map, kind)
    pixels = _pixels(fixations, saliency.shape, distinct=rules.distinct_points)
    return location.nss(saliency, pixels, rules.nss_ddof)


def auc(saliency_map: object, fixations: object, *, kind: Kind | None = None) -> float:
    """The area under the ROC curve, as the MIT/Tuebingen benchmark computes it.

    It is the share of (fixation, pixel) pairs in which the map is higher at the fixation. Ties
    count half.

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    fixations : Fixations, list or array
        The (x, y) of each fixation in pixels from 0, or an array of the map's shape that marks or
        counts the fixated pixels. Fixations off the map are dropped with a warning.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        From 0 to 1. Higher is better, and a constant map scores 0.5.

    Raises
    ------
    BenchError
        If the map is not a finite 2-D array of the given kind, if no fixation lies on it, or if the
        coordinates seem to be fractions of the image.

    Examples
    --------
    >>> auc([[1, 2], [3, 4]], [(0, 1)])
    0.625
    """
    saliency = _prepared(saliency_map, kind)
    return location.rank_auc(saliency, _pixels(fixations, saliency.shape, distinct=False))


def auc_judd(saliency_map: object, fixations: object, *, kind: Kind | None = None) -> float:
    """AUC-Judd: the ROC area with a threshold at each fixated pixel, against unfixated pixels.

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    fixations : Fixations, list or array
        The (x, y) of each fixation in pixels from 0, or an array of the map's shape that marks or
        counts the fixated pixels. Fixations off the map are dropped with a warning.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        From 0 to 1. Higher is better, and a constant map scores 0.5.

    Raises
    ------
    BenchError
        If the map is not a finite 2-D array of the given kind, if no fixation lies on it, or if the
        coordinates seem to be fractions of the image.

    Examples
    --------
    >>> round(auc_judd([[1, 2], [3, 4]], [(0, 1)]), 6)
    0.833333
    """
    saliency = _prepared(saliency_map, kind)
    return location.judd_auc(saliency, _pixels(fixations, saliency.shape, distinct=True))


def auc_borji(saliency_map: object, fixations: object, *, kind: Kind | None = None) -> float:
    """AUC-Borji: the ROC area at the thresholds 0, 0.1, ..., 1 of the map's range.

    The negatives are all pixels. The original samples them, and this is its expected value.

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    fixations : Fixations, list or array
        The (x, y) of each fixation in pixels from 0, or an array of the map's shape that marks or
        counts the fixated pixels. Fixations off the map are dropped with a warning.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        From 0 to 1. Higher is better, and a constant map scores 0.5.

    Raises
    ------
    BenchError
        If the map is not a finite 2-D array of the given kind, if no fixation lies on it, or if the
        coordinates seem to be fractions of the image.
    """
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
    """Shuffled AUC: the ROC area against the fixations on other images.

    Those share the observers' centre bias, so a map gains nothing by predicting it.

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    fixations : Fixations, list or array
        The (x, y) of each fixation in pixels from 0, or an array of the map's shape that marks or
        counts the fixated pixels. Fixations off the map are dropped with a warning.
    other_fixations : Fixations, list or array
        The fixations on other images, in the same forms, and rescaled to this image's size.
    protocol : {"mit", "tuebingen"}, default "mit"
        "mit" counts each fixated pixel once, and uses the thresholds of `auc_borji`. "tuebingen"
        counts every fixation, and compares pairs as `auc` does.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        From 0 to 1. Higher is better, and a constant map scores 0.5.

    Raises
    ------
    BenchError
        If the map is not a finite 2-D array of the given kind, if no fixation lies on it, or if the
        coordinates seem to be fractions of the image.
    """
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
    """Pearson's correlation coefficient between the map and the human density.

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    density : array or tensor
        The human fixation density, of the map's shape.
    protocol : {"mit", "tuebingen"}, default "mit"
        Both protocols give the same score.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        From -1 to 1. Higher is better, and a constant map scores 0.

    Raises
    ------
    BenchError
        If either input is not a finite 2-D array, if their shapes differ, if the density is all
        zeros, or if the map is not of the given kind.
    """
    get_protocol(protocol)
    return distribution.cc(*_pair(saliency_map, density, kind))


def sim(
    saliency_map: object,
    density: object,
    *,
    protocol: str | Protocol = "mit",
    kind: Kind | None = None,
) -> float:
    """Similarity: the sum of the pointwise minimum, once the map and the density each sum to 1.

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    density : array or tensor
        The human fixation density, of the map's shape.
    protocol : {"mit", "tuebingen"}, default "mit"
        "mit" first subtracts each input's minimum. "tuebingen" does not.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        From 0 to 1. Higher is better.

    Raises
    ------
    BenchError
        If either input is not a finite 2-D array, if their shapes differ, if the density is all
        zeros, or if the map is not of the given kind.

    Examples
    --------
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
    """The Kullback-Leibler divergence of the map from the human density.

    It is the sum of Q ln(eps + Q / (S + eps)), once the map S and the density Q each sum to 1. A
    map with negative values is first shifted up to 0.

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    density : array or tensor
        The human fixation density, of the map's shape.
    protocol : {"mit", "tuebingen"}, default "mit"
        "mit" has eps = 2 ** -52, and "tuebingen" has eps = 2.2204e-16.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        In nats. Lower is better, and the density itself scores 0.

    Raises
    ------
    BenchError
        If either input is not a finite 2-D array, if their shapes differ, if the density is all
        zeros, or if the map is not of the given kind.

    Examples
    --------
    >>> round(kl([[1, 0]], [[0.5, 0.5]]), 5)
    17.32868
    """
    return distribution.kl(*_pair(saliency_map, density, kind), get_protocol(protocol).kl_epsilon)


def emd(saliency_map: object, density: object, *, kind: Kind | None = None) -> float:
    """The exact earth mover's distance between the map and the human density.

    As in the MIT benchmark, both are first shrunk to cells of 32 x 32 pixels.

    Parameters
    ----------
    saliency_map : array or tensor
        The predicted map, height x width.
    density : array or tensor
        The human fixation density, of the map's shape.
    kind : {"map", "density", "log-density"}, optional
        What the map holds. By default it is an ordinary map, unless it is a normalised log density.

    Returns
    -------
    float
        The mean distance, in cells, that probability has to be moved. Lower is better.

    Raises
    ------
    BenchError
        If either input is not a finite 2-D array, if their shapes differ, if the density is all
        zeros, or if the map is not of the given kind.
    """
    return distribution.emd(*_pair(saliency_map, density, kind))


def ig(density: object, fixations: object, baseline: object, *, kind: Kind = "density") -> float:
    """Information gain: how much better a density predicts the fixations than a baseline does.

    Parameters
    ----------
    density : array or tensor
        The predicted density or normalised log density, height x width.
    fixations : Fixations, list or array
        The (x, y) of each fixation in pixels from 0, or an array of the map's shape that marks or
        counts the fixated pixels. Fixations off the map are dropped with a warning.
    baseline : array or tensor
        A density or normalised log density of the same shape, usually a centre bias.
    kind : {"density", "log-density"}, default "density"
        Pass "log-density" if `density` holds logarithms that are not normalised, such as logits.

    Returns
    -------
    float
        In bits per fixation. Higher is better, and the baseline itself scores 0. It is minus
        infinity if the density is 0 at a fixation.

    Raises
    ------
    BenchError
        If either array is not a density, if their shapes differ, if no fixation lies on them, or if
        `kind` is "map".

    Examples
    --------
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
    # On a map two pixels wide, N x 2 could mean either form. A plain list then means coordinates.
    listed = isinstance(fixations, list | tuple) and values.shape[1:] == (2,)
    if not listed and (values.shape[-2:] == shape or values.shape[:2] == shape):
        return Fixations.from_map(as_plane(values), dense=pooled)
    if values.size and values.shape[1:] != (2,):
        raise BenchError(
            f"fixations must be N x 2 coordinates (x, y) or an array of the map's shape {shape}, "
            f"not {values.shape}"
        )
    return Fixations(*values.reshape(-1, 2).T)
