"""From predictors to a result: choose the metrics and each row's way of scoring, and score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from saliency_bench.core.errors import BenchError
from saliency_bench.core.progress import notice
from saliency_bench.execution.executor import Executor
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.predictors.base import Predictor, executor_for
from saliency_bench.results import Result
from saliency_bench.results.text import csv_text
from saliency_bench.scoring.assembly import assemble
from saliency_bench.scoring.breakdowns.breakdown import Breakdown
from saliency_bench.scoring.gallery import IMAGES, evenly_spaced, with_gallery
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.metric_choice import possible_metrics
from saliency_bench.scoring.rows.base import Row, Scored
from saliency_bench.scoring.rows.converted import ConvertedRow
from saliency_bench.scoring.rows.density import DensityRow
from saliency_bench.scoring.rows.histograms import MATCHED_METRICS, HistogramMatching
from saliency_bench.scoring.rows.humans import HumanPredictor, ObserverRow
from saliency_bench.scoring.runner import score_rows


@dataclass(frozen=True)
class Plan:
    truth: DatasetTruth
    runtime: Runtime
    split: str | None = None
    limit: int | None = None
    convert: bool = False
    match_histogram: bool = False
    cluster: str | None = None
    gallery: bool = False
    reports_cache: bool = False
    breakdown: Breakdown | None = None
    only: Sequence[Stimulus] | None = None
    """In place of the split."""

    def stimuli(self) -> list[Stimulus]:
        """The chosen images that somebody looked at."""
        chosen = self.only or self.truth.dataset.select(self.split, self.limit)
        return _some([s for s in chosen if self.truth.has_truth(s)], "no fixations")

    def score(self, predictors: Sequence[Predictor], asked: Sequence[Metric]) -> Result:
        truth, cache = self.truth, self.runtime.cache
        fixated = self.stimuli()
        lone = {s.id for s in fixated if not all(p.covers(s) for p in predictors)}
        stimuli = _some([s for s in fixated if s.id not in lone], "only one observer")
        executor = executor_for(predictors, self.runtime.jobs, self.cluster)
        for predictor in predictors:
            predictor.settle_output(stimuli, executor)
        with_ig = self.convert or any(predictor.output == "density" for predictor in predictors)
        metrics, left_out = possible_metrics(asked, truth, with_ig=with_ig)
        if self.breakdown:
            self.breakdown.check(metrics)
        rows = [self._row(predictor, metrics, stimuli, executor) for predictor in predictors]
        if any(m.name == "ig" for m in metrics) and all(
            len(r.metrics) < len(metrics) for r in rows
        ):
            raise BenchError(
                f"ig is for densities, and {predictors[0].label} gives ordinary maps. Pass "
                "--convert to turn them into densities by a cross-validated fit."
            )
        if self.match_histogram:
            self._match_histograms(rows, metrics)
        shown = evenly_spaced(stimuli, IMAGES) if self.gallery else []
        scored = score_rows(
            rows,
            stimuli,
            truth,
            executor,
            cache,
            thumbnails={s.id for s in shown},
            breakdown=self.breakdown,
        )
        stimuli = _some([s for s in stimuli if s.id in scored[0]], "no fixations")
        if self.reports_cache:
            notice(_cache_use(rows, scored))
        result = assemble(
            rows,
            scored,
            metrics,
            stimuli,
            truth,
            split=self.split,
            limit=self.limit,
            excluded_images={
                s.id: "only one observer" if s.id in lone else "no fixations"
                for s in truth.dataset.select(self.split, self.limit)
                if s.id not in scored[0]
            },
            excluded_metrics=left_out,
            cache=cache,
        )
        if self.breakdown:
            result = _with_details(result, self.breakdown, scored, metrics)
        return (
            with_gallery(result, rows, scored, shown, truth, executor, cache) if shown else result
        )

    def _match_histograms(self, rows: Sequence[Row], metrics: Sequence[Metric]) -> None:
        if not any(metric.name in MATCHED_METRICS for metric in metrics):
            raise BenchError("--match-histogram changes only sim and emd, and neither is scored.")
        matching = HistogramMatching(self.truth, self.runtime.jobs, self.runtime.cache)
        for row in rows:
            if not isinstance(row.predictor, HumanPredictor):
                row.matching = matching
                row.predictor.marks.append("matched")
                row.predictor.notes.append(
                    "SIM and EMD are of maps with the human densities' histogram"
                )

    def _row(
        self,
        predictor: Predictor,
        metrics: Sequence[Metric],
        stimuli: Sequence[Stimulus],
        executor: Executor,
    ) -> Row:
        without_ig = [metric for metric in metrics if metric.name != "ig"]
        if isinstance(predictor, HumanPredictor):
            return (ObserverRow if predictor.needs_observers else Row)(predictor, without_ig)
        if predictor.output == "density":
            row = DensityRow(predictor, metrics, self.truth)
            if any(metric.derived == "shuffled" for metric in metrics):
                predictor.keep(stimuli)
                row.learn_mean(executor, self.runtime.cache)
            return row
        if predictor.output == "map" and self.convert and len(without_ig) < len(metrics):
            predictor.keep(stimuli)
            return ConvertedRow(predictor, metrics, self.truth, executor, self.runtime.cache)
        return Row(predictor, metrics if predictor.output == "prior" else without_ig)


def _with_details(
    result: Result,
    breakdown: Breakdown,
    scored: Sequence[Mapping[str, Scored]],
    metrics: Sequence[Metric],
) -> Result:
    from saliency_bench.scoring.breakdowns.summaries import group_tests, region_means

    details = {
        label: {id: one.details for id, one in by_image.items() if one.details}
        for label, by_image in zip(result.values, scored, strict=True)
    }
    record, tables = dict(result.record), breakdown.tables(details, metrics)
    if "region" in breakdown.by:
        record["regions"] = region_means(details)
    if "group" in breakdown.by:
        record["group_tests"] = tests = group_tests(details)
        if tests:
            tables["group-tests"] = csv_text([tests[0].keys(), *(test.values() for test in tests)])
        else:
            record["notes"] = [
                *record["notes"],
                "A test between groups needs two groups, and observer ids.",
            ]
    return replace(result, record=record, details=tables)


def _some(stimuli: list[Stimulus], reason: str) -> list[Stimulus]:
    if not stimuli:
        raise BenchError(f"Nothing to score: each chosen image has {reason}.")
    return stimuli


def _cache_use(rows: Sequence[Row], scored: Sequence[Mapping[str, Scored]]) -> str:
    parts = []
    for row, by_image in zip(rows, scored, strict=True):
        used = Counter(one.from_cache for one in by_image.values())
        text = f"{row.predictor.label} {len(by_image) - used[None]} of {len(by_image)} images"
        parts.append(f"{text} ({used['prediction']} scored anew)" if used["prediction"] else text)
    return f"From the cache: {'; '.join(parts)}."
