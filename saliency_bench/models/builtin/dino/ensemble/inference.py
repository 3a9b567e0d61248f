"""Which of the ensemble's heads and numbers an image gets.

The weights hold a table of viewings, with a column for each dataset. Row g has learned nothing from
the training images of group g, and the last row is for all other images. `folds`, `groups` and
`datasets` give each training image's place, or -1.
"""

from collections.abc import Mapping, Sequence
from hashlib import sha256

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.fingerprint import ImageIdentity
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.dino.ensemble.calibration import Seen, Viewing, mean_viewing
from saliency_bench.models.builtin.dino.ensemble.parameters import EnsembleParameters

_VAGUE_SHARE = 0.2
"""An unknown experiment may follow the heads less than any known one did."""


def both_ways(picture: Picture) -> tuple[ImageIdentity, ImageIdentity]:
    """The heads learn from mirror images too, so one counts as a copy."""
    return ImageIdentity.of(picture), ImageIdentity.of(Picture(picture.pixels[:, ::-1]))


def viewing_table(rows: Sequence[Sequence[Viewing]], names: Sequence[str]) -> dict[str, Array]:
    def each(field: str, dtype: type) -> Array:
        return np.array([[getattr(viewing, field) for viewing in row] for row in rows], dtype)

    return {
        "dataset_names": np.array(names),
        "numbers": each("numbers", np.float32),
        "log_priors": each("log_prior", np.float16),
        "spans": each("span", np.float32),
        "long_images": each("knows_long_images", np.bool_),
    }


class Ensemble:
    def __init__(self, model: EnsembleParameters, runtime: Runtime) -> None:
        self._model, self._training, self._cache = model, model.training(), runtime.cache
        self.arrays: Mapping[str, Array] = model.fitted().arrays()
        self._names: list[str] = self.arrays["dataset_names"].tolist()
        if model.like is not None and model.like not in self._names:
            raise unknown_name("dataset for like", model.like, self._names)
        builder, checksum = f"{__package__}.network:FoldLogits", model.fitted().checksum()
        self._logits = DeviceNetwork(builder, runtime, model, checksum)
        # Not the checksum, so that a model and its adapted forms share the costly step.
        heads = sha256(b"".join(a.tobytes() for name, a in self.arrays.items() if "." in name))
        self._key = heads.hexdigest(), model.views, runtime.device, runtime.precision

    def predict(self, picture: Picture) -> tuple[Array, Seen]:
        """Its coarse density, and what the heads that have not learned from it see in it."""
        copies = [c for one in both_ways(picture) for c in self._training.copies_of(one)]
        fold, group, dataset = (self._place(copies, n) for n in ("folds", "groups", "datasets"))
        by_fold = self._cache.remember(
            (self._key, picture.content_hash), lambda: self._logits(picture.pixels)[0]
        )
        seen = Seen(
            by_fold.mean(axis=0) if fold < 0 else by_fold[fold],
            picture.shape,
            self._model.pixels_per_degree or picture.pixels_per_degree,
        )
        if self._model.like or len(self._names) == 1:
            dataset = self._names.index(self._model.like or self._names[0])
        if dataset >= 0:
            return self._viewing(group, dataset).density(seen), seen
        viewings = [self._viewing(group, column) for column in range(len(self._names))]
        known = np.mean([viewing.density(seen) for viewing in viewings], axis=0)
        vague = mean_viewing(viewings).vaguer().density(seen)
        return (1 - _VAGUE_SHARE) * known + _VAGUE_SHARE * vague, seen

    def _viewing(self, group: int, dataset: int) -> Viewing:
        numbers, log_prior, span, long = (
            self.arrays[name][group, dataset]
            for name in ("numbers", "log_priors", "spans", "long_images")
        )
        return Viewing(numbers, log_prior, float(span), bool(long))

    def _place(self, copies: list[int], name: str) -> int:
        places = self.arrays[name][copies]
        found = set(places[places >= 0].tolist())
        if len(found) > 1 and name != "datasets":
            raise BenchError("it looks like several training images, and every head has seen one")
        return found.pop() if len(found) == 1 else -1
