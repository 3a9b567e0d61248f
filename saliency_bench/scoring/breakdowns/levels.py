"""The levels of `--by index` and `--by time`. Each is a choice of fixations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.choice import FixationChoice

_MOST_LEVELS = 200


class Level(NamedTuple):
    axis: str
    value: int
    """The index, or the bin's start in milliseconds."""
    label: str
    choice: FixationChoice


def index_levels(dataset: Dataset) -> list[Level]:
    indices = _distinct(dataset.column("index", "--by index"), "--fixations 1:20")
    return [Level("index", n, str(n), FixationChoice(indices=(n, n))) for n in indices]


def time_levels(dataset: Dataset, bin: int) -> list[Level]:
    onsets = dataset.column("onset", "--by time")
    numbers = _distinct([one // bin for one in onsets], "a longer --bin, or --time 0:3000")
    spans = [(number * bin, (number + 1) * bin) for number in numbers]
    return [Level("time", a, f"{a}-{b}", FixationChoice(time=(a, b))) for a, b in spans]


def _distinct(columns: Sequence[Array], way_on: str) -> list[int]:
    numbers: list[int] = np.unique(np.concatenate(columns)).astype(int).tolist()
    if len(numbers) > _MOST_LEVELS:
        raise BenchError(
            f"This curve would have {len(numbers)} levels, and the limit is {_MOST_LEVELS}. Choose "
            f"fewer, as with {way_on}."
        )
    return numbers
