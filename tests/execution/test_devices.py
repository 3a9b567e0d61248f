"""Precision, and the way to a GPU. `cpu:0` is a CPU that is treated as a GPU is."""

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
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.iseel import Iseel, int8
from saliency_bench.models.builtin.iseel.features import FeatureTransform
from saliency_bench.models.parts import pretrained
from saliency_bench.models.parts.backbone import Backbone
from tests.support import SMALL_ENSEMBLE, make_study, needs_weights, shared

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


def test_the_default_precision_depends_on_the_model_alone():
    def default(name, **options):
        return sb.load_model(name, **options).describe()["precision"]

    assert [default(name, device="cpu") for name in ("iseel", "dino-readout", "edn", "judd")] == [
        *("int8", "float32", "float32", "float32")
    ]
    assert default("iseel", device="cuda") == default("iseel", precision="float32") == "float32"


@pytest.mark.parametrize("layer", ["pool5", "conv5"])
def test_int8_features_follow_float32(layer):
    needs_weights(pretrained.VGG16)
    model = Iseel(scales=((150, 200),), layer=layer)
    picture = Picture(shared("data/osie/data/stimuli/1200.jpg"))
    rounded, exact = (
        FeatureTransform(model, Runtime("cpu", p))(picture) for p in ("int8", "float32")
    )
    assert np.linalg.norm(rounded.cells - exact.cells) < 0.09 * np.linalg.norm(exact.cells)
    np.testing.assert_allclose(rounded.descriptor, exact.descriptor, atol=0.05)


def test_a_late_convolution_is_as_exact_on_a_faint_image_as_on_a_strong_one():
    stream = np.random.RandomState(0)
    weights = stream.randint(-63, 64, (5, 8, 3, 3)).astype(np.int8)
    steps, cells = stream.uniform(1, 2, 5), stream.uniform(0, 1, (6, 7, 8)).astype(np.float32)
    layer = int8._LateConvolution(weights, steps, np.zeros(5))
    planes, filters = torch.from_numpy(cells).permute(2, 0, 1), torch.from_numpy(weights).float()
    exact = torch.conv2d(planes, filters, padding=1).relu().permute(1, 2, 0).numpy() * steps
    for strength in (2, 2000):
        np.testing.assert_allclose(layer(strength * cells) / strength, exact, atol=3)


@pytest.mark.parametrize("name", [pretrained.DINOV2_SMALL, pretrained.CLIP_BASE])
def test_transformer_blocks_on_onnx_runtime_give_what_timms_give(name):
    needs_weights(name)
    pixels = np.random.RandomState(0).randint(0, 256, (2, 112, 224, 3), np.uint8)
    with torch.inference_mode():
        ours, timms = (
            Backbone(name, device, "float32").layered_features(torch.tensor(pixels), (112, 224))
            for device in ("cpu", "cpu:0")
        )
    assert 0 < (ours - timms).norm() < 1e-4 * timms.norm()


def test_int8_units_do_not_saturate_on_the_largest_products():
    stream = np.random.RandomState(0)
    weights = stream.choice([-1, 1], (60, 4, 64)).astype(np.float32)
    biases, mixing = (stream.uniform(-1, 1, (60, 4)).astype(np.float32) for _ in range(2))
    cells = stream.choice([0, 0.125], (9, 64)).astype(np.float32)
    hidden = 1 / (1 + np.exp(-(weights @ cells.T + biases[..., None])))
    expected = np.tanh(np.einsum("uh,uhc->uc", mixing, hidden))
    np.testing.assert_allclose(
        int8.Int8Units(weights, biases, mixing)(cells)[0], expected, atol=1e-5
    )


def test_weights_that_are_not_the_pinned_ones_are_refused(monkeypatch):
    Path("other.safetensors").write_bytes(b"abc")
    monkeypatch.setattr(pretrained, "hub_file", lambda *_: Path("other.safetensors"))
    monkeypatch.setitem(pretrained.PINS, "some-network", pretrained.PINS[pretrained.VGG16])
    with pytest.raises(sb.BenchError, match=r"SHA-256 ba7816bf.*not 57b02691.*other\.safetensors"):
        pretrained.weight_file("some-network")


def test_a_missing_device_is_named(bench):
    error = bench("run", "-m", "edn", "-d", "demo", "--device", "cuda:99", code=2).err
    assert "no 'cuda:99' device" in error
