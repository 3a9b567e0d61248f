"""Predictions of the order of fixations: from a scanpath model, or drawn from a density."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.device import on_device_thread
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction, Reading
from saliency_bench.models.scanpath import PreparedImage, ScanpathModel
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.source import Source
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.scanpaths.cell_density import CellDensity

_Value = TypeVar("_Value")
_MOST_PATHS, _MOST_FIXATIONS = 1000, 1000
_SHORTEST_DURATION = 10
"""A typical fixation lasts far longer than this, if its duration is in milliseconds."""

SCANPATH_MODELS = ("next-fixation density", "next-fixation map")
"""The outputs of scanpath models. The values of a map are ranks, not probabilities."""
GIVEN_PATHS = "scanpaths"
"""The output of a predictor whose scanpaths are already there: a table's, or people's."""


@dataclass(frozen=True)
class Sampling:
    """Which scanpaths are drawn from a model."""

    count: int = 10
    length: int = 8
    """In fixations, without the starting point."""
    seed: int = 0
    starts: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """By image. Any other image's paths start at its centre."""

    def __post_init__(self) -> None:
        if not (1 <= self.count <= _MOST_PATHS and 1 <= self.length <= _MOST_FIXATIONS):
            raise BenchError(
                f"--scanpaths takes 1 to {_MOST_PATHS} paths, and --length 1 to {_MOST_FIXATIONS} "
                f"fixations, not {self.count} and {self.length}."
            )
        if not 0 <= self.seed < 2**32:
            raise BenchError(f"--seed must be from 0 to {2**32 - 1}, not {self.seed}.")

    def seed_for(self, stimulus: Stimulus) -> list[int]:
        """An image's paths do not depend on which other images are predicted, or in what order."""
        return [self.seed, zlib.crc32(stimulus.content_hash.encode())]


@dataclass(frozen=True)
class GivenPaths(Prediction):
    paths: Sequence[Array] = ()


@dataclass(frozen=True)
class ModelAtWork(Prediction):
    """A scanpath model that has done its work on one image. `values` is its response."""

    image: Any = None
    run: Any = None
    """Calls a function where and how the model's code must run."""
    scores: dict[int, Array] = field(default_factory=dict)
    """Of the fixations that have been scored so far, by their position in the image's list."""

    def use(self, work: Callable[[PreparedImage], _Value]) -> _Value:
        value: _Value = self.run(lambda: work(self.image))
        return value


class ScanpathPredictor(ModelPredictor):
    """With a `base`, the model works on that source's map of each image, not on its pixels."""

    model: ScanpathModel

    def __init__(self, spec: ModelSpec, runtime: Runtime, base: Source | None = None) -> None:
        super().__init__(spec, runtime)
        self.output, self.base = SCANPATH_MODELS[self.model.output == "map"], base
        if base:
            self.scheduling = base.predictor.scheduling

    def predict(self, image: object) -> Array:
        """Predict the first fixation, from the image's centre.

        Parameters
        ----------
        image : path, PIL image, array or tensor
            Grey, RGB or RGBA, with values from 0 to 1 or from 0 to 255.

        Returns
        -------
        ndarray
            A 2-D density of the image's size. For whole scanpaths, see `predict` with `scanpaths`.

        Raises
        ------
        BenchError
            If the image cannot be read, or the model fails.
        """
        picture = Picture(image)
        if self.base and isinstance(self.base.predictor, ModelPredictor):
            at_work = self._prediction(self.base.predictor.predict(image), picture.shape)
        else:
            at_work = self._predict(picture)
        assert isinstance(at_work, ModelAtWork)
        start = np.array([[picture.shape[1] / 2, picture.shape[0] / 2, np.nan]])
        return np.exp(at_work.use(lambda image: image.next_density(start).log_density()))

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        if self.base is None:
            return super().compute(stimulus, picture)
        saliency = self.base.predictor.compute(stimulus, picture)
        at_work = self._prediction(saliency.values, stimulus.shape)
        return replace(at_work, events=saliency.events, from_cache=saliency.from_cache)

    def key(self, stimulus: Stimulus) -> object | None:
        own = super().key(stimulus)
        if self.base is None:
            return own
        return own and (of_map := self.base.predictor.key(stimulus)) and (own, of_map)

    def describe(self) -> Description:
        timed = type(self.model).draw_duration is not ScanpathModel.draw_duration
        own = super().describe() + Description({"durations": timed})
        if self.base is None:
            return own
        base = self.base.description
        notes = [f"the map, {self.base.label}: {note}" for note in base.notes]
        return own + Description({"map": dict(base.facts)}, notes, base.marks)

    def identity(self) -> object:
        return super().identity(), self.base and self.base.predictor.identity()

    def prepare(self, stimuli: Sequence[Stimulus]) -> None:
        if self.base:
            self.base.predictor.prepare(stimuli)
        else:
            super().prepare(stimuli)

    def _prediction(self, response: Array, shape: Shape) -> Prediction:
        image = self._run(lambda: PreparedImage(self.model, response, shape))
        return ModelAtWork(response, image=image, run=self._run)

    def _run(self, work: Callable[[], _Value]) -> _Value:
        with self.spec.scope.turn() if self.spec.scope else nullcontext(), self._running():
            return work() if self.spec.built_in else on_device_thread(self._device, work)


def model_predictor(
    spec: ModelSpec, runtime: Runtime, reading: Reading | None = None, base: Source | None = None
) -> ModelPredictor:
    """The predictor that suits the model. `base` is its base model's source, if that is made."""
    if not isinstance(spec.model, ScanpathModel):
        return ModelPredictor(spec, runtime, reading)
    if base is None and (name := spec.model.base_model()):
        base = Source.of(model_predictor(resolve_model(name), runtime))
    if base:
        check_gives_maps(base)
    return ScanpathPredictor(spec, runtime, base)


def check_gives_maps(source: Source) -> None:
    if source.output in (*SCANPATH_MODELS, GIVEN_PATHS):
        raise BenchError(
            f"{source.label} predicts scanpaths, and maps are needed here. Score or draw scanpaths "
            "with --protocol scanpath, score single fixations with --protocol next-fixation, or "
            "write scanpaths with bench predict --scanpaths N."
        )


def check_gives_scanpaths(source: Source) -> None:
    if source.output == "map":
        raise BenchError(
            f"{source.label} gives ordinary maps, which have no scanpaths. To scan its maps by "
            f"Itti and Koch's rule, pass --model winner-take-all --set map={source.label}"
        )


def look_like_seconds(durations: Array) -> bool:
    known = durations[durations > 0]
    return bool(len(known) and np.median(known) < _SHORTEST_DURATION)


def scanpaths_of(prediction: Prediction, stimulus: Stimulus, sampling: Sampling) -> list[Array]:
    """Paths of x, y and duration. A density's fixations are drawn independently of each other."""
    if isinstance(prediction, GivenPaths):
        return list(prediction.paths)
    seed, start = sampling.seed_for(stimulus), sampling.starts.get(stimulus.id)
    if isinstance(prediction, ModelAtWork):
        lengths = [sampling.length] * sampling.count
        paths = prediction.use(lambda image: image.sample(lengths, seed, start))
        if look_like_seconds(np.concatenate(paths)[:, 2]):
            raise BenchError("draw_duration must return milliseconds, and its values are too small")
        return paths
    with np.errstate(divide="ignore"):
        density = CellDensity(np.log(prediction.values), stimulus.shape)
    generators = (np.random.RandomState([*seed, number]) for number in range(sampling.count))
    return [
        np.array([(*density.draw(generator), np.nan) for _ in range(sampling.length)])
        for generator in generators
    ]
