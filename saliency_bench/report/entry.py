"""A row of a report: one model, or several runs of one method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.report.names import model_name
from saliency_bench.results import Result
from saliency_bench.results.notes import DENSITY_NOTE
from saliency_bench.results.text import marks_text
from saliency_bench.results.thumbnails import StoredViews


@dataclass(eq=False)
class Entry:
    label: str
    record: Mapping[str, Any]
    scores: dict[str, Array]
    """By metric, in the order of the board's images. With several runs, their mean."""
    results: list[Result] = field(default_factory=list)
    """Those that hold this row."""
    views: StoredViews = field(default_factory=dict)
    given_name: str = ""
    runs: Sequence["Entry"] = ()
    """Empty, unless there are several."""

    @classmethod
    def of_runs(cls, label: str, runs: Sequence[Self]) -> Self:
        """The row has those metrics that every run has."""
        first = runs[0]
        if len({(run.is_human, run.is_density) for run in runs}) > 1:
            kinds = (f"{r.label} ({'human' if r.is_human else r.record['output']})" for r in runs)
            raise BenchError(
                f"Rows with one name are runs of one method, but those named {first.name} are of "
                f"different kinds: {', '.join(kinds)}. Give them different names."
            )
        shared = [metric for metric in first.scores if all(metric in run.scores for run in runs)]
        scores = {
            metric: np.mean([run.scores[metric] for run in runs], axis=0) for metric in shared
        }
        return cls(label, first.record, scores, given_name=first.given_name, runs=runs)

    @property
    def name(self) -> str:
        marks = self._marks if self.given_name else ""
        return (self.given_name or model_name(self.label)) + marks

    @property
    def _marks(self) -> str:
        return marks_text(self.record["marks"])

    def is_called(self, text: str) -> bool:
        recorded = self.record["label"].removesuffix(self._marks)
        names = self.label, self.name, recorded
        return text in names or any(run.is_called(text) for run in self.runs)

    @property
    def each_run(self) -> Sequence["Entry"]:
        return self.runs or [self]

    def table(self, metric: str) -> Array:
        """One row for each run, and one column for each image."""
        return np.stack([run.scores[metric] for run in self.each_run])

    @property
    def is_density(self) -> bool:
        """Whether its scores are of maps that were derived from a density."""
        return DENSITY_NOTE in self.record["notes"]

    @property
    def is_human(self) -> bool:
        return bool(self.record["kind"] == "human")

    @property
    def competes(self) -> bool:
        """Humans are the yardstick, and a row that saw the answers cannot be the best."""
        return not self.is_human and "overlap" not in self.record["marks"]

    @property
    def may_be_trained(self) -> bool:
        """Whether another run of the same method could have scored differently."""
        is_built_in = self.record.get("code_hash") == "built in"
        is_fixed = not self.record.get("trained_on") or self.is_model("center-bias")
        return not (self.is_human or (is_built_in and is_fixed))

    def is_model(self, name: str) -> bool:
        return self.record.get("model") == name
