"""The functions of `saliency_bench.metrics`, for batches on any device and with gradients.

Arguments are B x H x W or B x 1 x H x W, and each function returns B values. Nothing here is one of
the operations that autocast lowers, and half-precision input is widened first.
"""

import math
from functools import cache
from typing import Annotated, TypedDict, Unpack

import torch
from torch import Tensor

from saliency_bench.api.options.declaration import Option, with_options
from saliency_bench.core.errors import BenchError
from saliency_bench.core.vocabulary import Activation, Kind
from saliency_bench.maps.log_density import check_weights, logarithm_base
from saliency_bench.maps.prediction import Reading
from saliency_bench.metrics.protocol import Protocol, get_protocol


class LossOptions(TypedDict, total=False):
    protocol: Annotated[str | Protocol, Option("The scoring rules: mit or tuebingen.", "mit")]
    activation: Annotated[Activation | None, Option("Apply this to the maps first.")]
    kind: Annotated[
        Kind | None, Option("What the maps are, after any activation, if their values do not tell.")
    ]


@with_options
def cc(maps: Tensor, densities: Tensor, **options: Unpack[LossOptions]) -> Tensor:
    """Pearson's correlation of each map with its human density.

    Parameters
    ----------
    maps : Tensor
        The predictions, B x H x W or B x 1 x H x W.
    densities : Tensor
        The human densities, of the same size.

    Returns
    -------
    Tensor
        B values. A value is 0 if the map or the density is constant.

    Raises
    ------
    BenchError
        If the sizes differ, or it is unclear whether the maps are logarithms.
    """
    values, human = _pair(maps, densities, options)
    (p, p_length), (q, q_length) = _centred(values), _centred(human)
    return (p * q).sum(1) / (p_length * q_length)


@with_options
def sim(maps: Tensor, densities: Tensor, **options: Unpack[LossOptions]) -> Tensor:
    """The similarity: the summed minimum of the map and the density, once both sum to 1.

    Parameters
    ----------
    maps : Tensor
        The predictions, B x H x W or B x 1 x H x W.
    densities : Tensor
        The human densities, of the same size.

    Returns
    -------
    Tensor
        B values. A value is 0 if the density is empty.

    Raises
    ------
    BenchError
        If the sizes differ, or it is unclear whether the maps are logarithms.
    """
    from_minimum = get_protocol(options["protocol"]).sim_from_minimum
    values, human = _pair(maps, densities, options)
    shared = torch.minimum(_distribution(values, from_minimum), _distribution(human, from_minimum))
    return shared.sum(1) * _has_any(human)


@with_options
def kl(maps: Tensor, densities: Tensor, **options: Unpack[LossOptions]) -> Tensor:
    """The Kullback-Leibler divergence of each map from its human density. Lower is better.

    Parameters
    ----------
    maps : Tensor
        The predictions, B x H x W or B x 1 x H x W.
    densities : Tensor
        The human densities, of the same size.

    Returns
    -------
    Tensor
        B values. A value is 0 if the density is empty.

    Raises
    ------
    BenchError
        If the sizes differ, or it is unclear whether the maps are logarithms.
    """
    epsilon = get_protocol(options["protocol"]).kl_epsilon
    values, human = _pair(maps, densities, options)
    p, q = _distribution(values), _distribution(human)
    # At an exact zero the slope is 1 / epsilon, which would drown every other gradient.
    divisor = torch.threshold(p, 0, 0) + epsilon
    return (q * torch.log(q / divisor + epsilon)).sum(1) * _has_any(human)


@with_options
def nss(maps: Tensor, points: Tensor, **options: Unpack[LossOptions]) -> Tensor:
    """Normalised scanpath saliency: the mean z-score of each map at its fixations.

    Parameters
    ----------
    maps : Tensor
        The predictions, B x H x W or B x 1 x H x W.
    points : Tensor
        The number of fixations on each pixel, of the same size.

    Returns
    -------
    Tensor
        B values. A value is 0 for a constant map, or without fixations.

    Raises
    ------
    BenchError
        If the sizes differ, or it is unclear whether the maps are logarithms.

    Examples
    --------
    >>> nss(torch.tensor([[[1.0, 2], [3, 4]]]), torch.tensor([[[0, 0], [0, 1]]]))
    tensor([1.1619])
    """
    protocol = get_protocol(options["protocol"])
    values, counts = _pair(maps, points, options)
    centred, length = _centred(values)
    at_points = _mean_at(centred, counts.sign() if protocol.distinct_points else counts)
    return at_points * math.sqrt(values.shape[1] - protocol.nss_ddof) / length


@with_options
def log_likelihood(maps: Tensor, points: Tensor, **options: Unpack[LossOptions]) -> Tensor:
    """The log-likelihood of the fixations under each density, over that of a uniform density.

    Parameters
    ----------
    maps : Tensor
        The predictions, B x H x W or B x 1 x H x W.
    points : Tensor
        The number of fixations on each pixel, of the same size.

    Returns
    -------
    Tensor
        B values in bits per fixation. A value is 0 without fixations.

    Raises
    ------
    BenchError
        If the sizes differ, or it is unclear whether the maps are logarithms.
    """
    if options["kind"] == "map":
        raise BenchError("log_likelihood is for densities, not for ordinary maps")
    values, counts = _flat(maps, points)
    as_density: LossOptions = {**options, "kind": options["kind"] or "density"}
    logs, is_log = _read(values, maps.dtype, as_density)
    if not is_log.all():
        floored = _distribution(logs).clamp(min=torch.finfo(values.dtype).tiny)
        logs = torch.where(is_log, logs, floored.log())
    gains = torch.where(counts > 0, logs.log_softmax(1) + math.log(values.shape[1]), 0)
    return _mean_at(gains, counts) / math.log(2)


@torch.no_grad()
@with_options
def auc(maps: Tensor, points: Tensor, **options: Unpack[LossOptions]) -> Tensor:
    """The share of (fixation, pixel) pairs in which the map is higher at the fixation.

    Parameters
    ----------
    maps : Tensor
        The predictions, B x H x W or B x 1 x H x W.
    points : Tensor
        The number of fixations on each pixel, of the same size.

    Returns
    -------
    Tensor
        B values, without a gradient. A value is 0.5 without fixations.

    Raises
    ------
    BenchError
        If the sizes differ, or it is unclear whether the maps are logarithms.
    """
    values, counts = _flat(maps, points)
    _read(values, maps.dtype, options)  # It may refuse the maps, but it changes no rank.
    weights, places = counts.topk(max(1, int(counts.count_nonzero(1).max())), sorted=False)
    levels, order = values.gather(1, places).sort()
    passed = torch.nn.functional.pad(weights.gather(1, order).cumsum(1), (1, 0))
    # For each pixel: the weight of the fixations below it, and half that of those equal to it.
    tied = passed.gather(1, torch.searchsorted(levels, levels, side="right")) - passed[:, :-1]
    below = torch.searchsorted(levels, values)
    nearest = below.clamp(max=levels.shape[1] - 1)
    ties = tied.gather(1, nearest) * (levels.gather(1, nearest) == values)
    lost = passed.gather(1, below).mean(1) + ties.mean(1) / 2
    return torch.where(passed[:, -1] > 0, 1 - lost / passed[:, -1], 0.5)


def _flat(maps: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    planes = [one.squeeze(1) if one.ndim == 4 else one for one in (maps, truth)]
    if planes[0].ndim != 3 or planes[0].shape != planes[1].shape:
        raise BenchError(
            "both must be B x H x W or B x 1 x H x W, of one size, not "
            f"{tuple(maps.shape)} and {tuple(truth.shape)}"
        )
    values = planes[0].flatten(1).to(torch.promote_types(maps.dtype, torch.float32))
    return values.contiguous(), planes[1].flatten(1).to(values)


def _pair(maps: Tensor, truth: Tensor, options: LossOptions) -> tuple[Tensor, Tensor]:
    values, human = _flat(maps, truth)
    return _without_logs(values, maps.dtype, options), _without_logs(human, truth.dtype, {})


def _without_logs(values: Tensor, given: torch.dtype, options: LossOptions) -> Tensor:
    values, is_log = _read(values, given, options)
    return torch.where(is_log, values.softmax(1), values) if is_log.any() else values


def _read(values: Tensor, given: torch.dtype, options: LossOptions) -> tuple[Tensor, Tensor]:
    """The values with any logarithms as natural ones, and B x 1 flags that mark those."""
    get_protocol(options.get("protocol", "mit"))
    reading = Reading(options.get("kind"), activation=options.get("activation"))
    if reading.activation == "softmax":
        return values, values.new_ones((len(values), 1), dtype=torch.bool)
    if reading.activation == "sigmoid":
        values = values.sigmoid()
    plain = values.detach()
    # Half precision cannot hold a log density as exactly as the benchmark demands.
    rounding = 8 * torch.finfo(given).eps if given.is_floating_point else 0
    totals = cache(lambda base: (plain * math.log(base)).logsumexp(1).tolist())
    factors = []
    for i, extremes in enumerate(zip(plain.amin(1).tolist(), plain.amax(1).tolist(), strict=True)):
        base = logarithm_base(reading.kind, extremes, lambda b: totals(b)[i], rounding)  # noqa: B023
        if base is None and reading.kind == "density":
            check_weights(extremes[0])
        factors.append(math.log(base) if base else 0)
    scale = values.new_tensor(factors)[:, None]
    if math.log(2) in factors:
        values = values * torch.where(scale > 0, scale, 1)
    return values, scale > 0


def _distribution(values: Tensor, from_minimum: bool = False) -> Tensor:
    """With sum 1, after a shift up to 0; uniform where nothing is left."""
    if from_minimum or (values.detach().amin(1) < 0).any():
        floor = values.amin(1, keepdim=True)
        values = values - (floor if from_minimum else torch.where(floor < 0, floor, 0))
    total = values.sum(1, keepdim=True)
    empty = total == 0
    return torch.addcmul(empty / values.shape[1], values, ~empty / (total + empty))


def _centred(values: Tensor) -> tuple[Tensor, Tensor]:
    """The deviations from the mean, and their length: zeros and 1 for a constant map."""
    low, high = values.detach().amin(1, keepdim=True), values.detach().amax(1, keepdim=True)
    constant = low == high
    scaled = (values - low) * (~constant / (high - low + constant))  # Squares cannot underflow.
    centred = scaled - scaled.mean(1, keepdim=True)
    return centred, (centred.square().sum(1) + constant[:, 0]).sqrt()


def _mean_at(values: Tensor, counts: Tensor) -> Tensor:
    total = counts.sum(1)
    return (values * counts).sum(1) / (total + (total == 0))


def _has_any(values: Tensor) -> Tensor:
    return values.detach().amax(1) > 0
