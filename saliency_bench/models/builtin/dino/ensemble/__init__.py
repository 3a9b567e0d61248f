"""`dino-ensemble`: cross-validated heads on two backbones, with a calibration for each dataset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.base import Responder
from saliency_bench.models.builtin.dino.ensemble.parameters import EnsembleParameters
from saliency_bench.models.trainable import SHIPPED, Example, FittedFolder


class DinoEnsemble(EnsembleParameters):
    """The best general model (shipped: OSIE, MIT1003 and EyeCrowd, cross-validated)."""

    name = "dino-ensemble"
    citation = (
        "Features: Oquab et al., DINOv2: Learning robust visual features without supervision, and "
        "Radford et al., Learning transferable visual models from natural language supervision"
    )
    traits = replace(
        EnsembleParameters.traits,
        leaving_out="cross-validated heads (a new image gets all)",
        uses_degrees=True,
    )
    fits_all_fixations = True
    free_parameters = frozenset({"start", "like", "pixels_per_degree"})

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        if self.like:
            raise BenchError("set like when the model is used, not when it is fitted")
        if start := self.starting_point():
            from saliency_bench.models.builtin.dino.ensemble.adaptation import adapt

            return adapt(start, examples, runtime)
        from saliency_bench.models.builtin.dino.ensemble.fit import fit_ensemble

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
        """The images that the model was adapted to are in no fold, so they cannot be held out."""
        return np.flatnonzero(self.fitted().arrays()["folds"] < 0).tolist()

    def responder(self, runtime: Runtime) -> Responder:
        from saliency_bench.models.builtin.dino.ensemble.inference import FittedEnsemble

        ensemble = FittedEnsemble(self, runtime)
        return lambda picture: np.log(ensemble.predict(picture)[0])
