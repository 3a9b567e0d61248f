"""Judd's linear SVM over 33 low-, mid- and high-level features."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.planes import unit
from saliency_bench.imaging.resize import resize
from saliency_bench.models.base import Responder, Traits
from saliency_bench.models.parts import pretrained
from saliency_bench.models.parts.pretrained import DETR
from saliency_bench.models.parts.svm import LinearReadout, fit_readout
from saliency_bench.models.trainable import Example, TrainableModel


class Judd(TrainableModel):
    """A linear SVM over 33 features (a reimplementation; shipped: OSIE train)."""

    name = "judd"
    caveat = "a reimplementation with other detectors, not checked against the original"
    citation = (
        "Judd, Ehinger, Durand and Torralba, Learning to predict where humans look, ICCV 2009"
    )
    thread_safe = True
    uses_torch = True
    traits = Traits(uses_precision=True)

    c: float = Field(1, gt=0)
    seed: int = Field(0, ge=0, lt=2**32)

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        from saliency_bench.models.builtin.judd.features import JuddFeatures

        return fit_readout(
            JuddFeatures(runtime), examples, runtime, c=self.c, seed=self.seed, margin=5
        )

    def responder(self, runtime: Runtime) -> Responder:
        from saliency_bench.models.builtin.judd.features import JuddFeatures

        return LinearReadout(**self.fitted().arrays()).responder(JuddFeatures(runtime))

    def render(self, response: Array, shape: Shape) -> Array:
        return unit(resize(unit(response), shape))

    def backbone_hashes(self) -> dict[str, str]:
        return pretrained.backbone_hashes(DETR)
