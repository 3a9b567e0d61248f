"""Sampled scanpaths as a table, and as pictures, for `bench predict --scanpaths`."""

import io
import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest
from saliency_bench.core.outputs import ListedOutput
from saliency_bench.imaging.numbered_paths import with_paths
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.predictors.base import executor_for
from saliency_bench.predictors.saved_scanpaths import TABLE_NAME
from saliency_bench.predictors.scanpaths import Sampling, check_gives_scanpaths, scanpaths_of
from saliency_bench.predictors.source import Source
from saliency_bench.results.text import csv_text

_SIDES = (640, 2000)
"""The least and the greatest longer side of an overlay, between which its numbers are legible."""


def scanpath_file_names(stimuli: Sequence[Stimulus], *, overlays: bool) -> list[str]:
    return [TABLE_NAME, *(_overlay_name(stimulus) for stimulus in stimuli if overlays)]


def write_scanpaths(
    source: Source,
    stimuli: Sequence[Stimulus],
    out: Path,
    sampling: Sampling,
    jobs: int,
    *,
    overlays: bool,
) -> None:
    check_gives_scanpaths(source)
    output = ListedOutput(out, "predict")
    maker = digest(source.predictor.identity(), asdict(sampling), [s.id for s in stimuli])

    def check_replacement(_: object = None) -> None:
        earlier_maker, earlier = output.listed()
        if earlier and earlier_maker != maker:
            raise BenchError(
                f"{out} holds predictions of another model, other images or other settings. "
                "Nothing was written or deleted. Choose another --out, or delete those files first."
            )

    check_replacement()
    output.check(scanpath_file_names(stimuli, overlays=overlays))
    source.predictor.prepare(stimuli)
    work, description = (
        partial(_predict, source, sampling, overlays),
        f"Predicting with {source.label}",
    )
    done = executor_for([source.predictor], jobs).map(
        work, stimuli, description, failure="Nothing was written"
    )
    lines: list[list[Any]] = [["image", "trial", "index", "x", "y", "duration"]]
    with output.writing(maker, check_replacement) as draft, closing(done):
        for stimulus, (paths, picture) in zip(stimuli, done, strict=True):
            lines += [
                [stimulus.id, trial, index, x, y, None if math.isnan(duration) else duration]
                for trial, path in enumerate(paths, 1)
                for index, (x, y, duration) in enumerate(path.tolist(), 1)
            ]
            if overlays:
                (target := draft / _overlay_name(stimulus)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                target.write_bytes(picture)
        (draft / TABLE_NAME).write_bytes(csv_text(lines).encode())


def _overlay_name(stimulus: Stimulus) -> str:
    return f"overlays/{stimulus.id}.jpg"


def _predict(
    source: Source, sampling: Sampling, overlays: bool, stimulus: Stimulus
) -> tuple[list[Array], bytes]:
    picture, content = Picture(stimulus), io.BytesIO()
    prediction = source.prediction(stimulus, picture)
    with source.naming(stimulus):
        paths = scanpaths_of(prediction, stimulus, sampling)
    if overlays:
        side = min(max(*stimulus.shape, _SIDES[0]), _SIDES[1])
        with_paths(picture.pixels, paths, stimulus.shape, side, side / 65).save(
            content, "JPEG", quality=90
        )
    return paths, content.getvalue()
