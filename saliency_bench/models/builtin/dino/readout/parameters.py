"""The parameters of `dino-readout`, which both fitting and predicting read."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from saliency_bench.models.builtin.dino.base import BackboneInput, HeadsOnFeatures
from saliency_bench.models.parts.pretrained import DINOV2_SMALL


class ReadoutParameters(HeadsOnFeatures):
    upscale = 2
    target_spread = 0.0087  # Just enough to reach the nearest cells.

    backbone: str = DINOV2_SMALL
    patches: int = Field(1452, ge=4, le=10_000)
    """The image is resized, in its own aspect ratio, to about this number of patches."""
    heads: int = Field(4, ge=1, le=64)
    width: int = Field(64, ge=4, le=1024)
    epochs: int = Field(12, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    """By default 0.002 from scratch, and a quarter of that from fitted weights."""
    start: Literal["scratch", "shipped"] | Path = Field("scratch", union_mode="left_to_right")
    """Where `fit` begins: at random weights, the shipped ones, or those of a fitted folder."""
    seed: int = Field(0, ge=0, lt=2**31)

    @property
    def inputs(self) -> tuple[BackboneInput, ...]:
        return (BackboneInput(self.backbone, self.patches),)
