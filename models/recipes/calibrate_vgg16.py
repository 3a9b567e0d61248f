"""Rebuilds the constants of iSEEL's 8-bit VGG-16, from 40 images of OSIE's train split.

Run it from the repository's root: python models/recipes/calibrate_vgg16.py
"""

import json

import numpy as np
import timm
import torch

import saliency_bench as sb
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import resize_rgb
from saliency_bench.models.builtin.iseel.int8 import CALIBRATION, CONVOLUTIONS
from saliency_bench.models.parts.pretrained import VGG16

HEADROOM = dict(zip(CONVOLUTIONS, [1.2, 1.3, *[1.5] * 5, *[2] * 3, *[3] * 3], strict=True))
"""Early layers need fine steps, for faint edges. Late ones have rare, high peaks on the very things
that draw the eye, and cutting those sharpens the maps. Chosen on 17 further images of the split."""
FLOOR = dict.fromkeys(CONVOLUTIONS, 1.0) | {0: 0.3}
"""A weak channel gets this share of the usual range, or the weights that read it lose bits."""


@torch.inference_mode()
def measure():
    """For each layer, image and channel: the largest value and the mean."""
    network = timm.create_model(VGG16, pretrained=True).eval()
    mean, std = (torch.tensor(network.pretrained_cfg[k]).view(3, 1, 1) for k in ("mean", "std"))
    found = {layer: [] for layer in CONVOLUTIONS}
    for stimulus in sb.load_dataset("osie").select("train")[:40]:
        image = torch.from_numpy(resize_rgb(Picture(stimulus).pixels, (300, 400), "bilinear"))
        values = ((image - mean) / std)[None]
        for start, stop in zip(CONVOLUTIONS, [*CONVOLUTIONS[1:], None], strict=True):
            values = network.features[start:stop](values)
            found[start].append([values.amax((0, 2, 3)).numpy(), values.mean((0, 2, 3)).numpy()])
    return {layer: np.array(each) for layer, each in found.items()}


def constants(measured):
    layers = {}
    for layer, each in measured.items():
        peaks = each[:, 0].max(axis=0)
        ranges = HEADROOM[layer] * np.maximum(peaks, FLOOR[layer] * np.median(peaks))
        parts = {"range": ranges, "mean": each[:, 1].mean(axis=0)}
        layers[layer] = {key: [float(f"{v:.3g}") for v in part] for key, part in parts.items()}
    return layers


if __name__ == "__main__":
    CALIBRATION.write_text(json.dumps(constants(measure()), separators=(",", ":")) + "\n")
