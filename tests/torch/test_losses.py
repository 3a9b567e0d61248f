"""The losses, against the NumPy metrics."""

import itertools
from functools import partial
from typing import get_args

import numpy as np
import pytest
import torch
from scipy import special

import saliency_bench as sb
from saliency_bench import torch as sbt
from saliency_bench.core.vocabulary import Activation, Kind

LOSSES = ["cc", "sim", "kl", "nss", "log_likelihood"]
SHAPE = (3, 9, 11)
MAPS = {
    "positive": lambda r: r.random(SHAPE) + 0.1,
    "signed": lambda r: r.normal(size=SHAPE),
    "with ties and zeros": lambda r: r.integers(0, 4, SHAPE) * 1.0,
    "tiny": lambda r: r.random(SHAPE) * 1e-25,
    "constant": lambda r: np.ones(SHAPE) * np.array([-2.0, 0, 3])[:, None, None],
    "log density": lambda r: np.log(r.dirichlet(np.ones(99), 3)).reshape(SHAPE),
}


def target(name, stream):
    if name in ("cc", "sim", "kl"):
        return stream.random(SHAPE) ** 4 + 0.01
    return stream.integers(1, 4, SHAPE) * (stream.random(SHAPE) < 0.1) * 1.0


def with_numpy(name, plane, truth, protocol, **options):
    if name in ("cc", "sim", "kl"):
        return getattr(sb.metrics, name)(plane, truth, protocol=protocol, **options)
    points = [(x, y) for (y, x), n in np.ndenumerate(truth) for _ in range(int(n))]
    if name == "log_likelihood":
        return sb.metrics.ig(plane, points, np.ones(plane.shape), **options)
    return (
        sb.metrics.auc(plane, points)
        if name == "auc"
        else sb.metrics.nss(plane, points, protocol=protocol, **options)
    )


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
@pytest.mark.parametrize("name", [*LOSSES, "auc"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 1e-4)])
def test_a_batch_equals_the_numpy_metrics(name, protocol, dtype, tolerance):
    stream = np.random.default_rng(0)
    forms = ["positive", "tiny", "log density"] if name == "log_likelihood" else MAPS
    cases = [(MAPS[form](stream), {}) for form in forms for _ in range(3)]
    for maps, options in [*cases, (MAPS["signed"](stream), {"kind": "log-density"})]:
        truth = target(name, stream)
        expected = [
            with_numpy(name, *pair, protocol, **options) for pair in zip(maps, truth, strict=True)
        ]
        tensors = torch.tensor(maps, dtype=dtype)[:, None], torch.tensor(truth, dtype=dtype)
        found = getattr(sbt, name)(*tensors, protocol=protocol, **options)
        assert found.tolist() == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("form", "kind"), [("positive", None), ("signed", "log-density")])
def test_gradients_match_finite_differences(name, protocol, form, kind):
    stream = np.random.default_rng(1)
    maps, truth = torch.tensor(MAPS[form](stream)), torch.tensor(target(name, stream))
    loss = partial(getattr(sbt, name), protocol=protocol, kind=kind)
    assert torch.autograd.gradcheck(lambda m: loss(m, truth), maps.requires_grad_(), fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("name", LOSSES)
def test_values_and_gradients_stay_finite(name, dtype):
    stream = np.random.default_rng(2)
    truth = torch.tensor(target(name, stream), dtype=torch.float32)
    for maps in (np.zeros(SHAPE), np.ones(SHAPE), MAPS["with ties and zeros"](stream)):
        for targets in (truth, 0 * truth):
            given = torch.tensor(maps, dtype=dtype, requires_grad=True)
            with torch.autocast("cpu", torch.bfloat16):
                values = getattr(sbt, name)(given, targets)
            values.sum().backward()
            assert values.isfinite().all()
            assert given.grad.isfinite().all()
            assert values.tolist() == getattr(sbt, name)(given.float(), targets).tolist()
        assert values.tolist() == [0, 0, 0]


RAW = MAPS | {
    "base 2": lambda r: MAPS["log density"](r) / np.log(2),
    "unnormalised logarithms": lambda r: MAPS["log density"](r) - 1,
    "one of each": lambda r: np.stack(
        [MAPS[form](r)[0] for form in ("positive", "log density") * 2]
    )[:3],
}


def outcome(compute):
    try:
        return compute()
    except sb.BenchError:
        return "refused"


@pytest.mark.parametrize("form", [form for form in RAW if form != "constant"])
@pytest.mark.parametrize("activation", [None, *get_args(Activation)])
def test_every_reading_gives_what_numpy_gives_or_is_refused_alike(form, activation):
    stream = np.random.default_rng(3)
    maps = RAW[form](stream)
    apply = {None: np.asarray, "sigmoid": special.expit, "softmax": special.softmax}[activation]
    for name, kind in itertools.product(["cc", "kl", "nss"], [None, *get_args(Kind)]):
        truth = target(name, stream)
        pairs = zip(map(apply, maps), truth, strict=True)
        expected = outcome(lambda: [with_numpy(name, *p, "mit", kind=kind) for p in pairs])  # noqa: B023
        loss = partial(getattr(sbt, name), torch.tensor(maps), torch.tensor(truth), kind=kind)
        found = outcome(lambda: loss(activation=activation).tolist())  # noqa: B023
        contradictory = activation and kind == "log-density"
        assert found == ("refused" if contradictory else pytest.approx(expected, abs=1e-9))


def test_what_cannot_be_meant_is_refused():
    logits, points = torch.tensor(MAPS["signed"](np.random.default_rng(0))), torch.ones(SHAPE)
    with pytest.raises(sb.BenchError, match="or logits"):
        sbt.log_likelihood(logits, points)
    with pytest.raises(sb.BenchError, match="of one size"):
        sbt.nss(logits, points.mT)
