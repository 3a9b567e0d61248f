"""Computes the scores that the cache does not hold, one image at a time."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS
from saliency_bench.scoring import score_cache
from saliency_bench.scoring.breakdowns.base import Breakdown
from saliency_bench.scoring.ground_truth import EmptyDensityError
from saliency_bench.scoring.rows.base import OpenImage, Row, Scored
from saliency_bench.scoring.survey import NO_RESULT, raise_together


@dataclass(frozen=True)
class Assignment:
    """A row, the images to score it on, and what else to take from its predictions."""

    row: Row
    stimuli: Sequence[Stimulus]
    breakdowns: Sequence[Breakdown] = ()
    thumbnails: bool = False

    def is_done(self, known: Scored) -> bool:
        lacks_thumbnail = self.thumbnails and known.thumbnail is None
        return not (self.breakdowns or lacks_thumbnail or len(known.scores) < len(self.row.metrics))


_Task = tuple[Stimulus, dict[int, Scored]]
"""An image and, by the number of each assignment that has work left on it, the known scores."""


def score_all(assignments: Sequence[Assignment], executor: Executor) -> list[dict[str, Scored]]:
    """For each assignment, the outcome by image. An image with an empty density is left out."""
    scored = [{s.id: score_cache.get(one.row, s) for s in one.stimuli} for one in assignments]
    by_image: dict[str, _Task] = {}
    for number, one in enumerate(assignments):
        known = scored[number]
        left = [stimulus for stimulus in one.stimuli if not one.is_done(known[stimulus.id])]
        for stimulus in left:
            by_image.setdefault(stimulus.id, (stimulus, {}))[1][number] = known[stimulus.id]
        if executor.cluster is None:
            one.row.source.predictor.prepare(left)
    tasks, rows = list(by_image.values()), [one.row for one in assignments]
    if any(BUILT_IN_METRICS.get(m.name) is not m for row in rows for m in row.metrics):
        executor = replace(executor, may_use_processes=False)
    if tasks and (executor.may_use_processes or executor.cluster):
        rows[0].truth.cache.expect_other_writers()

    work = partial(_score_image, assignments)
    pixels = sum(math.prod(stimulus.shape) * len(left) for stimulus, left in tasks)
    description = f"Scoring {abridged(dict.fromkeys(row.source.label for row in rows), 3)}"
    with closing(executor.map(work, tasks, description, pixels=pixels, failure=NO_RESULT)) as done:
        for (stimulus, _), outcomes in zip(tasks, done, strict=True):
            if outcomes is None:
                for each in scored:
                    each.pop(stimulus.id, None)
            for number, outcome in (outcomes or {}).items():
                scored[number][stimulus.id] = outcome
    for row, each in zip(rows, scored, strict=True):
        row.source.check_alike({id: one.events for id, one in each.items()})
    return scored


def _score_image(assignments: Sequence[Assignment], task: _Task) -> dict[int, Scored] | None:
    image, outcomes, problems = OpenImage(task[0]), {}, []
    for number, known in task[1].items():
        try:
            outcomes[number] = _score(assignments[number], image, known)
        except EmptyDensityError:
            return None
        except BenchError as error:
            problems.append(error)
    raise_together(problems)
    return outcomes


def _score(assignment: Assignment, image: OpenImage, known: Scored) -> Scored:
    row, stimulus = assignment.row, image.stimulus
    scorer = row.scorer(image)
    with row.source.naming(stimulus):
        lacking = [metric for metric in row.metrics if metric.name not in known.scores]
        scored = Scored(scorer.scores(lacking) | known.scores, scorer.events())
        scored.details = {one.name: one.detail(scorer) for one in assignment.breakdowns}
        scored.thumbnail = scorer.thumbnail() if assignment.thumbnails else known.thumbnail
    score_cache.put(row, stimulus, scored)
    scored.from_cache = "prediction" if scorer.from_cache else None
    return scored
