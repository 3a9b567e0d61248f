"""A small read-out on frozen DINOv2 features, which predicts a fixation density."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from saliency_bench.core.arrays import Array
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.base import Responder
from saliency_bench.models.builtin.dino.base import HeadsOnFeatures, View
from saliency_bench.models.parts.pretrained import DINOV2_SMALL
from saliency_bench.models.trainable import SHIPPED, Example, FittedFolder, TrainableModel

_ARCHITECTURE = ("backbone", "patches", "heads", "width")


class DinoReadout(HeadsOnFeatures):
    """A density from frozen DINOv2 features and a small read-out (shipped: OSIE train)."""

    name = "dino-readout"
    citation = "Features: Oquab et al., DINOv2: Learning robust visual features without supervision"
    upscale = 2
    target_spread = 0.0087  # Just enough to reach the nearest cells.

    backbone: str = DINOV2_SMALL
    patches: int = Field(1452, ge=4, le=10_000)
    """The image is resized, in its own aspect ratio, to about so many patches."""
    heads: int = Field(4, ge=1, le=64)
    width: int = Field(64, ge=4, le=1024)
    epochs: int = Field(12, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    """By default 0.002 from scratch, and a quarter of that from fitted weights."""
    start: Literal["scratch", "shipped"] | Path = Field("scratch", union_mode="left_to_right")
    """Where `fit` begins: at random weights, the shipped ones, or those of a fitted folder."""
    seed: int = Field(0, ge=0, lt=2**31)

    @property
    def views(self) -> tuple[View, ...]:
        return (View(self.backbone, self.patches),)

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        from saliency_bench.models.builtin.dino.readout_fit import fit_readout

        return fit_readout(self, examples, runtime)

    def starting_point(self) -> TrainableModel | None:
        if self.start == "scratch":
            return None
        folder = None if self.start == "shipped" else self.start
        fitted = FittedFolder.read(folder or SHIPPED / self.name)
        architecture = {key: getattr(self, key) for key in _ARCHITECTURE}
        return self.configured(fitted.record["parameters"] | architecture | {"weights": folder})

    def responder(self, runtime: Runtime) -> Responder:
        builder, checksum = f"{__package__}.networks:Readout", self.fitted().checksum()
        readout = DeviceNetwork(builder, runtime, self, checksum)
        return lambda picture: readout(picture.pixels)[0]
