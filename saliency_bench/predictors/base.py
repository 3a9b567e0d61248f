"""Anything that gives a prediction for an image: a model, a set of files, or people."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction, Reading


@dataclass(frozen=True)
class Description:
    """What a result says about one of its rows. Descriptions are joined with `+`."""

    facts: Mapping[str, Any] = field(default_factory=dict)
    """Keys and values for the row's entry in `run.json`."""
    notes: Sequence[str] = ()
    marks: Sequence[str] = ()
    """Short warnings, which become part of the row's name."""

    def __add__(self, other: "Description") -> "Description":
        marks = list(dict.fromkeys([*self.marks, *other.marks]))
        return Description({**self.facts, **other.facts}, [*self.notes, *other.notes], marks)


@dataclass(frozen=True)
class Scheduling:
    """How the work of a predictor may be spread over threads, processes and machines."""

    suits_processes: bool = True
    """A copy in each worker process costs little, and behaves like the original."""
    thread_safe: bool = True
    worker_setup: Sequence[Callable[[], object]] = ()
    """What a cluster's worker must do before it can unpickle the predictor."""


class Predictor:
    """A subclass defines `compute`, `key` and `describe`."""

    scheduling = Scheduling()

    def __init__(self, label: str, output: str | None = "map") -> None:
        self.label = label
        self.output = "density" if output == "log-density" else output
        """What its predictions are, or None if only their values can tell."""

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        raise NotImplementedError

    def key(self, stimulus: Stimulus) -> object | None:
        """The cache key of its prediction for an image, or None if that must not be cached."""
        raise NotImplementedError

    def describe(self) -> Description:
        raise NotImplementedError

    def identity(self) -> object:
        """Equal for two predictors whose maps may lie in one folder."""
        return self.describe().facts

    def covers(self, stimulus: Stimulus) -> bool:
        """Whether it has a prediction for the image."""
        return True

    def prepare(self, stimuli: Sequence[Stimulus]) -> None:
        """Load whatever it needs to predict these images."""

    def keep(self, stimuli: Sequence[Stimulus]) -> None:
        """Expect these images to be asked for more than once in this run."""


def describe_reading(reading: Reading) -> Description:
    if not (activation := reading.activation):
        return Description()
    return Description({"activation": activation}, [f"a {activation} is applied to its raw output"])


def executor_for(
    predictors: Sequence[Predictor], jobs: int, cluster: str | None = None
) -> Executor:
    each = [predictor.scheduling for predictor in predictors]
    return Executor(
        jobs,
        cluster,
        may_use_processes=all(one.suits_processes for one in each),
        split_torch=all(one.thread_safe for one in each),
        worker_setup=[step for one in each for step in one.worker_setup],
    )
