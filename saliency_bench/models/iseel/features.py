"""iSEEL's image transform: a pyramid of deep features, and a descriptor of the scene."""

from typing import TYPE_CHECKING

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.planes import rgb_planes
from saliency_bench.imaging.resize import resize
from saliency_bench.models.backbone import load_backbone
from saliency_bench.models.gist import gist
from saliency_bench.models.iseel import GRID
from saliency_bench.models.pins import VGG16
from saliency_bench.models.runtime import Runtime

if TYPE_CHECKING:
    from saliency_bench.models.iseel import Iseel


class FeatureTransform:
    """Its results are cached apart from any bank, so that fitting and predicting share them."""

    def __init__(self, model: "Iseel", runtime: Runtime) -> None:
        self._model, self._runtime = model, runtime
        self._key = ("iseel", model.version, runtime.device, runtime.precision)
        self._backbone = load_backbone(model.backbone, runtime)
        self._classifier = load_backbone(VGG16, runtime)

    def cells(self, picture: Picture) -> Array:
        """One unit-length feature vector for each cell of the grid."""
        levels = [self._level(picture, scale).astype(np.float32) for scale in self._model.scales]
        stacked = np.concatenate([resize(level, GRID, "bilinear") for level in levels])
        vectors = stacked.reshape(len(stacked), -1).T
        normalised: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=1)[:, None], 1e-12)
        return normalised

    def descriptor(self, picture: Picture) -> Array:
        """GIST, followed by the probabilities of ImageNet's classes."""

        def compute() -> Array:
            small = resize(rgb_planes(picture.pixels), (224, 224), "bilinear")
            classes = self._classifier.class_probabilities(small)
            return np.concatenate([gist(picture.pixels), classes]).astype(np.float16)

        return self._runtime.cache.remember((self._key, "scene", picture.content_hash), compute)

    def _level(self, picture: Picture, scale: Shape) -> Array:
        model, backbone = self._model, self._backbone

        def compute() -> Array:
            image = resize(rgb_planes(picture.pixels), backbone.nearest_input(scale), "bilinear")
            return backbone.features(image, before_pool=model.layer == "conv5").astype(np.float16)

        key = (self._key, model.backbone, model.layer, scale, picture.content_hash)
        return self._runtime.cache.remember(key, compute)
