"""`predict`: maps and overlays as files, for any images or for a dataset."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from saliency_bench.core.arrays import Array
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.datasets.choice import FixationChoice, Span
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.write import MapFormat, OverlayStyle
from saliency_bench.maps.prediction import Kind, Reading
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.predictors.base import Predictor
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.saved_maps import FilePredictor
from saliency_bench.predictors.writing import gather_images, write_maps
from saliency_bench.registry.datasets import DatasetLike, load_dataset
from saliency_bench.registry.lineup import Maps, resolve_lineup
from saliency_bench.registry.models import resolve_model
from saliency_bench.scoring.ground_truth import load_truth
from saliency_bench.scoring.rows.humans import HumanPredictor

_PathLike = str | os.PathLike[str]


def predict(
    model: object,
    images: _PathLike | Sequence[_PathLike] = (),
    *,
    out: _PathLike,
    dataset: DatasetLike | None = None,
    split: str | None = None,
    limit: int | None = None,
    format: MapFormat = "png",
    overlay: bool = False,
    opacity: float | None = None,
    colormap: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    kind: Kind | None = None,
    stretch: bool = False,
    unpad: bool = False,
    protocol: str = "mit",
    sigma: float | None = None,
    fixations: Span = None,
    time: Span = None,
    group: str | None = None,
    weight: str | None = None,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
    reuse: bool = False,
    data_dir: str | Path | None = None,
) -> int:
    """Write a map for each image into `out`, and return their number.

    With a dataset, the model may also be `human-all` or a folder of maps.
    """
    folder, rules = Path(out).expanduser(), get_protocol(protocol)
    paths = [
        Path(p).expanduser()
        for p in ([images] if isinstance(images, str | os.PathLike) else images)
    ]
    if bool(paths) == (dataset is not None):
        raise BenchError("Name either images or a --dataset.")
    (label, entry), *others = resolve_lineup(model, parameters or {}, kind).items()
    choice = FixationChoice.parse(fixations, time, group, weight)
    if others or (isinstance(entry, str) and entry != "human-all"):
        raise BenchError("predict takes one model, one folder of maps, or human-all.")
    if entry != "human-all" and (str(choice) or sigma is not None):
        raise BenchError("--sigma and the choice of fixations change only the maps of human-all.")
    if dataset is None and (isinstance(entry, Maps | str) or split or limit):
        raise BenchError("human-all, a folder of maps, --split and --limit each need a --dataset.")
    styled = overlay or opacity is not None or colormap is not None
    style = OverlayStyle.of(opacity, colormap) if styled else None
    reading = Reading(kind, rules.resize, stretch, unpad)
    uses_torch = not isinstance(entry, Maps | str) and entry.model.uses_torch
    with Runtime.detect(
        device, precision, jobs, cache=cache, reuse=reuse, uses_torch=uses_torch
    ) as runtime:
        predictor: Predictor
        inputs: list[Path] = []
        if dataset is None:
            stimuli, predictor = (
                gather_images(paths, folder),
                ModelPredictor(resolve_model(entry), runtime, reading),
            )
        elif isinstance(entry, str):
            truth = load_truth(dataset, data_dir, rules, sigma, choice, runtime.cache)
            stimuli = [s for s in truth.dataset.select(split, limit) if truth.has_truth(s)]
            predictor, inputs = (
                HumanPredictor(label, entry, truth),
                [*(truth.dataset.densities or {}).values()],
            )
        else:
            loaded = load_dataset(dataset, data_dir, check_frame=False)
            stimuli = loaded.select(split, limit)
            if isinstance(entry, Maps):
                if entry.path.resolve() == folder.resolve():
                    raise BenchError(f"{folder} is the command's own input; choose another --out.")
                predictor = FilePredictor(label, entry.path, loaded, stimuli, reading, runtime)
            else:
                predictor = ModelPredictor(entry, runtime, reading)
        write_maps(predictor, stimuli, folder, format, style, runtime.jobs, inputs)
    return len(stimuli)


def human_density(
    dataset: DatasetLike,
    image: str,
    *,
    protocol: str = "mit",
    sigma: float | None = None,
    fixations: Span = None,
    time: Span = None,
    group: str | None = None,
    weight: str | None = None,
    data_dir: str | Path | None = None,
) -> Array:
    """The density that an image's CC, SIM, KL and EMD are scored against, scaled to sum 1.

    >>> human_density("demo", "colour/01").shape
    (300, 400)
    """
    choice = FixationChoice.parse(fixations, time, group, weight)
    truth = load_truth(dataset, data_dir, get_protocol(protocol), sigma, choice, Cache())
    stimuli = {stimulus.id: stimulus for stimulus in truth.dataset.stimuli}
    if image not in stimuli:
        raise BenchError(
            f"{truth.dataset.name} has no image '{image}', but {abridged(stimuli, 3)}."
        )
    if not truth.has_truth(stimuli[image]):
        raise BenchError(f"Image {image} has no fixations.")
    density = truth.density(stimuli[image])
    normalised: Array = density / density.sum(dtype=float)
    return normalised
