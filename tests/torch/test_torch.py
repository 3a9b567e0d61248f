"""The losses against the NumPy metrics, and the dataset that feeds them."""

import re
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import saliency_bench as sb
from saliency_bench import torch as sbt
from tests.support import ROOT, correlation, make_study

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


def test_what_cannot_be_meant_is_refused():
    logits, points = torch.tensor(MAPS["signed"](np.random.default_rng(0))), torch.ones(SHAPE)
    with pytest.raises(sb.BenchError, match="for logits"):
        sbt.log_likelihood(logits, points)
    with pytest.raises(sb.BenchError, match="of one size"):
        sbt.nss(logits, points.mT)


@pytest.mark.parametrize("size", [(5, 7), (128, 100), None])
def test_resizing_loses_no_fixation(study, size):
    for item in sbt.FixationDataset(study.folder, size=size):
        height, width = size or (64, 96)
        x, y = np.transpose(study.points(item["id"]))
        expected, *_ = np.histogram2d(y, x, (height, width), [(0, 64), (0, 96)])
        assert item["points"].sum() == 24
        assert np.abs(item["points"].numpy() - expected).sum() <= 2  # One may lie on an edge.
        assert item["density"].sum() == pytest.approx(1)
    assert sbt.FixationDataset(study.folder, size=size, fixations="2:3")[0]["points"].sum() == 8


def test_workers_flip_the_image_and_its_truth_together(study):
    plain = {item["id"]: item for item in sbt.FixationDataset(study.folder, size=(32, 48))}
    torch.manual_seed(0)
    flipping, seen = sbt.FixationDataset(study.folder, size=(32, 48), flip=True), set()
    for item in torch.utils.data.DataLoader(flipping, None, sampler=[*range(6)] * 3, num_workers=2):
        own = plain[item["id"]]
        seen.add(flipped := not item["image"].equal(own["image"]))
        for key in ("image", "density", "points"):
            assert item[key].equal(own[key].flip(-1) if flipped else own[key])
        assert correlation(item["image"][0], item["density"]) > 0.5
    assert seen == {False, True}


def test_the_example_goes_from_training_to_a_table(tmp_path):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "paper.md").read_text("utf-8"), re.S)[
        1
    ]
    make_study(tmp_path / "study")
    for real, small in {
        '"osie", "fit"': '"demo", "train"',
        '"osie", "val"': '"demo", "train"',
        "osie:": "demo:",
        '"mit1003"': '"study"',
    }.items():
        assert real in code
        code = code.replace(real, small)
    Path("train.py").write_text(code)
    runpy.run_path("train.py", run_name="__main__")
    table = Path("paper/datasets-mit.tex").read_text("utf-8")
    assert re.search(r"(?m)^Ours\\textsuperscript\{\$\\dagger\$\} & .* & 0\.008 & ", table)
    assert Path("paper/examples.pdf").read_bytes().startswith(b"%PDF")
