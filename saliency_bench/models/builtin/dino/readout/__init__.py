"""A small read-out on frozen DINOv2 features, which predicts a fixation density."""

from collections.abc import Mapping, Sequence

from saliency_bench.core.arrays import Array
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.base import Responder
from saliency_bench.models.builtin.dino.readout.parameters import ReadoutParameters
from saliency_bench.models.trainable import SHIPPED, Example, FittedFolder, TrainableModel

_ARCHITECTURE = ("backbone", "patches", "heads", "width")


class DinoReadout(ReadoutParameters):
    """A density from frozen DINOv2 features and a small read-out (shipped: OSIE train)."""

    name = "dino-readout"
    citation = "Features: Oquab et al., DINOv2: Learning robust visual features without supervision"

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        from saliency_bench.models.builtin.dino.readout.fit import fit_readout

        return fit_readout(self, examples, runtime)

    def starting_point(self) -> TrainableModel | None:
        if self.start == "scratch":
            return None
        folder = None if self.start == "shipped" else self.start
        fitted = FittedFolder.read(folder or SHIPPED / self.name)
        architecture = {key: getattr(self, key) for key in _ARCHITECTURE}
        return self.configured(fitted.record["parameters"] | architecture | {"weights": folder})

    def responder(self, runtime: Runtime) -> Responder:
        builder, checksum = f"{__package__}.network:Readout", self.fitted().checksum()
        readout = DeviceNetwork(builder, runtime, self, checksum)
        return lambda picture: readout(picture.pixels)[0]
