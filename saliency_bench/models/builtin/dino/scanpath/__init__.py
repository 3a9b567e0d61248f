"""`dino-scanpath`: the density of `dino-ensemble`, times a small learned model of the history."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.fingerprint import ImageIdentity
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.base import Responder
from saliency_bench.models.builtin.dino.ensemble import DinoEnsemble
from saliency_bench.models.builtin.dino.scanpath.features import Scene
from saliency_bench.models.builtin.dino.scanpath.network import Observer
from saliency_bench.models.scanpath import ScanpathModel
from saliency_bench.models.trainable import Example, TrainableModel
from saliency_bench.scanpaths.cell_density import CellDensity


class DinoScanpath(ScanpathModel, TrainableModel):
    """Scanpaths with durations (shipped: OSIE, MIT1003 and EyeCrowd, cross-validated)."""

    name = "dino-scanpath"
    citation = DinoEnsemble.citation
    traits = replace(DinoEnsemble.traits, leaving_out="cross-validated")
    thread_safe = True
    uses_torch = True
    cache_responses = True
    fits_all_fixations = True
    render_parameters = frozenset({"sharpen"})
    free_parameters = frozenset({"like", "pixels_per_degree"})

    pixels_per_degree: float | None = Field(None, gt=0)
    """Overrides the dataset's pixels per degree, which only `dino-ensemble` reads."""
    like: str | None = None
    """Predict the observers of this training dataset. By default, those of an unknown study."""
    sharpen: float = Field(0.25, ge=0, le=2)
    """Makes sampled paths more typical. With 0, they are drawn from the density that is scored."""
    width: int = Field(48, ge=2, le=512)
    epochs: int = Field(10, ge=1)
    learning_rate: float = Field(0.01, gt=0)
    seed: int = Field(0, ge=0, lt=2**31)

    @property
    def ensemble(self) -> DinoEnsemble:
        return DinoEnsemble(pixels_per_degree=self.pixels_per_degree, like=self.like)

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        from saliency_bench.models.builtin.dino.scanpath.fit import Settings, fit_networks

        if self.like:
            raise BenchError("set like when the model is used, not when it is fitted")
        log_density = self.ensemble.responder(runtime)
        fold = partial(_label, self.ensemble, self.ensemble.fitted().arrays()["folds"])

        def predict(example: Example) -> dict[str, Array]:
            picture = example.picture()
            return {"log_density": np.array(log_density(picture)), "fold": np.array(fold(picture))}

        settings = Settings(self.width, self.epochs, self.learning_rate, self.seed)
        return fit_networks(examples, predict, settings, runtime)

    def never_left_out(self) -> Collection[int]:
        """An image that is in none of `dino-ensemble`'s folds trains every network."""
        return np.flatnonzero(self.fitted().arrays()["held_out_by"] < 0).tolist()

    def responder(self, runtime: Runtime) -> Responder:
        log_density, arrays = self.ensemble.responder(runtime), self.fitted().arrays()
        names = arrays["dataset_names"].tolist()

        def respond(picture: Picture) -> Array:
            network, dataset = _label(
                self, np.stack([arrays["held_out_by"], arrays["datasets"]], 1), picture
            )
            if self.like:
                dataset = names.index(self.like) if self.like in names else -1
            return _record(
                log_density=log_density(picture),
                shape=picture.shape,
                network=network,
                dataset=dataset,
            )

        return respond

    def prepare(self, image: Array) -> Observer:
        height, width = image["shape"].tolist()
        scene = Scene(image["log_density"], (height, width))
        return Observer(scene, self.fitted().arrays(), int(image["network"]), int(image["dataset"]))

    def next_density(self, image: Observer, history: Array) -> CellDensity:
        return image.next_density(history)

    def sampling_density(self, image: Observer, history: Array) -> CellDensity:
        return image.sharpened_density(history, self.sharpen)

    def next_fixation(self, image: Observer, history: Array) -> Array:
        return image.next_density(history).log_density()

    def draw_duration(
        self, image: Observer, history: Array, generator: np.random.RandomState
    ) -> float:
        return image.draw_duration(history, generator)

    def parameter_count(self) -> int:
        learned = (one.size for one in self.fitted().arrays().values() if one.dtype.kind == "f")
        return self.ensemble.parameter_count() + sum(learned)

    def backbone_hashes(self) -> dict[str, str]:
        checksum = self.ensemble.fitted().checksum()
        return {self.ensemble.name: checksum} | self.ensemble.backbone_hashes()


def _label(model: TrainableModel, labels: Array, picture: Picture) -> Any:
    """The label of the model's training image that the picture is a copy of, or -1."""
    return labels[model.training().copies_of(ImageIdentity.of(picture))].max(axis=0, initial=-1)


def _record(**values: object) -> Array:
    """Several arrays as one structured array, since a response is a single array."""
    arrays = {name: np.asarray(value) for name, value in values.items()}
    return np.array(tuple(arrays.values()), [(n, a.dtype, a.shape) for n, a in arrays.items()])
