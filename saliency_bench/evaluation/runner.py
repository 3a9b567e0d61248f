"""Computes the scores that the cache does not hold, one image at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial

from saliency_bench.cache import Cache, Reads
from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.files import digest
from saliency_bench.evaluation.ground import DatasetTruth, EmptyDensityError
from saliency_bench.evaluation.loaded import ModelFailure
from saliency_bench.evaluation.source import Scored, Source
from saliency_bench.execution import Executor
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, Metric
from saliency_bench.registry.plugins import describe

_FAILURES_BEFORE_GIVING_UP = 10
PIXELS_WORTH_PROCESSES = 200_000_000
"""A few seconds of scoring, which repay the half second that workers take to start."""

_Task = tuple[Stimulus, dict[int, list[str]]]
"""An image, and for each row that lacks any, the metrics to compute."""


@dataclass
class Row:
    source: Source
    metrics: Sequence[Metric]
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    events: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class _ScoreImage:
    """The unit of work. The picture and the ground truth are prepared once for all rows."""

    sources: Sequence[Source]
    metrics: dict[str, Metric]
    ground: DatasetTruth

    def __call__(self, task: _Task) -> dict[int, Scored | BenchError]:
        stimulus, wanted = task
        picture, truth = Picture(stimulus), self.ground.truth(stimulus)
        outcomes: dict[int, Scored | BenchError] = {}
        for row, names in wanted.items():
            source, metrics = self.sources[row], [self.metrics[name] for name in names]
            try:
                outcomes[row] = scored = source.score(stimulus, picture, truth, metrics)
                scored.scores = {name: float(score) for name, score in scored.scores.items()}
                if bad := [
                    name for name, score in scored.scores.items() if not math.isfinite(score)
                ]:
                    raise BenchError(f"{bad[0]} is not a finite number")
            except OSError:
                raise
            except Exception as error:
                outcomes[row] = _naming(error, source, stimulus)
        return outcomes


def _naming(error: Exception, source: Source, stimulus: Stimulus) -> BenchError:
    kind, cause = (
        (type(error), error) if isinstance(error, BenchError) else (ModelFailure, describe(error))
    )
    return kind(f"{source.label}, image {stimulus.id}: {cause}")


def score_rows(
    rows: Sequence[Row],
    stimuli: Sequence[Stimulus],
    ground: DatasetTruth,
    executor: Executor,
    cache: Cache,
) -> set[str]:
    """Fill in the rows. Returns the images whose density turned out to be empty."""
    store = _ScoreStore(cache, ground)
    known = {(i, s.id): store.get(row, s) for i, row in enumerate(rows) for s in stimuli}
    tasks: list[_Task] = []
    for stimulus in stimuli:
        lacking = {
            i: names
            for i, row in enumerate(rows)
            if (
                names := [m.name for m in row.metrics if m.name not in known[i, stimulus.id].scores]
            )
        }
        tasks += [(stimulus, lacking)] if lacking else []
    if executor.cluster is None:
        for i, row in enumerate(rows):
            row.source.prepare([stimulus for stimulus, lacking in tasks if i in lacking])

    metrics = {metric.name: metric for row in rows for metric in row.metrics}
    work = _ScoreImage([row.source for row in rows], metrics, ground)
    problems: list[BenchError] = []
    empty = set()
    processes = _suits_processes(work, tasks)
    if processes or executor.cluster:
        cache.expect_other_writers()
    with executor.map(work, tasks, "Scoring", prefer_processes=processes) as outcomes:
        for (stimulus, _), outcome in zip(tasks, outcomes, strict=True):
            for i, scored in outcome.items():
                if isinstance(scored, EmptyDensityError):
                    empty.add(stimulus.id)
                elif isinstance(scored, BenchError):
                    problems.append(scored)
                else:
                    store.put(rows[i], stimulus, scored)
                    scored.scores |= known[i, stimulus.id].scores
                    known[i, stimulus.id] = scored
            if sum(isinstance(p, ModelFailure) for p in problems) >= _FAILURES_BEFORE_GIVING_UP:
                break
    refuse("No result was written; the finished images are cached", list(map(str, problems)))

    for (i, image), scored in known.items():
        if image not in empty:
            rows[i].scores[image] = {m.name: scored.scores[m.name] for m in rows[i].metrics}
            rows[i].events.update(scored.events)
    return empty


def _suits_processes(work: _ScoreImage, tasks: Sequence[_Task]) -> bool:
    pixels = sum(math.prod(stimulus.shape) * len(wanted) for stimulus, wanted in tasks)
    return (
        pixels >= PIXELS_WORTH_PROCESSES
        and all(source.light for source in work.sources)
        and all(BUILT_IN_METRICS.get(name) is metric for name, metric in work.metrics.items())
    )


class _ScoreStore:
    """One cache entry for each row and image. Other people's metrics are never cached."""

    def __init__(self, cache: Cache, ground: DatasetTruth) -> None:
        self._cache = cache
        self._truth = digest(ground.dataset.content_hash, ground.sigma, asdict(ground.protocol))

    def get(self, row: Row, stimulus: Stimulus) -> Scored:
        if not (found := self._cache.get(self._key(row, stimulus))):
            return Scored()
        stored = found[0]["scores"]
        scores = {name: stored[slot] for name, slot in self._slots(row).items() if slot in stored}
        return Scored(scores, found[0]["events"])

    def put(self, row: Row, stimulus: Stimulus, scored: Scored) -> None:
        key = self._key(row, stimulus)
        found = self._cache.get(key)
        scores = found[0]["scores"] if found else {}
        scores |= {
            slot: scored.scores[n] for n, slot in self._slots(row).items() if n in scored.scores
        }
        self._cache.put(key, {"scores": scores, "events": scored.events}, scored.reads)

    def _key(self, row: Row, stimulus: Stimulus) -> object | None:
        prediction = row.source.key(stimulus)
        return prediction and ("scores", self._truth, stimulus.id, prediction)

    @staticmethod
    def _slots(row: Row) -> dict[str, str]:
        ours = (metric for metric in row.metrics if BUILT_IN_METRICS.get(metric.name) is metric)
        return {metric.name: row.source.metric_key(metric) for metric in ours}


def predict_all(
    source: Source,
    stimuli: Sequence[Stimulus],
    reduce: Callable[[Array], Array],
    executor: Executor,
) -> Iterator[tuple[Array, Reads | None]]:
    """Each image's prediction, after `reduce`, with the files that it rests on."""
    if executor.cluster is None:
        source.prepare(stimuli)
    work = partial(_predict_one, source, reduce)
    with executor.map(work, stimuli, f"Predicting with {source.label}") as outcomes:
        yield from outcomes


def _predict_one(
    source: Source, reduce: Callable[[Array], Array], stimulus: Stimulus
) -> tuple[Array, Reads | None]:
    try:
        prediction = source.predict(stimulus, Picture(stimulus))
    except BenchError as error:
        raise _naming(error, source, stimulus) from None
    return reduce(prediction.values), prediction.reads
