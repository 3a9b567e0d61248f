"""Anything that gives a prediction for an image: a model, a set of files, or people."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.core.vocabulary import Kind
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction

_SAMPLED = 3
_EVENTS = {
    "resized": "resized to the image's size",
    "stretched": "stretched to the image's aspect ratio",
    "unpadded": "cropped to the image's aspect ratio, to remove padding",
    "constant": "constant, scored as chance",
    "negative": "with negative values, shifted up to 0 for the distribution metrics",
    "log density": "read as a log density",
    "base 2": "read as a log density in base 2",
    "zero at fixations": (
        "of 8 bits with zeros where people looked, which KL punishes; if the zeros come from "
        "rounding, save the maps as 16-bit PNG or floats"
    ),
    "inverted": "darker than average where people looked; are they inverted? Bright is salient",
}


class Predictor:
    suits_processes = True
    """A copy in each worker process costs little, and behaves like the original."""
    repeats_cheaply = True
    """Asking again for an image runs no model again."""
    thread_safe = True
    worker_setup: Sequence[Callable[[], object]] = ()
    """What a cluster's worker must do before it can unpickle this."""

    def __init__(self, label: str, kind: Kind | Literal["prior"] | None = "map") -> None:
        self.label = label
        self.output = "density" if kind == "log-density" else kind
        """map, density or prior; None until `settle_output` has looked."""
        self.marks: list[str] = []
        """Warnings that become part of the row's name."""
        self.notes: list[str] = []

    def key(self, stimulus: Stimulus) -> object | None:
        """Identifies its prediction for an image; None if nothing can."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """Its entry in `run.json`."""
        raise NotImplementedError

    def identity(self) -> object:
        """Equal for two predictors whose maps may lie in one folder."""
        return self.describe()

    def covers(self, stimulus: Stimulus) -> bool:
        return True

    def prepare(self, stimuli: Sequence[Stimulus]) -> None:
        """Load whatever predicting these images needs."""

    def keep(self, stimuli: Sequence[Stimulus]) -> None:
        """These images will be asked for twice in this run."""

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        raise NotImplementedError

    def prediction(self, stimulus: Stimulus, picture: Picture | None = None) -> Prediction:
        with self.naming(stimulus):
            return self.checked(self.compute(stimulus, picture or Picture(stimulus)))

    @contextmanager
    def naming(self, stimulus: Stimulus) -> Iterator[None]:
        try:
            yield
        except BenchError as error:
            raise type(error)(f"{self.label}, image {stimulus.id}: {error}") from error

    def checked(self, prediction: Prediction) -> Prediction:
        if self.output == "density" and not prediction.is_density:
            raise BenchError("it is an ordinary map, among log densities")
        return prediction

    def settle_output(self, stimuli: Sequence[Stimulus], executor: Executor) -> None:
        """Where nobody has said, the first images tell; `check_alike` holds the rest to it."""
        if self.output is None:
            self.keep(sample := stimuli[:_SAMPLED])
            if executor.cluster is None:
                self.prepare(sample)
            work = partial(_is_density, self)
            found = list(executor.map(work, sample, f"Predicting with {self.label}"))
            self.output = "density" if found.count(True) > found.count(False) else "map"

    def check_alike(self, events: Mapping[str, Sequence[str]]) -> None:
        """Given each image's events, refuse a set in which some are not what most are."""
        logs = [id for id in events if "log density" in events[id]]
        if self.output == "map" and logs and 2 * len(logs) >= len(events):
            others = abridged((id for id in events if "log density" not in events[id]), 5)
            raise BenchError(f"{self.label}: among log densities, {others} are ordinary maps.")
        binary = [id for id in events if "base 2" in events[id]]
        if binary and logs:
            raise BenchError(
                f"{self.label}: {abridged(binary, 5)} sum to 1 in base 2, and {abridged(logs, 5)} "
                "do not. Make them all normalised natural-log densities."
            )


def _is_density(predictor: Predictor, stimulus: Stimulus) -> bool | None:
    try:
        return predictor.prediction(stimulus).is_density
    except BenchError:
        return None  # The run itself reports it, along with any other faults.


def count_events(events: Mapping[str, int]) -> list[str]:
    return [f"{n} {'map' if n == 1 else 'maps'} {_EVENTS[e]}" for e, n in sorted(events.items())]


def executor_for(
    predictors: Sequence[Predictor], jobs: int, cluster: str | None = None
) -> Executor:
    return Executor(
        jobs,
        cluster,
        may_use_processes=all(predictor.suits_processes for predictor in predictors),
        split_torch=all(predictor.thread_safe for predictor in predictors),
        worker_setup=[step for predictor in predictors for step in predictor.worker_setup],
    )
