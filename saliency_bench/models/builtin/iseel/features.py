"""iSEEL's image transform: a pyramid of deep features, and a descriptor of the scene."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import resize
from saliency_bench.models.builtin.iseel.parameters import GRID, IseelParameters
from saliency_bench.models.parts.gist import gist
from saliency_bench.models.parts.pretrained import backbone_hashes


class Features(NamedTuple):
    cells: Array
    """One unit-length feature vector for each cell of the grid."""
    descriptor: Array
    """GIST, followed by the probabilities of ImageNet's classes."""


class FeatureTransform:
    """Computes an image's features. They are cached, so that fitting and predicting share them."""

    def __init__(self, model: IseelParameters, runtime: Runtime) -> None:
        self._cache, before_pool = runtime.cache, model.layer == "conv5"
        network = backbone_hashes(model.backbone), model.layer, model.scales
        self._key = ("iseel", network, runtime.device, runtime.precision)
        self._pyramid: Callable[[Array], list[Array]]
        if runtime.precision == "int8":
            from saliency_bench.models.builtin.iseel.int8 import Int8Pyramid

            self._pyramid = Int8Pyramid(model.scales, before_pool=before_pool)
        else:
            builder = f"{__package__}.torch_steps:Pyramid"
            self._pyramid = DeviceNetwork(
                builder, runtime, model.backbone, model.scales, before_pool
            )

    def __call__(self, picture: Picture) -> Features:
        stored = self._cache.remember(
            (self._key, picture.content_hash), lambda: self._pack(picture)
        )
        *levels, descriptor = np.load(io.BytesIO(stored)).values()
        stacked = np.concatenate(
            [resize(one.astype(np.float32), GRID, "bilinear") for one in levels]
        )
        vectors = stacked.reshape(len(stacked), -1).T
        lengths = np.maximum(np.linalg.norm(vectors, axis=1)[:, None], 1e-12)
        return Features(vectors / lengths, descriptor)

    def _pack(self, picture: Picture) -> bytes:
        *levels, classes = self._pyramid(picture.pixels)
        parts, content = [*levels, np.concatenate([gist(picture.pixels), classes])], io.BytesIO()
        np.savez(content, *(part.astype(np.float16, copy=False) for part in parts))
        return content.getvalue()
