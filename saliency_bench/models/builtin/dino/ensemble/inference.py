"""Predicting with a fitted `dino-ensemble`: choosing the heads and the calibration for an image.

The weights hold a table of calibrations, with a column for each dataset. Row g was fitted without
the training images of group g, and the last row serves all other images. The arrays `folds`,
`groups` and `datasets` label each training image, with -1 where it belongs to none.
"""

from collections.abc import Mapping
from hashlib import sha256

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.fingerprint import ImageIdentity
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.dino.ensemble.calibration import (
    Calibration,
    ImageLogits,
    mean_calibration,
)
from saliency_bench.models.builtin.dino.ensemble.parameters import EnsembleParameters

_FLAT_SHARE = 0.2
"""The weight of a flatter calibration for new images, whose observers may be less predictable."""


class FittedEnsemble:
    def __init__(self, model: EnsembleParameters, runtime: Runtime) -> None:
        self._model, self._training, self._cache = model, model.training(), runtime.cache
        self.arrays: Mapping[str, Array] = model.fitted().arrays()
        self._names: list[str] = self.arrays["dataset_names"].tolist()
        if model.like is not None and model.like not in self._names:
            raise unknown_name("dataset for like", model.like, self._names)
        builder, checksum = f"{__package__}.network:FoldLogits", model.fitted().checksum()
        self._logits = DeviceNetwork(builder, runtime, model, checksum)
        # The key covers only the heads, so that adapted models reuse the cached logits.
        heads = sha256(b"".join(a.tobytes() for name, a in self.arrays.items() if "." in name))
        self._key = heads.hexdigest(), model.inputs, runtime.device, runtime.precision

    def predict(self, picture: Picture) -> tuple[Array, ImageLogits]:
        """Return the coarse density and the logits, from heads that never trained on the image."""
        copies = self._training.copies_of(ImageIdentity.of(picture))
        fold, group, dataset = (self._label(copies, n) for n in ("folds", "groups", "datasets"))
        by_fold = self._cache.remember(
            (self._key, picture.content_hash), lambda: self._logits(picture.pixels)[0]
        )
        image = ImageLogits(
            by_fold.mean(axis=0) if fold < 0 else by_fold[fold],
            picture.shape,
            self._model.pixels_per_degree or picture.pixels_per_degree,
        )
        if self._model.like or len(self._names) == 1:
            dataset = self._names.index(self._model.like or self._names[0])
        if dataset >= 0:
            return self._calibration(group, dataset).density(image), image
        calibrations = [self._calibration(group, column) for column in range(len(self._names))]
        known = np.mean([calibration.density(image) for calibration in calibrations], axis=0)
        flat = mean_calibration(calibrations).flattened().density(image)
        return (1 - _FLAT_SHARE) * known + _FLAT_SHARE * flat, image

    def _calibration(self, group: int, dataset: int) -> Calibration:
        parameters, log_prior, span, long = (
            self.arrays[name][group, dataset]
            for name in ("numbers", "log_priors", "spans", "long_images")
        )
        return Calibration(parameters, log_prior, float(span), bool(long))

    def _label(self, copies: list[int], name: str) -> int:
        """The fold, group or dataset that the image's copies share in training, or -1."""
        labels = self.arrays[name][copies]
        found = set(labels[labels >= 0].tolist())
        if len(found) > 1 and name != "datasets":
            raise BenchError(
                "it matches training images of different folds, so no head is sure to be free of it"
            )
        return found.pop() if len(found) == 1 else -1
