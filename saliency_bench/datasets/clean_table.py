"""A dataset's fixations as one plain table, which is itself a valid `fixations.csv`."""

from collections.abc import Iterator, Sequence

import numpy as np

from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.own_data.image_names import ImageFinder

COLUMNS = ("subject", "trial", "index", "onset", "duration", "x", "y", "group")


def clean_rows(dataset: Dataset) -> Iterator[Sequence[object]]:
    """Yield the header, and then each trial's fixations in order. What is not known is empty."""
    yield ("image", *COLUMNS)
    fixated = {id: points for id, points in (dataset.fixations or {}).items() if len(points)}
    finder = ImageFinder([stimulus.id for stimulus in dataset.stimuli])
    needs_suffixes = bool(finder.merged_by_a_spreadsheet(fixated))
    for stimulus in (stimulus for stimulus in dataset.stimuli if stimulus.id in fixated):
        points = fixated[stimulus.id]
        if points.trial is not None and points.index is not None:
            points = points[np.concatenate(points.trials())]
        known = {n: v for n, v in points.columns().items() if n not in dataset.unusable}
        # In a table, (0, 0) stands for lost tracking, so the corner is moved within its pixel.
        known["x"] = np.where((points.x == 0) & (points.y == 0), 1e-6, points.x)
        columns = [known[n].tolist() if n in known else [None] * len(points) for n in COLUMNS]
        name = stimulus.id + (stimulus.path.suffix if needs_suffixes else "")
        for row in zip(*columns, strict=True):
            yield (name, *(None if value != value else value for value in row))
