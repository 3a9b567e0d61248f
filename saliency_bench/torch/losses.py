"""The functions of `saliency_bench.metrics`, for batches on any device and with gradients.

Arguments are B x H x W or B x 1 x H x W, and each function returns B values. Nothing here is one of
the operations that autocast lowers, and half-precision input is widened first.
"""

import math
from typing import get_args

import torch
from torch import Tensor

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.vocabulary import Kind
from saliency_bench.maps.prediction import LOG_DENSITY_TOLERANCE
from saliency_bench.metrics.protocol import Protocol, get_protocol


def cc(
    maps: Tensor, densities: Tensor, *, protocol: str | Protocol = "mit", kind: Kind | None = None
) -> Tensor:
    """Pearson's correlation; 0 if either is constant."""
    get_protocol(protocol)
    values, human = _pair(maps, densities, kind)
    (p, p_length), (q, q_length) = _centred(values), _centred(human)
    return (p * q).sum(1) / (p_length * q_length)


def sim(
    maps: Tensor, densities: Tensor, *, protocol: str | Protocol = "mit", kind: Kind | None = None
) -> Tensor:
    """The summed minimum of both distributions; 0 for an empty density."""
    from_minimum = get_protocol(protocol).sim_from_minimum
    values, human = _pair(maps, densities, kind)
    shared = torch.minimum(_distribution(values, from_minimum), _distribution(human, from_minimum))
    return shared.sum(1) * _has_any(human)


def kl(
    maps: Tensor, densities: Tensor, *, protocol: str | Protocol = "mit", kind: Kind | None = None
) -> Tensor:
    """The divergence of the map from the density; 0 for an empty density."""
    epsilon = get_protocol(protocol).kl_epsilon
    values, human = _pair(maps, densities, kind)
    p, q = _distribution(values), _distribution(human)
    # At an exact zero the slope is 1 / epsilon, which would drown every other gradient.
    divisor = torch.threshold(p, 0, 0) + epsilon
    return (q * torch.log(q / divisor + epsilon)).sum(1) * _has_any(human)


def nss(
    maps: Tensor, points: Tensor, *, protocol: str | Protocol = "mit", kind: Kind | None = None
) -> Tensor:
    """The mean z-score at the points; 0 for a constant map, or without points.

    >>> nss(torch.tensor([[[1.0, 2], [3, 4]]]), torch.tensor([[[0, 0], [0, 1]]]))
    tensor([1.1619])
    """
    rules = get_protocol(protocol)
    values, counts = _pair(maps, points, kind)
    centred, length = _centred(values)
    at_points = _mean_at(centred, counts.sign() if rules.distinct_points else counts)
    return at_points * math.sqrt(values.shape[1] - rules.nss_ddof) / length


def log_likelihood(
    maps: Tensor, points: Tensor, *, protocol: str | Protocol = "mit", kind: Kind | None = None
) -> Tensor:
    """Bits for each fixation over a uniform density, as `ig` against one; 0 without points.

    The maps are densities or log densities; logits need `kind="log-density"`.
    """
    get_protocol(protocol)
    values, counts = _flat(maps, points)
    is_log = _is_log(values, kind, maps.dtype)
    if kind == "map" or (values.detach().amin(1)[~is_log[:, 0]] < 0).any():
        raise BenchError('log_likelihood is for densities; for logits, pass kind="log-density"')
    logs = values
    if not is_log.all():
        floored = _distribution(values).clamp(min=torch.finfo(values.dtype).tiny)
        logs = torch.where(is_log, values, floored.log())
    gains = torch.where(counts > 0, logs.log_softmax(1) + math.log(values.shape[1]), 0)
    return _mean_at(gains, counts) / math.log(2)


@torch.no_grad()
def auc(
    maps: Tensor, points: Tensor, *, protocol: str | Protocol = "mit", kind: Kind | None = None
) -> Tensor:
    """The share of (fixation, pixel) pairs that the fixation wins; 0.5 without points.

    It has no gradient, and is the same under both protocols and for every kind.
    """
    get_protocol(protocol)
    values, counts = _flat(maps, points)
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


def _pair(maps: Tensor, truth: Tensor, kind: Kind | None) -> tuple[Tensor, Tensor]:
    values, human = _flat(maps, truth)
    return _without_logs(values, kind, maps.dtype), _without_logs(human, None, truth.dtype)


def _without_logs(values: Tensor, kind: Kind | None, given: torch.dtype) -> Tensor:
    is_log = _is_log(values, kind, given)
    return torch.where(is_log, values.softmax(1), values) if is_log.any() else values


@torch.no_grad()
def _is_log(values: Tensor, kind: Kind | None, given: torch.dtype) -> Tensor:
    """B x 1: as stated, or where the exponential sums to 1."""
    if kind not in (None, *get_args(Kind)):
        raise unknown_name("kind", str(kind), get_args(Kind))
    # Half precision cannot hold a log density as exactly as the benchmark demands.
    rounding = 8 * torch.finfo(given).eps if given.is_floating_point else 0
    may_be = values[:, :1] < 0
    if kind in ("map", "log-density") or not may_be.any():
        return torch.full_like(may_be, kind == "log-density")
    return values.logsumexp(1, keepdim=True).abs() <= max(LOG_DENSITY_TOLERANCE, rounding)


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
