"""Computes the scores that the cache does not hold, one image at a time."""

import math
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.blame import CodeFailure
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.core.files import digest
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, ImageTruth
from saliency_bench.metrics.prepared import PreparedMap
from saliency_bench.predictors.base import Predictor
from saliency_bench.scoring import gallery
from saliency_bench.scoring.breakdowns.breakdown import Breakdown
from saliency_bench.scoring.ground_truth import DatasetTruth, EmptyDensityError
from saliency_bench.scoring.rows.base import Row, Scored, oddities

_FAILURE = "No result was written"

_Task = tuple[Stimulus, dict[int, Scored]]
"""An image and, for each row that lacks any of its scores, those that are known."""


def score_rows(
    rows: Sequence[Row],
    stimuli: Sequence[Stimulus],
    truth: DatasetTruth,
    executor: Executor,
    cache: Cache,
    *,
    thumbnails: Collection[str],
    breakdown: Breakdown | None,
) -> list[dict[str, Scored]]:
    """For each row, by image. Images whose density turns out to be empty are absent."""
    store = _ScoreStore(cache, digest(truth.content_hash, truth.sigma, asdict(truth.protocol)))
    scored = [{s.id: store.get(row, s) for s in stimuli} for row in rows]
    tasks: list[_Task] = []
    for stimulus in stimuli:
        known = (by_image[stimulus.id] for by_image in scored)
        if lacking := {
            i: k for i, k in enumerate(known) if breakdown or len(k.scores) < len(rows[i].metrics)
        }:
            tasks.append((stimulus, lacking))
    if executor.cluster is None:
        for i, row in enumerate(rows):
            row.predictor.prepare([stimulus for stimulus, lacking in tasks if i in lacking])
    if any(BUILT_IN_METRICS.get(m.name) is not m for row in rows for m in row.metrics):
        executor = replace(executor, may_use_processes=False)
    if tasks and (executor.may_use_processes or executor.cluster):
        cache.expect_other_writers()

    work = _ScoreImage(rows, truth, store, thumbnails, breakdown)
    pixels = sum(math.prod(stimulus.shape) * len(lacking) for stimulus, lacking in tasks)
    description = f"Scoring {abridged((row.predictor.label for row in rows), 3)}"
    with closing(executor.map(work, tasks, description, pixels=pixels, failure=_FAILURE)) as done:
        for (stimulus, _), outcome in zip(tasks, done, strict=True):
            if outcome is None:
                for by_image in scored:
                    del by_image[stimulus.id]
            for i, new in (outcome or {}).items():
                scored[i][stimulus.id] = new
    for row, by_image in zip(rows, scored, strict=True):
        row.predictor.check_alike({id: one.events for id, one in by_image.items()})
    return scored


@dataclass(frozen=True)
class _ScoreStore:
    """One cache entry for each row and image. Other people's metrics are never cached."""

    cache: Cache
    truth_hash: str

    def get(self, row: Row, stimulus: Stimulus) -> Scored:
        if not (found := self.cache.get(self._key(row, stimulus))):
            return Scored()
        stored = found["scores"]
        scores = {name: stored[slot] for name, slot in self._slots(row).items() if slot in stored}
        return Scored(scores, found["events"], from_cache="scores")

    def put(self, row: Row, stimulus: Stimulus, scored: Scored) -> None:
        key = self._key(row, stimulus)
        found = self.cache.get(key)
        scores = found["scores"] if found else {}
        scores |= {slot: scored.scores[name] for name, slot in self._slots(row).items()}
        self.cache.put(key, {"scores": scores, "events": scored.events})

    def _key(self, row: Row, stimulus: Stimulus) -> object | None:
        prediction, output = row.predictor.key(stimulus), row.predictor.output
        key = "scores", self.truth_hash, stimulus.id, prediction, output
        return prediction and ((*key, "matched") if row.matching else key)

    @staticmethod
    def _slots(row: Row) -> dict[str, str]:
        ours = (metric for metric in row.metrics if BUILT_IN_METRICS.get(metric.name) is metric)
        return {metric.name: row.metric_key(metric) for metric in ours}


@dataclass(frozen=True)
class _ScoreImage:
    """The unit of work. The picture and the ground truth are prepared once for all rows."""

    rows: Sequence[Row]
    truth: DatasetTruth
    store: _ScoreStore
    thumbnails: Collection[str]
    breakdown: Breakdown | None

    def __call__(self, task: _Task) -> dict[int, Scored] | None:
        stimulus, lacking = task
        picture, truth = Picture(stimulus), self.truth.of(stimulus)
        outcomes, problems = {}, []
        for i, known in lacking.items():
            try:
                outcomes[i] = self._score(self.rows[i], stimulus, picture, truth, known)
            except EmptyDensityError:
                return None
            except BenchError as error:
                problems.append(error)
        _raise_together(problems)
        return outcomes

    def _score(
        self, row: Row, stimulus: Stimulus, picture: Picture, truth: ImageTruth, known: Scored
    ) -> Scored:
        prediction = row.predictor.prediction(stimulus, picture)
        with row.predictor.naming(stimulus):
            saliency = PreparedMap(prediction.values)
            lacking = [metric for metric in row.metrics if metric.name not in known.scores]
            maps = row.maps(stimulus, saliency, row.metrics if self.breakdown else lacking)
            scores = row.score(stimulus, {metric: maps[metric] for metric in lacking}, truth)
            events = [*prediction.events, *oddities(saliency, prediction, truth)]
            scored = Scored(scores | known.scores, events)
            if self.breakdown:
                scored.details = self.breakdown.of(row, stimulus, saliency, maps, truth)
        self.store.put(row, stimulus, scored)
        scored.from_cache = "prediction" if prediction.from_cache else None
        # Taken now, so that the gallery need not run the model again.
        if stimulus.id in self.thumbnails and not row.predictor.repeats_cheaply:
            scored.thumbnail = gallery.shown_map(row.predictor, prediction.values, self.truth)
        return scored


def predict_all(
    predictor: Predictor,
    stimuli: Sequence[Stimulus],
    reduce: Callable[[Stimulus, Array], Any],
    executor: Executor,
    *,
    summed: int = 1,
) -> Generator[Any, None, None]:
    """What `reduce` makes of each image's prediction, or its sums over so many images."""
    if executor.cluster is None:
        predictor.prepare(stimuli)
    work, pixels = partial(_reduced, predictor, reduce), sum(math.prod(s.shape) for s in stimuli)
    groups = [stimuli[first : first + summed] for first in range(0, len(stimuli), summed)]
    description = f"Predicting with {predictor.label}"
    return executor.map(work, groups, description, pixels=pixels, failure=_FAILURE)


def _reduced(
    predictor: Predictor, reduce: Callable[[Stimulus, Array], Any], group: Sequence[Stimulus]
) -> Any:
    total, problems = None, []
    for stimulus in group:
        try:
            part = reduce(stimulus, predictor.prediction(stimulus).values)
            total = part if total is None else np.add(total, part, dtype=np.float64)
        except BenchError as error:
            problems.append(error)
    _raise_together(problems)
    return total


def _raise_together(problems: Sequence[BenchError]) -> None:
    if problems:
        kind = CodeFailure if any(isinstance(p, CodeFailure) for p in problems) else BenchError
        raise kind("\n  - ".join(map(str, problems)))
