"""The parameters of `dino-ensemble`, which both fitting and predicting read."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from saliency_bench.models.builtin.dino.base import BackboneInput, HeadsOnFeatures
from saliency_bench.models.parts.pretrained import CLIP_BASE, DINOV2_SMALL

_MIRROR_SCALE = 0.8


class EnsembleParameters(HeadsOnFeatures):
    upscale = 3

    pixels_per_degree: float | None = Field(None, gt=0)
    """Overrides the dataset's pixels per degree."""
    like: str | None = None
    """Use only this training dataset's calibration. By default, a new image gets a mixture."""
    start: Literal["scratch", "shipped"] | Path = Field("shipped", union_mode="left_to_right")
    """`fit` trains new heads from scratch, or adapts the shipped ones or a fitted folder's."""
    patches: int = Field(1200, ge=4, le=10_000)
    clip_patches: int = Field(192, ge=4, le=10_000)
    folds: int = Field(5, ge=2, le=20)
    heads: int = Field(4, ge=1, le=16)
    """The number of heads in each fold."""
    width: int = Field(48, ge=4, le=1024)
    epochs: int = Field(10, ge=1)
    learning_rate: float = Field(3e-3, gt=0)
    seed: int = Field(0, ge=0, lt=2**31)

    @property
    def inputs(self) -> tuple[BackboneInput, ...]:
        dino = BackboneInput(DINOV2_SMALL, self.patches, 14, windowed=True)
        return dino, BackboneInput(CLIP_BASE, self.clip_patches, 16, windowed=True)

    @property
    def mirrored_inputs(self) -> tuple[BackboneInput, ...]:
        """DINOv2 gets a smaller mirror image, so that the heads see each object at two scales."""
        dino, clip = self.inputs
        return dino._replace(patches=round(self.patches * _MIRROR_SCALE**2)), clip
