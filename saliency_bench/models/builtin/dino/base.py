"""What the two models have in common."""

from typing import ClassVar, NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.imaging.resize import resize
from saliency_bench.models.parts import pretrained
from saliency_bench.models.trainable import TrainableModel


class View(NamedTuple):
    """A backbone, and the number of patches in which it sees an image."""

    backbone: str
    patches: int
    patch_side: int = 14
    windowed: bool = False
    """A very long image gets that many for each of several windows."""


class HeadsOnFeatures(TrainableModel):
    output = "density"
    thread_safe = True
    uses_torch = True
    uses_backbone = True
    feeds_device = True

    upscale: ClassVar[int]
    """Cells of the heads' output for each side of a patch."""
    target_spread: ClassVar[float] = 0
    """The blur of the fixations that the heads learn from, as a share of the image's mean side."""

    @property
    def views(self) -> tuple[View, ...]:
        """The first is the finest."""
        raise NotImplementedError

    @property
    def mirror_views(self) -> tuple[View, ...]:
        """If there are any, the heads learn from each image's mirror image every other time."""
        return ()

    def render(self, response: Array, shape: Shape) -> Array:
        """The response is a coarse log density, which interpolates more smoothly than it would."""
        logs = resize(response - response.max(), shape)
        density: Array = np.exp(logs, out=logs)
        return density

    def parameter_count(self) -> int:
        from saliency_bench.models.parts.backbone import count_parameters

        learned = sum(
            values.size for values in self.fitted().arrays().values() if values.dtype.kind == "f"
        )
        return count_parameters(*(view.backbone for view in self.views)) + learned

    def backbone_hashes(self) -> dict[str, str]:
        return pretrained.backbone_hashes(*(view.backbone for view in self.views))
