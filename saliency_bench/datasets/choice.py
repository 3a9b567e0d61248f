"""Choosing some of a dataset's fixations, and weighting them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.fixations import Fixations
from saliency_bench.core.vocabulary import Span
from saliency_bench.datasets.base import Dataset

_LATEST_FIRST_ONSET, _SHORTEST_TRIAL = 3000, 100
"""In milliseconds, for the typical trial."""


@dataclass(frozen=True)
class FixationChoice:
    indices: tuple[float, float] | None = None
    time: tuple[float, float] | None = None
    group: str | None = None
    weight: Literal["duration"] | None = None

    @classmethod
    def parse(
        cls,
        fixations: Span = None,
        time: Span = None,
        group: object = None,
        weight: str | None = None,
    ) -> Self:
        indices, onsets = _span("--fixations", fixations), _span("--time", time)
        if indices:
            indices = 1 if indices[0] == -math.inf else indices[0], indices[1]
            if not 1 <= indices[0] <= indices[1] or any(n % 1 for n in indices if n != math.inf):
                raise BenchError(
                    f"--fixations takes indices from 1, the earlier one first, not {fixations}."
                )
        if onsets and onsets[0] >= onsets[1]:
            raise BenchError(f"--time must start before it ends, unlike {time}.")
        if weight not in (None, "duration"):
            raise unknown_name("weight", str(weight), ["duration"])
        return cls(
            indices, onsets, None if group is None else str(group), "duration" if weight else None
        )

    def __str__(self) -> str:
        def span(ends: tuple[float, float]) -> str:
            return ":".join("" if math.isinf(end) else f"{end:.12g}" for end in ends)

        parts = [
            self.indices and f"fixations {span(self.indices)}",
            self.time and f"onsets {span(self.time)} ms",
            self.group is not None and f"group {self.group}",
            self.weight and "weighted by duration",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))

    def apply(self, dataset: Dataset) -> Dataset:
        """The dataset's own densities are of all its fixations, so they are left behind."""
        if not str(self):
            return dataset
        everything = self._checked(dataset)
        chosen = {id: points[self.which(points)] for id, points in everything.items()}
        if not any(map(len, chosen.values())):
            raise BenchError(f"No fixation of {dataset.name} is among these: {self}.")
        if self.weight:
            durations = [np.asarray(points.duration) for points in chosen.values()]
            mean = np.concatenate(durations).mean()
            chosen = {
                id: replace(p, weight=d / mean)
                for (id, p), d in zip(chosen.items(), durations, strict=True)
            }
        label = ", ".join(filter(None, [dataset.choice, str(self)]))
        narrowed = replace(dataset, fixations=chosen, densities=None, choice=label)
        narrowed.dropped_fixations = dataset.dropped_fixations
        return narrowed

    def which(self, points: Fixations) -> Array:
        columns, which = points.columns(), np.ones(len(points), np.bool_)
        if self.indices:
            which &= (columns["index"] >= self.indices[0]) & (columns["index"] <= self.indices[1])
        if self.time:
            which &= (columns["onset"] >= self.time[0]) & (columns["onset"] < self.time[1])
        if self.group is not None:
            which &= columns["group"].astype(str) == self.group
        if self.weight:
            which &= columns["duration"] > 0
        return which

    def _checked(self, dataset: Dataset) -> Mapping[str, Fixations]:
        fixated = {id: points for id, points in (dataset.fixations or {}).items() if len(points)}
        if self.indices:
            dataset.column("index", "--fixations")
        if self.time:
            onsets = dataset.column("onset", "--time")
            if not dataset.facts:  # The reader of tables has asked these questions itself.
                _check_onsets(onsets, dataset.name)
        if self.group is not None:
            groups = {
                str(name) for one in dataset.column("group", "--group") for name in np.unique(one)
            }
            if self.group not in groups:
                raise unknown_name("group", self.group, groups)
        durations = dataset.column("duration", "--weight", any_unit=True) if self.weight else []
        if any(one.min() < 0 for one in durations):
            raise BenchError(
                f"--weight needs durations from 0 up, and {dataset.name} has negative ones."
            )
        return fixated


def _check_onsets(onsets: Sequence[Array], name: str) -> None:
    if np.median([one.min() for one in onsets]) > _LATEST_FIRST_ONSET:
        raise BenchError(
            f"--time needs onsets that count from each trial's start; those of {name} run on."
        )
    if max(one.max() for one in onsets) < _SHORTEST_TRIAL:
        raise BenchError(f"The onsets of {name} are too small for milliseconds.")


def _span(option: str, given: Span) -> tuple[float, float] | None:
    if given is None:
        return None
    try:
        first, last = given.split(":") if isinstance(given, str) else given
        ends = (
            -math.inf if first in ("", None) else float(first),
            math.inf if last in ("", None) else float(last),
        )
        if math.isnan(ends[0]) or math.isnan(ends[1]):
            raise ValueError
    except (ValueError, TypeError):
        raise BenchError(f"{option} takes FROM:TO, as in 2:6 or 2:, not {given!r}.") from None
    return ends
