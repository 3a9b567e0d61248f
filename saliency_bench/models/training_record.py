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
from saliency_bench.imaging.old_fingerprint import OLD_FINGERPRINT_PATTERN, OldFingerprints
from saliency_bench.imaging.picture import Picture


class TrainingRecord(BaseModel):
    """The part "training" of `model.json`. The hashes follow the order of the training examples.

    A fit that continued from an older fit lists its own images first. So the first images have
    `fingerprints`, the next have `old_fingerprints`, and the last may have neither.
    """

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
    old_fingerprints: list[Annotated[str, Field(pattern=OLD_FINGERPRINT_PATTERN)]] = []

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
        """The datasets that the model was fitted on, without their splits."""
        return [label.partition(":")[0] for label in self.dataset.split(" + ")]

    @property
    def limited_to(self) -> str | None:
        """The only kinds of copy that can be recognised, if an earlier release made the record."""
        missing = len(self.file_hashes) - len(self.fingerprints)
        if missing > len(self.old_fingerprints):
            return "exact"
        return "exact, resized, recompressed or mirrored" if missing else None

    def copies_of(self, image: ImageIdentity) -> list[int]:
        """The positions of the training images that show the same picture."""
        exact, new, old = self._index
        return sorted(
            {
                *exact.get(image.file_hash, ()),
                *exact.get(image.pixel_hash, ()),
                *new.copies_of(image.fingerprint),
                *(len(self.fingerprints) + n for n in old.copies_of(image.old_fingerprint)),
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
        """The record of a fit that continued from the `earlier` one: the images of both."""
        lists = ("file_hashes", "pixel_hashes", "fingerprints", "old_fingerprints")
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
    def _index(self) -> tuple[dict[str, list[int]], Fingerprints, OldFingerprints]:
        exact: dict[str, list[int]] = {}
        for hashes in (self.file_hashes, self.pixel_hashes):
            for position, known in enumerate(hashes):
                exact.setdefault(known, []).append(position)
        return exact, Fingerprints(self.fingerprints), OldFingerprints(self.old_fingerprints)


def shipped_images(dataset: str) -> TrainingRecord | None:
    """The record of a dataset that published models were trained on, if the package has it."""
    path = Path(__file__).with_name("weights") / f"{dataset}-images.json"
    return TrainingRecord.model_validate_json(path.read_bytes()) if path.is_file() else None
