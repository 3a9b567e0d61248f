"""From sources to a result: choose the images, the metrics and the kinds of row, and score."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from saliency_bench.core.errors import BenchError
from saliency_bench.core.progress import notice
from saliency_bench.execution.executor import Executor
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.predictors.base import executor_for
from saliency_bench.predictors.scanpaths import Sampling
from saliency_bench.predictors.source import Source
from saliency_bench.results import Result
from saliency_bench.scoring.assembly import TOO_FEW_OBSERVERS, Coverage, assemble, with_findings
from saliency_bench.scoring.breakdowns.base import Breakdown
from saliency_bench.scoring.gallery import with_gallery
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.metric_choice import possible_metrics
from saliency_bench.scoring.rows.base import Row, RowSetup, Scored
from saliency_bench.scoring.rows.histograms import MATCHED_METRICS, HistogramMatching
from saliency_bench.scoring.rows.kinds import make_row
from saliency_bench.scoring.runner import Assignment, score_all

_Key = tuple[int, str, str]
"""The number of a source, then the names of a breakdown and its subset, or two empty names."""


@dataclass(frozen=True)
class Plan:
    """What one run does on one dataset."""

    truth: DatasetTruth
    runtime: Runtime
    split: str | None = None
    limit: int | None = None
    only: Sequence[Stimulus] | None = None
    """These images are scored in place of the split's."""
    convert: bool = False
    match_histogram: bool = False
    sampling: Sampling = field(default_factory=Sampling)
    breakdowns: Sequence[Breakdown] = ()
    gallery: bool = False
    reports_cache: bool = False

    def stimuli(self) -> list[Stimulus]:
        """The chosen images that somebody looked at."""
        chosen = self.only or self.truth.dataset.select(self.split, self.limit)
        return _some([s for s in chosen if self.truth.has_truth(s)], "no fixations")

    def settled(self, sources: Sequence[Source], stimuli: Sequence[Stimulus]) -> list[Source]:
        """The sources, each with its output known."""
        if not self.truth.protocol.blurred_as_is:
            sources = [
                replace(one, output="density") if one.gives_densities else one for one in sources
            ]
        return [source.settled(stimuli, self._executor(sources)) for source in sources]

    def score(
        self,
        sources: Sequence[Source],
        asked: Sequence[Metric],
        remake: Callable[[Source, "Plan"], Source] = lambda source, plan: source,
    ) -> Result:
        """Score each source as a row, with the metrics that are asked for or else the defaults.

        `remake` gives a source as it would be in another plan. A breakdown into subsets needs
        that for the sources which depend on the fixations: humans, and cross-validated models.
        """
        fixated, executor = self.stimuli(), self._executor(sources)
        lone = {s.id for s in fixated if not all(one.predictor.covers(s) for one in sources)}
        stimuli = _some([s for s in fixated if s.id not in lone], TOO_FEW_OBSERVERS)
        sources = self.settled(sources, stimuli)
        setup, left_out = self._setup(sources, stimuli, asked)
        for breakdown in self.breakdowns:
            breakdown.check(setup.metrics)
        rows = [make_row(source, setup) for source in sources]
        setup = replace(setup, metrics=_of_any_row(rows, setup.metrics))
        whole = [breakdown for breakdown in self.breakdowns if not breakdown.subsets()]
        work = {
            (number, "", ""): Assignment(row, stimuli, whole, self._shows(row.source))
            for number, row in enumerate(rows)
        } | self._on_subsets(sources, stimuli, asked, remake)
        keys = sorted(work, key=lambda key: key[0])  # The rows of a source share its predictions.
        for assignment in work.values():
            assignment.row.survey(assignment.stimuli, executor)
        outcomes = dict(zip(keys, score_all([work[key] for key in keys], executor), strict=True))

        scored = [outcomes[number, "", ""] for number in range(len(rows))]
        if self.reports_cache:
            notice(_cache_use(sources, scored))
        stimuli = _some([s for s in stimuli if s.id in scored[0]], "no fixations")
        coverage = Coverage(self.split, self.limit, stimuli, lone, left_out)
        result = assemble(rows, scored, setup, coverage)
        for breakdown in self.breakdowns:
            own = _outcomes_of(breakdown, list(result.values), outcomes)
            result = with_findings(result, breakdown.findings(own, setup.metrics))
        return (
            with_gallery(result, scored, stimuli, self.truth, executor) if self.gallery else result
        )

    def _shows(self, source: Source) -> bool:
        """The gallery has the human map anyway, so a human row adds no thumbnails."""
        return self.gallery and source.description.facts["kind"] != "human"

    def _executor(self, sources: Sequence[Source]) -> Executor:
        predictors = [source.predictor for source in sources]
        return executor_for(predictors, self.runtime.jobs, self.runtime.cluster)

    def _setup(
        self, sources: Sequence[Source], stimuli: Sequence[Stimulus], asked: Sequence[Metric]
    ) -> tuple[RowSetup, dict[str, str]]:
        """What all rows share, and why any metric is left out."""
        with_ig = self.convert or any(source.gives_densities for source in sources)
        if self.truth.protocol.needs_order:  # Its main scores are those of probabilities.
            with_ig |= any(one.output in ("prior", "next-fixation density") for one in sources)
        metrics, left_out = possible_metrics(asked, self.truth, with_ig=with_ig)
        matching = None
        if self.match_histogram:
            if not any(metric.name in MATCHED_METRICS for metric in metrics):
                raise BenchError(
                    "--match-histogram changes only sim and emd, and neither is scored."
                )
            matching = HistogramMatching(self.truth, self.runtime.jobs)
        return RowSetup(
            self.truth, stimuli, metrics, self.sampling, self.convert, matching
        ), left_out

    def _on_subsets(
        self,
        sources: Sequence[Source],
        stimuli: Sequence[Stimulus],
        asked: Sequence[Metric],
        remake: Callable[[Source, "Plan"], Source],
    ) -> dict[_Key, Assignment]:
        """Each row again for each subset, built as a run on only those fixations builds it."""
        work = {}
        for breakdown in self.breakdowns:
            for name, choice in breakdown.subsets().items():
                plan = replace(self, truth=self.truth.narrowed(choice))
                seen = [s for s in stimuli if plan.truth.has_truth(s)]
                # With one image there is neither an sAUC nor an ig.
                needs_others = asked and all("other images" in metric.needs for metric in asked)
                if not seen or (needs_others and len(plan.truth.fixated) < 2):
                    continue
                own = plan.settled([remake(source, plan) for source in sources], seen)
                setup, _ = plan._setup(own, seen, asked)
                common = [s for s in seen if all(one.predictor.covers(s) for one in own)]
                for number, source in enumerate(own):
                    covered = common or [s for s in seen if source.predictor.covers(s)]
                    assignment = Assignment(make_row(source, setup), covered, [breakdown])
                    work[number, breakdown.name, name] = assignment
        return work


def _of_any_row(rows: Sequence[Row], metrics: Sequence[Metric]) -> list[Metric]:
    """The metrics that get a column."""
    kept = [metric for metric in metrics if any(metric in row.metrics for row in rows)]
    for metric, row in itertools.product(metrics, rows):
        if metric not in kept and metric.name not in row.left_out:
            raise BenchError(
                f"{metric.name} is for densities, and {row.source.label} gives ordinary maps. Pass "
                "--convert to turn them into densities by a cross-validated fit."
            )
    if not kept:
        name = metrics[0].name
        raise BenchError(f"{rows[0].source.label} has no {name}: {rows[0].left_out[name]}.")
    return kept


def _outcomes_of(
    breakdown: Breakdown, labels: Sequence[str], outcomes: Mapping[_Key, Mapping[str, Scored]]
) -> dict[str, dict[str, Mapping[str, Scored]]]:
    wanted = breakdown.name if breakdown.subsets() else ""
    own: dict[str, dict[str, Mapping[str, Scored]]] = {label: {} for label in labels}
    for (number, name, subset), scored in outcomes.items():
        if name == wanted:
            own[labels[number]][subset] = scored
    return own


def _some(stimuli: list[Stimulus], reason: str) -> list[Stimulus]:
    if not stimuli:
        raise BenchError(f"Nothing to score: each chosen image has {reason}.")
    return stimuli


def _cache_use(sources: Sequence[Source], scored: Sequence[Mapping[str, Scored]]) -> str:
    parts = []
    for source, by_image in zip(sources, scored, strict=True):
        used = Counter(one.from_cache for one in by_image.values())
        text = f"{source.label} {len(by_image) - used[None]} of {len(by_image)} images"
        parts.append(f"{text} ({used['prediction']} scored anew)" if used["prediction"] else text)
    return f"From the cache: {'; '.join(parts)}."
