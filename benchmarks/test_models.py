"""Each model on one core, and the deep ones against plain float32 PyTorch."""

import numpy as np
import pytest
import timm
import torch

import saliency_bench as sb
from benchmarks.conftest import cpu_seconds
from saliency_bench.execution.threads import one_core_per_call
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.parts.pretrained import DINOV2_SMALL, VGG16


@pytest.fixture
def per_image(benchmark, osie):
    images = iter([Picture(stimulus).pixels for stimulus in osie.stimuli[200:207]])

    def measure(predict):
        with one_core_per_call(include_torch=True):
            return benchmark.pedantic(lambda: predict(next(images)), rounds=6, warmup_rounds=1)

    return measure


@pytest.mark.benchmark(group="an 800x600 image, CPU time", timer=cpu_seconds)
@pytest.mark.parametrize(
    "name",
    ["itti-koch", "gbvs", "aim", "fes", "bms", "covsal", "aws", "judd", "edn", "dino-ensemble"],
)
def test_comparison_models(per_image, name):
    assert per_image(sb.load_model(name, device="cpu").predict).shape == (600, 800)


def plain_backbone_passes(name):
    """Only the network's passes, so the whole model in plain PyTorch would be slower still."""
    if name == "iseel":
        network = timm.create_model(VGG16, pretrained=True).eval()
        passes = [(network.forward_features, size) for size in ((600, 800), (300, 400), (150, 200))]
        passes.append((network, (224, 224)))
    else:
        network = timm.create_model(DINOV2_SMALL, pretrained=True, dynamic_img_size=True).eval()
        passes = [(network.forward_features, (462, 616))]

    @torch.inference_mode()
    def predict(pixels):
        batch = (torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255).contiguous()
        return [forward(torch.nn.functional.interpolate(batch, size)) for forward, size in passes][
            -1
        ].numpy()

    return predict


@pytest.mark.benchmark(timer=cpu_seconds)
@pytest.mark.parametrize("way", ["auto", "float32", "plain backbone"])
@pytest.mark.parametrize("name", ["iseel", "dino-readout"])
def test_deep_models(benchmark, per_image, name, way):
    benchmark.group = f"{name}, an 800x600 image, CPU time"
    plain = way == "plain backbone"
    predict = (
        plain_backbone_passes(name)
        if plain
        else sb.load_model(name, device="cpu", precision=way).predict
    )
    assert np.isfinite(per_image(predict)).all()
