"""Transformer blocks on ONNX Runtime, against timm."""

import numpy as np
import pytest
import torch

from saliency_bench.models.parts import pretrained
from saliency_bench.models.parts.backbone import Backbone
from tests.support import needs_weights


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
