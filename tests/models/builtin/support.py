"""Loads a built-in model, or skips the test if its weights are absent."""

import saliency_bench as sb
from saliency_bench.models.parts.pretrained import CLIP_BASE, DETR, DINOV2_SMALL, VGG16
from tests.support import needs_weights, shared

WEIGHTS = {
    "iseel": [VGG16],
    "dino-ensemble": [DINOV2_SMALL, CLIP_BASE],
    "dino-readout": [DINOV2_SMALL],
    "dino-scanpath": [DINOV2_SMALL, CLIP_BASE],
    "judd": [DETR],
}


def load(name, **parameters):
    needs_weights(*WEIGHTS.get(name, []))
    if name == "edn-2014":
        parameters["weights"] = shared("reference/models/edn-weights")
    if name.startswith("unisal"):
        parameters["weights"] = shared("reference/models/unisal-weights")
    return sb.load_model(name, **parameters)
