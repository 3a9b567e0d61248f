"""`bench compare`, the regression gate."""

from pathlib import Path

import pytest

import saliency_bench as sb
from saliency_bench.models.base import Traits

RUN = "run", "-m", "gaussian", "-d", "demo", "--limit", 4


def test_exit_codes(bench):
    bench(*RUN, "--out", "old")
    bench(*RUN, "-m", "uniform", "--out", "same")
    bench(*RUN, "--set", "sigma=0.26", "--out", "moved")
    assert "not compared: uniform" in bench("compare", "old", "same").out
    listing = bench(
        "compare", "old", "moved", "--tolerance", "0.5", "--tolerance", "nss=1e-4", code=1
    ).out
    assert [line.split()[:2] for line in listing.splitlines()[3:-3]] == [["gaussian", "nss"]]
    assert listing.endswith("gaussian: parameter sigma was 0.25, and is 0.26\n")
    bench("compare", "old", "moved", "--tolerance", "0.5")
    assert (
        "Did you mean 'nss'" in bench("compare", "old", "moved", "--tolerance", "nns=1", code=2).err
    )
    assert "lacks uniform" in bench("compare", "same", "old", code=2).err
    bench("compare", "old", "nowhere", code=2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("--protocol tuebingen", "protocols differ"),
        ("--sigma 5", "sigma differs"),
        ("--limit 3", "only one of them"),
        ("--metric nss", "lacks gaussian's"),
    ],
)
def test_unlike_results_cannot_be_compared(bench, study, change, cause):
    bench(*RUN, "--out", "old")
    bench(*(RUN[:-2] if "--limit" in change else RUN), *change.split(), "--out", "new")
    assert cause in bench("compare", "old", "new", code=2).err


def test_moves_that_cancel_in_the_mean_are_caught():
    old, new = (sb.evaluate("gaussian", "demo", ["nss"], limit=2) for _ in range(2))
    for scores, shift in zip(new.values["gaussian"].values(), (0.1, -0.1), strict=True):
        scores["nss"] += shift
    sb.testing.assert_scores_unchanged(old, new, means=True)
    with pytest.raises(AssertionError, match="brightness/0"):
        sb.testing.assert_scores_unchanged(old, new, tolerance={"nss": 0.05})


def test_another_dataset_cannot_be_compared(study):
    with pytest.raises(sb.BenchError, match="differ in content"):
        sb.compare(*(sb.evaluate("gaussian", name, ["nss"]) for name in ("demo", "study")))


def test_what_else_differs_is_named(study):
    class Signed(sb.Model):
        uses_torch = True
        traits = Traits(uses_precision=True)

        def load(self, runtime):
            return lambda image: image[..., 0] ** (1.0 if runtime.device == "cpu" else 2.0)

        def weight_hashes(self):
            return {"w": Path("w").read_text()}

    results = []
    for device, precision in (("cpu", "float32"), ("cuda", "bfloat16")):
        Path("w").write_text(device)
        results.append(sb.evaluate(Signed, "study", ["nss"], device=device, precision=precision))
    assert sb.compare(*results).causes == [
        "Signed: the weights",
        "Signed: precision was float32, and is bfloat16",
        "Signed: device was cpu, and is cuda",
    ]
