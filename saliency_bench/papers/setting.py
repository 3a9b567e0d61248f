"""What the papers' experiments share: their datasets, and running models on them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from saliency_bench.api.arguments import lineup_for
from saliency_bench.api.sources import SourceMaker
from saliency_bench.execution.runtime import Runtime
from saliency_bench.metrics.protocol import MIT
from saliency_bench.registry.datasets import DataRequest
from saliency_bench.report.board import Board, boards_of
from saliency_bench.scoring.ground_truth import DatasetTruth, load_truth
from saliency_bench.scoring.metric_choice import requested_metrics
from saliency_bench.scoring.plan import Plan


@dataclass
class Setting:
    """The options and datasets of one reproduction. Every step is cached, so it can resume."""

    runtime: Runtime
    substitute: str | None
    """A dataset to use in place of all those that the paper used."""
    limit: int | None
    sigma: float | None
    without: Collection[str] = ()
    _truths: dict[str, DatasetTruth] = field(default_factory=dict)

    def truth(self, papers_dataset: str) -> DatasetTruth:
        name = self.substitute or papers_dataset
        if name not in self._truths:
            self._truths[name] = load_truth(self._request(name), MIT, self.runtime.cache)
        return self._truths[name]

    def with_observers(self, papers_dataset: str) -> DatasetTruth:
        """MIT1003's official files name no observers, so this is its complete set of fixations."""
        truth = self.truth(papers_dataset)
        if truth.dataset.has_observers or not truth.dataset.detailed:
            return truth
        return DatasetTruth(truth.dataset.detailed(), MIT, self.sigma, self.runtime.cache)

    def plan(self, truth: DatasetTruth) -> Plan:
        """Score the test split if there is one, because shipped models are fitted on the rest."""
        split = self._request(self.substitute or "").split
        split = split or ("test" if "test" in truth.dataset.splits else None)
        return Plan(truth, self.runtime, split, self.limit)

    def _request(self, name: str) -> DataRequest:
        return DataRequest(name, sigma=self.sigma, data_dir=self.runtime.data_dir)

    def board(
        self,
        truth: DatasetTruth,
        models: Sequence[object] | Mapping[str, object],
        metrics: Sequence[str] = (),
        *,
        matched: bool = False,
    ) -> Board:
        plan = replace(self.plan(truth), match_histogram=matched)
        maker = SourceMaker(lineup_for(models, {}))
        return boards_of([maker.score(plan, requested_metrics(metrics, MIT))])[0]


def human_rows(truth: DatasetTruth) -> list[str]:
    by_observer = ["human-ceiling", "human-one"] if truth.dataset.has_observers else []
    return ["human-all", *by_observer]
