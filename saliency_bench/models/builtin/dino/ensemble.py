"""`dino-ensemble`: cross-validated heads on two backbones, and a few numbers for each dataset."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.base import Responder
from saliency_bench.models.builtin.dino.base import HeadsOnFeatures, View
from saliency_bench.models.parts.pretrained import CLIP_BASE, DINOV2_SMALL
from saliency_bench.models.trainable import SHIPPED, Example, FittedFolder

_MIRROR_SCALE = 0.8


class DinoEnsemble(HeadsOnFeatures):
    """The best general model (shipped: OSIE, MIT1003 and EyeCrowd, cross-validated)."""

    name = "dino-ensemble"
    citation = (
        "Features: Oquab et al., DINOv2: Learning robust visual features without supervision, and "
        "Radford et al., Learning transferable visual models from natural language supervision"
    )
    leaves_one_out = True
    leaving_out = "cross-validated heads (a new image gets all)"
    uses_degrees = True
    fits_all_fixations = True
    upscale = 3
    free_parameters = frozenset({"start", "like", "pixels_per_degree"})

    pixels_per_degree: float | None = Field(None, gt=0)
    """In place of the dataset's."""
    like: str | None = None
    """The training dataset whose viewers to assume. By default an image's own, or all alike."""
    start: Literal["scratch", "shipped"] | Path = Field("shipped", union_mode="left_to_right")
    """`fit` trains new heads from scratch, or adapts the shipped ones or a fitted folder's."""
    patches: int = Field(1200, ge=4, le=10_000)
    clip_patches: int = Field(192, ge=4, le=10_000)
    folds: int = Field(5, ge=2, le=20)
    heads: int = Field(4, ge=1, le=16)
    """For each fold."""
    width: int = Field(48, ge=4, le=1024)
    epochs: int = Field(10, ge=1)
    learning_rate: float = Field(3e-3, gt=0)
    seed: int = Field(0, ge=0, lt=2**31)

    @property
    def views(self) -> tuple[View, ...]:
        dino = View(DINOV2_SMALL, self.patches, 14, windowed=True)
        return dino, View(CLIP_BASE, self.clip_patches, 16, windowed=True)

    @property
    def mirror_views(self) -> tuple[View, ...]:
        """DINOv2's is smaller too, so that the heads meet each object at two scales."""
        dino, clip = self.views
        return dino._replace(patches=round(self.patches * _MIRROR_SCALE**2)), clip

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        if self.like:
            raise BenchError("set like when the model is used, not when it is fitted")
        if start := self.starting_point():
            from saliency_bench.models.builtin.dino.adaptation import adapt

            return adapt(start, examples, runtime)
        from saliency_bench.models.builtin.dino.ensemble_fit import fit_ensemble

        return fit_ensemble(self, examples, runtime)

    def starting_point(self) -> "DinoEnsemble | None":
        if self.start == "scratch":
            return None
        folder = None if self.start == "shipped" else self.start
        stored = FittedFolder.read(folder or SHIPPED / self.name).record["parameters"]
        for key, value in self.fit_settings().items():
            if key not in self.free_parameters and stored.get(key, value) != value:
                raise BenchError(
                    f"Adapting keeps the heads, which were fitted with {key} = {stored[key]}, not "
                    f"{value}. To adapt a fitted folder, pass it as --model too; to train new "
                    "heads, add --set start=scratch."
                )
        return self.changed(weights=folder)

    def never_left_out(self) -> Collection[int]:
        """The images that it was adapted to."""
        return np.flatnonzero(self.fitted().arrays()["folds"] < 0).tolist()

    def responder(self, runtime: Runtime) -> Responder:
        from saliency_bench.models.builtin.dino.ensemble_use import Ensemble

        ensemble = Ensemble(self, runtime)
        return lambda picture: np.log(ensemble.predict(picture)[0])
