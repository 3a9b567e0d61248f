"""A predictor with all that is known about it. Each row of a result is scored from one."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction
from saliency_bench.predictors.base import Description, Predictor

_SAMPLED_IMAGES = 3
_EVENTS = {
    "resized": "resized to the image's size",
    "density size": "compared with the human density at its size, which is not the image's",
    "stretched": "stretched to the image's aspect ratio",
    "unpadded": "cropped to the image's aspect ratio, to remove padding",
    "constant": "constant, scored as chance",
    "negative": (
        "with negative values, shifted up to 0 for the distribution metrics; if they come before "
        "the model's sigmoid or softmax, pass --activation"
    ),
    "activated twice": "already within 0 to 1 before the activation; is it applied twice?",
    "log density": "read as a log density",
    "base 2": "read as a log density in base 2",
    "zero at fixations": (
        "of 8 bits with zeros where people looked, which KL punishes; if the zeros come from "
        "rounding, save the maps as 16-bit PNG or floats"
    ),
    "inverted": "darker than average where people looked; are they inverted? Bright is salient",
}


@dataclass(frozen=True, eq=False)
class Source:
    predictor: Predictor
    description: Description
    output: str | None
    """What its predictions are. If the predictor does not say, `settled` finds out."""

    @classmethod
    def of(cls, predictor: Predictor, *findings: Description) -> Self:
        return cls(predictor, sum(findings, predictor.describe()), predictor.output)

    @property
    def label(self) -> str:
        return self.predictor.label

    @property
    def gives_densities(self) -> bool:
        return self.output in ("density", "blurred-density")

    def settled(self, stimuli: Sequence[Stimulus], executor: Executor) -> Self:
        """With its output known: if nobody declared it, the first few predictions tell."""
        if self.output is not None:
            return self
        self.predictor.keep(sample := stimuli[:_SAMPLED_IMAGES])
        if executor.cluster is None:
            self.predictor.prepare(sample)
        found = list(executor.map(self._is_density, sample, f"Predicting with {self.label}"))
        return replace(self, output="density" if found.count(True) > found.count(False) else "map")

    def prediction(self, stimulus: Stimulus, picture: Picture | None = None) -> Prediction:
        with self.naming(stimulus):
            prediction = self.predictor.compute(stimulus, picture or Picture(stimulus))
            if self.gives_densities and not prediction.is_density:
                raise BenchError("it is an ordinary map, among log densities")
        return prediction

    @contextmanager
    def naming(self, stimulus: Stimulus) -> Iterator[None]:
        """Put the label and the image in front of an error's message."""
        try:
            yield
        except BenchError as error:
            raise type(error)(f"{self.label}, image {stimulus.id}: {error}") from error

    def check_alike(self, events: Mapping[str, Sequence[str]]) -> None:
        """Refuse a set of predictions that are not all of one kind, given each image's events."""
        logs = [id for id in events if "log density" in events[id]]
        taken_for_maps = self.predictor.output is None and self.output == "map"
        if taken_for_maps and logs and 2 * len(logs) >= len(events):
            others = abridged((id for id in events if "log density" not in events[id]), 5)
            raise BenchError(f"{self.label}: among log densities, {others} are ordinary maps.")
        binary = [id for id in events if "base 2" in events[id]]
        if binary and logs:
            raise BenchError(
                f"{self.label}: {abridged(binary, 5)} sum to 1 in base 2, and {abridged(logs, 5)} "
                "do not. Make them all normalised natural-log densities."
            )

    def _is_density(self, stimulus: Stimulus) -> bool | None:
        try:
            return self.prediction(stimulus).is_density
        except BenchError:
            return None  # The run itself reports the fault, along with any others.


def event_notes(counts: Mapping[str, int]) -> list[str]:
    """A note for each rule that was applied to some of the predictions."""
    return [f"{n} {'map' if n == 1 else 'maps'} {_EVENTS[e]}" for e, n in sorted(counts.items())]
