"""COCO-Freeview (Chen, Yang, Chakraborty, Mondal, Ahn, Samaras, Hoai and Zelinsky 2022)."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from saliency_bench.core.downloads import Download
from saliency_bench.core.fixations import Fixations
from saliency_bench.datasets.base import Dataset, read_stimuli
from saliency_bench.datasets.copies import count_notes, find_part, fixation_figures, require_files
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.imaging.read import naming

_URL = "http://vision.cs.stonybrook.edu/~cvlab_download"
_FOLDERS, _SCANPATHS = ("images", "coco_search18_images_TA"), "COCOFreeView_fixations_trainval.json"
_SPLITS = {"train": "train", "valid": "val"}
_SIGMA = 30.0


def read_public_part(root: Path) -> Dataset:
    images, records = _read("coco-freeview", root)
    trials: dict[str, list[Fixations]] = {}
    splits: dict[str, set[str]] = {split: set() for split in _SPLITS.values()}
    with naming(find_part(root, _SCANPATHS)):
        for record in records:
            id, count = Path(record["name"]).stem, len(record["X"])
            splits[_SPLITS[record["split"]]].add(id)
            earlier = sum(
                record["subject"] in one.columns()["subject"] for one in trials.get(id, ())
            )
            # The first fixation, which the leaderboard drops, is the starting point: index 0.
            trial = Fixations(
                record["X"],
                record["Y"],
                np.full(count, record["subject"]),
                index=np.arange(count),
                duration=np.r_[record["T"], np.full(count, np.nan)][:count],
                trial=np.full(count, earlier + 1),
            )
            trials.setdefault(id, []).append(trial)
    recorded = {id: Fixations.joined(trials[id]) for id in sorted(trials)}
    train, val = ([recorded[id] for id in sorted(splits[split])] for split in ("train", "val"))
    figures: dict[str, tuple[float, float]] = {
        "train images": (len(train), 3714),
        "val images": (len(val), 603),
    }
    figures |= fixation_figures("train", train, 572_184, 854.63990115, 520.03182228)
    figures |= fixation_figures("val", val, 92_821)
    return Dataset(
        "coco-freeview",
        read_stimuli("coco-freeview", {id: images[id] for id in recorded}),
        {id: points[np.asarray(points.index) > 0] for id, points in recorded.items()},
        sigma=_SIGMA,
        splits={split: frozenset(ids) for split, ids in splits.items()},
        notes=count_notes("coco-freeview", figures),
        fixation_set="all but each trial's first, as on the leaderboard",
        starting_points={id: p[np.asarray(p.index) == 0] for id, p in recorded.items()},
    )


def read_test_set(root: Path) -> Dataset:
    """The test set is the images that have no published scanpath."""
    name = "coco-freeview-test"
    images, records = _read(name, root)
    ids = sorted(images.keys() - {Path(record["name"]).stem for record in records})
    require_files(name, root, also=[] if ids else ["it has no test images"])
    notes = count_notes(name, {"images": (len(ids), 1000)})
    return Dataset(
        name, read_stimuli(name, {id: images[id] for id in ids}), sigma=_SIGMA, notes=notes
    )


def _read(name: str, root: Path) -> tuple[dict[str, Path], list[dict[str, Any]]]:
    """Read the images' paths and the scanpaths. An image may lie in several tasks' folders."""
    folders, table = [find_part(root, folder) for folder in _FOLDERS], find_part(root, _SCANPATHS)
    absent = [f"{folder.name}/ is missing" for folder in folders if not folder.is_dir()]
    require_files(name, root, [table], also=absent)
    images = {p.stem: p for folder in folders for p in sorted(folder.glob("[!.]*/[!.]*.jpg"))}
    with naming(table):
        records: list[dict[str, Any]] = json.loads(table.read_bytes())
        lacking = sorted({Path(record["name"]).stem for record in records} - images.keys())
    require_files(name, root, [folders[0] / f"{id}.jpg" for id in lacking])
    return images, records


COCO_FREEVIEW = DatasetSource(
    "coco-freeview",
    "4317 photographs, 10 observers; splits train and val",
    read_public_part,
    parts=(*_FOLDERS, _SCANPATHS),
    archives=tuple(
        Download(f"{_URL}/{name}", name, f"md5:{md5}")
        for name, md5 in (
            ("COCOSearch18-images-TP.zip", "4a815bb591cb463ab77e5ba0c68fedfb"),
            ("COCOSearch18-images-TA.zip", "85af7d74fa57c202320fa5e7d0dcc187"),
            (_SCANPATHS, "c7f2fbc92afbe55d4dedc445ac2063d3"),
        )
    ),
    folder="coco-freeview",
)
COCO_FREEVIEW_TEST = replace(
    COCO_FREEVIEW,
    name="coco-freeview-test",
    description="1000 photographs; fixations withheld, for bench export",
    read=read_test_set,
    withheld=True,
)
