"""The way to a GPU. `cpu:0` is a CPU that is treated as a GPU is."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import saliency_bench as sb
from saliency_bench.execution import executor as execution
from saliency_bench.execution import runtime
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.parts import pretrained
from tests.support import SMALL_ENSEMBLE, make_study, needs_weights

CALLS = []


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(runtime, "_DEVICES", (*runtime._DEVICES, "cpu:0"))
    CALLS.clear()
    return "cpu:0"


def note(batch):
    CALLS.append((len(batch), threading.get_ident(), torch.backends.cudnn.conv.fp32_precision))


class Doubling:
    def __init__(self, runtime):
        pass

    def __call__(self, batch):
        note(batch)
        time.sleep(0.2)
        if batch.min() < 0:
            raise RuntimeError("out of memory")
        return [batch * 2]


def test_one_thread_takes_waiting_images_in_batches_of_one_size_without_tf32(stand_in):
    network, before = (
        DeviceNetwork(f"{__name__}:Doubling", Runtime(stand_in)),
        torch.backends.cudnn.allow_tf32,
    )
    images = [np.full(3 + number % 2, float(number)) for number in range(9)]
    with ThreadPoolExecutor(9) as pool:
        for image, (output,) in zip(images, pool.map(network, images), strict=True):
            np.testing.assert_array_equal(output, 2 * image)
    sizes, threads, precisions = zip(*CALLS, strict=True)
    assert (sum(sizes), len(set(threads)), set(precisions)) == (9, 1, {"ieee"})
    assert len(sizes) <= 4
    assert torch.backends.cudnn.allow_tf32 == before
    with pytest.raises(RuntimeError, match="out of memory"):
        network(-np.ones(3))


def test_a_users_module_runs_on_that_thread_too(study, stand_in):
    class Module(torch.nn.Module):
        def forward(self, batch):
            note(batch)
            return batch.mean(1)

    DeviceNetwork(f"{__name__}:Doubling", Runtime(stand_in))(np.ones(1))
    sb.evaluate(Module(), "study", ["nss"], device=stand_in, jobs=4)
    assert len(CALLS) == 7
    assert len({call[1:] for call in CALLS}) == 1


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("iseel", {"scales": [[64, 96]]}),
        ("dino-readout", {"patches": 24, "heads": 2, "epochs": 25}),
        ("dino-ensemble", SMALL_ENSEMBLE),
    ],
)
def test_worker_processes_feed_the_device_and_score_as_the_cpu_does(
    tmp_path, monkeypatch, stand_in, name, parameters
):
    needs_weights(pretrained.VGG16, pretrained.DINOV2_SMALL, pretrained.CLIP_BASE)
    make_study(tmp_path / "train", ids="abcd", seed=1)
    make_study(tmp_path / "test", ids="abcdefgh")
    fitted = sb.fit(name, "train", "fit", parameters=parameters, device=stand_in)
    expected = sb.evaluate(fitted, "test", ["nss", "cc"], device="cpu", precision="float32")
    pools, process_map = [], execution.process_map
    monkeypatch.setattr(execution, "process_map", lambda *a: pools.append(1) or process_map(*a))
    monkeypatch.setattr(execution, "PIXELS_WORTH_PROCESSES", 0)
    Path("no-torch").mkdir()
    Path("no-torch/torch.py").write_text("raise SystemExit('a worker imported torch')")
    monkeypatch.syspath_prepend("no-torch")
    fed = sb.evaluate(fitted, "test", ["nss", "cc"], device=stand_in, jobs=2)
    assert pools == [1]
    assert expected.scores.nss.mean() > 0.5
    sb.testing.assert_scores_unchanged(expected, fed, tolerance=0.005)


def test_a_missing_device_is_named(bench):
    error = bench("run", "-m", "edn", "-d", "demo", "--device", "cuda:99", code=2).err
    assert "no 'cuda:99' device" in error
