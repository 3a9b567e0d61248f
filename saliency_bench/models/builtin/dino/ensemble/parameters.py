"""The parameters of `dino-ensemble`, which both fitting and predicting read."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from saliency_bench.models.builtin.dino.base import HeadsOnFeatures, View
from saliency_bench.models.parts.pretrained import CLIP_BASE, DINOV2_SMALL

_MIRROR_SCALE = 0.8


class EnsembleParameters(HeadsOnFeatures):
    upscale = 3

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
