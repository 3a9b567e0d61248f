"""A batch of 32 through `saliency_bench.torch`, against a loop over the NumPy functions."""

import numpy as np
import pytest
import torch

import saliency_bench as sb
from benchmarks.conftest import cpu_seconds
from saliency_bench.execution.threads import one_core_per_call


@pytest.mark.benchmark(timer=cpu_seconds)
@pytest.mark.parametrize("way", ["batch", "loop"])
@pytest.mark.parametrize("name", ["cc", "sim", "kl", "nss", "auc"])
@pytest.mark.parametrize("size", [(60, 80), (240, 320)], ids=["80x60", "320x240"])
def test_a_batch(benchmark, osie, size, name, way):
    benchmark.group = f"{name} of 32 maps of {size[1]}x{size[0]}, CPU time"
    data = sb.torch.FixationDataset(osie, size=size)
    batch = torch.utils.data.default_collate([data[n] for n in range(32)])
    maps, truth = batch["image"].mean(1), batch["points" if name in ("nss", "auc") else "density"]
    pairs = list(zip(maps.numpy(), truth.numpy(), strict=True))
    ways = {
        "batch": lambda: getattr(sb.torch, name)(maps, truth).numpy(),
        "loop": lambda: [getattr(sb.metrics, name)(*pair) for pair in pairs],
    }
    with one_core_per_call(include_torch=True):
        found = benchmark.pedantic(ways[way], rounds=7, warmup_rounds=1)
    np.testing.assert_allclose(found, ways["loop"](), atol=1e-3)
