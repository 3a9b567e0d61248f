"""The detectors of cars, people and faces, which give three of the model's features."""

import threading
from typing import Any

import numpy as np
import torch
from skimage.data import lbp_frontal_face_cascade_filename
from skimage.feature import Cascade
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from transformers import DetrConfig, DetrForObjectDetection
from transformers.utils import logging

from saliency_bench.core.arrays import Array, Shape, shape_of
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.resize import at_least, resize, scaled_shape
from saliency_bench.models.parts.pretrained import DETR, PINS, hub_file, weight_file

_LONGER_SIDE = 640
_CONFIDENCE = 0.9
_MEAN, _DEVIATION = (
    np.array(values, np.float32)[:, None, None]
    for values in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
)


class Detectors:
    """DETR finds cars and people; scikit-image's boosted cascade finds frontal faces."""

    def __init__(self, runtime: Runtime) -> None:
        self._detect = DeviceNetwork(f"{__name__}:_Detr", runtime)
        self._of_thread = threading.local()

    def masks(self, rgb: Array, grid: Shape) -> Array:
        """Three planes that are 1 inside the boxes of cars, people and faces."""
        shape = shape_of(rgb)
        small = at_least(
            resize(rgb, scaled_shape(shape, _LONGER_SIDE / max(shape)), "bilinear"), 64
        )
        found = self._detect((small - _MEAN) / _DEVIATION)[0]
        cars, people = (_mask(found[found[:, column] > _CONFIDENCE, :4], grid) for column in (4, 5))
        # The cascade also fires on foliage and texture, so a face counts only on a person.
        faces = _mask(self._faces(small.mean(axis=0)), grid) * people if people.any() else people
        return np.stack([cars, people, faces])

    def _faces(self, grey: Array) -> Array:
        if not hasattr(self._of_thread, "cascade"):
            self._of_thread.cascade = Cascade(lbp_frontal_face_cascade_filename())
        found = self._of_thread.cascade.detect_multi_scale(
            grey, 1.2, 1, (24, 24), (min(grey.shape),) * 2
        )
        boxes = [
            (f["c"] + f["width"] / 2, f["r"] + f["height"] / 2, f["width"], f["height"])
            for f in found
        ]
        return np.asarray(np.reshape(boxes, (-1, 4)) / np.tile(grey.shape[::-1], 2))


class _Detr:
    """Finds boxes. Each is followed by the probabilities that it holds a car and a person."""

    def __init__(self, runtime: Runtime) -> None:
        hub_file(DETR, PINS[DETR].revision, "config.json")
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        config: Any = DetrConfig.from_pretrained(folder := weight_file(DETR).parent)
        config.use_pretrained_backbone = False  # The file has it; transformers 5.0 would fetch one.
        network: Any = DetrForObjectDetection.from_pretrained(folder, config=config)
        self._dtype = getattr(torch, runtime.precision)
        self._network = network.eval().to(
            runtime.device, self._dtype, memory_format=torch.channels_last
        )
        self._classes = [network.config.label2id[name] for name in ("car", "person")]

    def __call__(self, batch: torch.Tensor) -> list[torch.Tensor]:
        output = self._network(batch.to(self._dtype, memory_format=torch.channels_last))
        confidences = output.logits.float().softmax(-1)[..., self._classes]
        return [torch.cat([output.pred_boxes.float(), confidences], -1)]


def _mask(boxes: Array, grid: Shape) -> Array:
    """A box is its centre's x and y, its width and its height, as shares of the image."""
    y, x = ((np.arange(side) + 0.5) / side for side in grid)
    rows = np.abs(y - boxes[:, 1:2]) <= boxes[:, 3:4] / 2
    columns = np.abs(x - boxes[:, 0:1]) <= boxes[:, 2:3] / 2
    return np.asarray(rows.T @ columns, np.float32)
