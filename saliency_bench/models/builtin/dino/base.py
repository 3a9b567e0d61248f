"""What `dino-readout` and `dino-ensemble` have in common."""

from typing import ClassVar, NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.resize import resize
from saliency_bench.models.base import Traits
from saliency_bench.models.parts import pretrained
from saliency_bench.models.trainable import TrainableModel


class BackboneInput(NamedTuple):
    """A backbone, and the number of patches that an image is resized to for it."""

    backbone: str
    patches: int
    patch_side: int = 14
    windowed: bool = False
    """Whether a very long image is cut into windows, each with that number of patches."""


class HeadsOnFeatures(TrainableModel):
    """Small trained networks (heads) that read the features of frozen backbones."""

    output = "density"
    thread_safe = True
    uses_torch = True
    traits = Traits(uses_precision=True, feeds_device=True)

    upscale: ClassVar[int]
    """How many times finer the heads' output grid is than the grid of patches."""
    target_spread: ClassVar[float] = 0
    """The blur of the fixations that the heads learn from, as a share of the image's mean side."""

    @property
    def inputs(self) -> tuple[BackboneInput, ...]:
        """One entry for each backbone, with the finest grid of patches first."""
        raise NotImplementedError

    @property
    def mirrored_inputs(self) -> tuple[BackboneInput, ...]:
        """The inputs for mirror images, which every other epoch trains on. Empty turns this off."""
        return ()

    def render(self, response: Array, shape: Shape) -> Array:
        """Enlarge the coarse log density. Logarithms interpolate more smoothly than densities."""
        logs = resize(response - response.max(), shape)
        density: Array = np.exp(logs, out=logs)
        return density

    def parameter_count(self) -> int:
        from saliency_bench.models.parts.backbone import count_parameters

        learned = sum(
            values.size for values in self.fitted().arrays().values() if values.dtype.kind == "f"
        )
        return count_parameters(*(one.backbone for one in self.inputs)) + learned

    def backbone_hashes(self) -> dict[str, str]:
        return pretrained.backbone_hashes(*(one.backbone for one in self.inputs))
