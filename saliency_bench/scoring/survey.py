"""A pass over a source's predictions before scoring, for a row that needs more than one image."""

import math
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.blame import CodeFailure
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.predictors.scanpaths import check_gives_maps
from saliency_bench.predictors.source import Source

NO_RESULT = "No result was written"


def survey(
    source: Source,
    stimuli: Sequence[Stimulus],
    reduce: Callable[[Stimulus, Array], Any],
    executor: Executor,
    *,
    summed: int = 1,
) -> Generator[Any, None, None]:
    """Yield what `reduce` makes of each image's prediction, or its sum over `summed` images."""
    check_gives_maps(source)
    if executor.cluster is None:
        source.predictor.prepare(stimuli)
    work, pixels = partial(_reduced, source, reduce), sum(math.prod(s.shape) for s in stimuli)
    batches = [stimuli[first : first + summed] for first in range(0, len(stimuli), summed)]
    description = f"Predicting with {source.label}"
    return executor.map(work, batches, description, pixels=pixels, failure=NO_RESULT)


def _reduced(
    source: Source, reduce: Callable[[Stimulus, Array], Any], batch: Sequence[Stimulus]
) -> Any:
    total, problems = None, []
    for stimulus in batch:
        try:
            part = reduce(stimulus, source.prediction(stimulus).values)
            total = part if total is None else np.add(total, part, dtype=np.float64)
        except BenchError as error:
            problems.append(error)
    raise_together(problems)
    return total


def raise_together(problems: Sequence[BenchError]) -> None:
    if problems:
        kind = CodeFailure if any(isinstance(p, CodeFailure) for p in problems) else BenchError
        raise kind("\n  - ".join(dict.fromkeys(map(str, problems))))
