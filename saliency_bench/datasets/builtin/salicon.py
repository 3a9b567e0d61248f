"""SALICON (Jiang, Huang, Duan and Zhao 2015): mouse tracks in place of gaze, in two editions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from saliency_bench.core import settings
from saliency_bench.core.arrays import Array
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import stamps
from saliency_bench.core.fixations import Fixations, indices_in_runs
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.copies import count_notes, fixation_figures, require_files
from saliency_bench.datasets.points import fitted_sigma, read_gaze
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.execution.executor import Executor
from saliency_bench.imaging.read import naming

_IMAGES = {"train": 10_000, "val": 5_000}
_KINDS = {"images": "jpg", "fixations": "mat", "maps": "png"}
EDITIONS: dict[str, dict[str, tuple[int, *tuple[float, ...]]]] = {
    "salicon": {
        "train": (4_598_112, 314.62724266, 228.43566164),
        "val": (2_576_914, 312.84886302, 227.68832371),
    },
    "salicon-2015": {"train": (3_171_533,), "val": (1_662_655,)},
}
"""The number of fixations and, where published, their mean x and y."""


def read_salicon(name: str, root: Path) -> Dataset:
    files = {
        (kind, split): {p.stem: p for p in found.glob(f"COCO_*.{suffix}")} if found else {}
        for kind, suffix in _KINDS.items()
        for split in _IMAGES
        for found in [_folders(root).get(f"{kind}/{split}")]
    }
    ids = {
        split: sorted({*files["images", split], *files["fixations", split]}) for split in _IMAGES
    }

    def paths(kind: str) -> dict[str, Path]:
        return {
            id: files[kind, split].get(id) or root / kind / split / f"{id}.{_KINDS[kind]}"
            for split in ids
            for id in ids[split]
        }

    images, gaze = paths("images"), paths("fixations")
    maps = paths("maps") if any(files["maps", split] for split in ids) else None
    empty = [f"it has no {split} images" for split in ids if not ids[split]]
    require_files(name, root, images.values(), gaze.values(), (maps or {}).values(), also=empty)
    fixations = dict(zip(gaze, _read_all(list(gaze.values())), strict=True))
    counts = [sum(len(fixations[id]) for id in ids[split]) for split in ids]
    for edition, published in EDITIONS.items():
        if edition != name and counts == [published[split][0] for split in ids]:
            raise BenchError(
                f"{root} holds the fixations of {edition}, the other edition; fetch it as that."
            )
    figures: dict[str, tuple[float, float]] = {}
    for split, published_figures in EDITIONS[name].items():
        figures[f"{split} images"] = len(ids[split]), _IMAGES[split]
        figures |= fixation_figures(split, (fixations[id] for id in ids[split]), *published_figures)
    year = 2017 if name == "salicon" else 2015
    dataset = Dataset(
        name,
        read_stimuli(name, images),
        fixations,
        maps,
        sigma=19.0 if year == 2015 else None,
        splits={split: frozenset(ids[split]) for split in ids},
        notes=count_notes(name, figures),
        fixation_set=f"the {year} edition's, which come from mouse tracks and not from gaze",
    )
    if dataset.sigma is None and maps:
        dataset.sigma = fitted_sigma(dataset)
    return dataset


def _folders(root: Path) -> dict[str, Path]:
    """Find each part by its files' suffix, since every archive has folders train and val."""
    return {
        f"{kind}/{split}": folder
        for split in _IMAGES
        for depth in (2, 1, 0)
        for folder in root.glob("/".join([*depth * ["[!._]*"], split]))
        if ".incomplete-" not in str(folder.relative_to(root))
        for kind, suffix in _KINDS.items()
        if any(folder.glob(f"COCO_*.{suffix}"))
    }


def _read_all(paths: Sequence[Path]) -> list[Fixations]:
    """Reading 15,000 files takes minutes, so the points are cached as one array."""

    def read(number: int) -> Array:
        with naming(paths[number]):
            points = read_gaze(paths[number].read_bytes())
        columns: list[Any] = [np.full(len(points), number), points.x, points.y, points.subject]
        return np.column_stack(columns).astype(np.float32)

    def read_everything() -> Array:
        executor = Executor(settings.available_cores())
        return np.concatenate(list(executor.map(read, range(len(paths)), "Reading fixations")))

    unchanged = stamps(paths)
    rows = Cache.default().remember(unchanged and ("salicon", unchanged), read_everything)
    point_sets, workers = [], 0
    for own in np.split(rows, rows[:, 0].searchsorted(np.arange(1, len(paths), dtype=np.float32))):
        # The crowd workers have no ids across images, so each image gets new observer ids.
        subjects = own[:, 3].astype(np.int32) + workers
        workers = int(subjects.max(initial=workers))
        point_sets.append(
            Fixations(own[:, 1], own[:, 2], subjects, index=indices_in_runs(subjects))
        )
    return point_sets


SALICON = DatasetSource(
    "salicon",
    "15,000 photographs with mouse tracks, 2017 edition; splits train and val; needs fetch --from",
    partial(read_salicon, "salicon"),
    parts=("images", "fixations", "maps"),
    locate=_folders,
)
SALICON_2015 = replace(
    SALICON,
    name="salicon-2015",
    description="The same images with the fixations of the 2015 edition; needs fetch --from",
    read=partial(read_salicon, "salicon-2015"),
)
