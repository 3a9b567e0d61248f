"""The images that a model has learned from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import BenchError
from saliency_bench.core.lazy import lazy
from saliency_bench.imaging.fingerprint import FINGERPRINT_PATTERN, Fingerprints, ImageIdentity
from saliency_bench.imaging.picture import Picture


class TrainingRecord(BaseModel):
    """As `model.json` holds it. The lists follow the order of the training examples."""

    model_config = ConfigDict(ignored_types=(lazy,), defer_build=True)

    dataset: str
    dataset_hash: str = ""
    choice: str = ""
    sigma: float | None = None
    simulated: bool
    shapes: list[Shape]
    file_hashes: list[str]
    pixel_hashes: list[str]
    fingerprints: list[Annotated[str, Field(pattern=FINGERPRINT_PATTERN)]] = []
    """Fits of release 0.1.0 have none."""

    @classmethod
    def on(cls, dataset: str, images: Sequence[ImageIdentity], **facts: Any) -> Self:
        return cls(
            dataset=dataset,
            file_hashes=[image.file_hash for image in images],
            pixel_hashes=[image.pixel_hash for image in images],
            fingerprints=[image.fingerprint for image in images],
            **{"simulated": False, "shapes": [], **facts},
        )

    @property
    def dataset_names(self) -> list[str]:
        """Of this fit, without their splits."""
        return [label.partition(":")[0] for label in self.dataset.split(" + ")]

    @property
    def knows_altered_copies(self) -> bool:
        return len(self.fingerprints) >= len(self.file_hashes)

    def copies_of(self, image: ImageIdentity) -> list[int]:
        """The positions of the training images that show the same picture."""
        exact, similar = self._index
        return sorted(
            {
                *exact.get(image.file_hash, ()),
                *exact.get(image.pixel_hash, ()),
                *similar.copies_of(image.fingerprint).tolist(),
            }
        )

    def other_than(self, picture: Picture) -> Array:
        """For leave-one-out: which training images are not copies of this picture."""
        others = np.ones(len(self.file_hashes), np.bool_)
        others[self.copies_of(ImageIdentity.of(picture))] = False
        if not others.any():
            raise BenchError(
                "the model was fitted on this image alone, so nothing is left without it"
            )
        return others

    def after(self, earlier: "TrainingRecord") -> "TrainingRecord":
        """Of a fit that continued from another."""
        lists = ("file_hashes", "pixel_hashes", "fingerprints")
        return TrainingRecord(
            **self.model_dump()
            | {key: getattr(self, key) + getattr(earlier, key) for key in lists}
            | {
                "dataset": f"{self.dataset} after {earlier.dataset}",
                "simulated": self.simulated or earlier.simulated,
                "shapes": sorted({*self.shapes, *earlier.shapes}),
            }
        )

    @lazy
    def _index(self) -> tuple[dict[str, list[int]], Fingerprints]:
        exact: dict[str, list[int]] = {}
        for hashes in (self.file_hashes, self.pixel_hashes):
            for position, known in enumerate(hashes):
                exact.setdefault(known, []).append(position)
        return exact, Fingerprints(self.fingerprints)


def shipped_images(dataset: str) -> TrainingRecord | None:
    """Of the datasets that published models were trained on, for users who have no copy."""
    path = Path(__file__).with_name("weights") / f"{dataset}-images.json"
    return TrainingRecord.model_validate_json(path.read_bytes()) if path.is_file() else None
