"""The parameters of iSEEL, which both fitting and predicting read."""

from typing import Annotated, Literal

from pydantic import Field

from saliency_bench.models.parts.pretrained import VGG16
from saliency_bench.models.trainable import TrainableModel

GRID = (18, 25)
_Side = Annotated[int, Field(ge=32, le=4096)]


class IseelParameters(TrainableModel):
    n: int = Field(697, ge=1)
    """The number of units in the ensemble. If the bank has fewer, all of them are used."""
    alpha: float = Field(6, gt=0, le=100)
    """The exponent of the summed outputs. A higher one gives a sharper map."""
    sigma: float = Field(13, ge=0, le=1000)
    """The standard deviation of the final blur, in pixels."""
    clip: Literal["sum", "unit"] = "sum"
    """Set negative values to 0 in the sum (the authors' code), or in each unit (equation 2)."""
    retrieval: Literal["nearest", "random", "farthest"] = "nearest"
    prior_bandwidth: float = Field(0.03, ge=0, le=1)
    backbone: str = VGG16
    layer: Literal["pool5", "conv5"] = "pool5"
    scales: tuple[tuple[_Side, _Side], ...] = Field(
        ((600, 800), (300, 400), (150, 200)), min_length=1
    )
    hidden: int = Field(20, ge=1, le=450)
    seed: int = Field(0, ge=0, lt=2**32)
