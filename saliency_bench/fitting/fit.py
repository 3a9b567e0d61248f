"""Fitting a model to one dataset, or to several."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from saliency_bench.core import __version__
from saliency_bench.core.errors import BenchError
from saliency_bench.core.outputs import check_writable, spare_inputs
from saliency_bench.core.progress import notice
from saliency_bench.datasets.choice import FixationChoice, Span
from saliency_bench.execution.checkpoint import until_finished
from saliency_bench.execution.runtime import Runtime
from saliency_bench.fitting.training_set import TrainingSet, gather
from saliency_bench.metrics.protocol import MIT
from saliency_bench.models.trainable import RECORD_NAME, FittedFolder, TrainableModel, packed
from saliency_bench.registry.datasets import DatasetLike, with_split
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.scoring.ground_truth import load_truth


def fit(
    model: object,
    dataset: DatasetLike | Sequence[DatasetLike],
    out: str | os.PathLike[str],
    *,
    split: str | None = None,
    limit: int | None = None,
    sigma: float | None = None,
    fixations: Span = None,
    time: Span = None,
    group: str | None = None,
    weight: str | None = None,
    parameters: dict[str, Any] | None = None,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    reuse: bool = False,
    data_dir: str | Path | None = None,
) -> Path:
    """Fit a trainable model and write it to `out`, which then serves wherever a model does.

    Several datasets, each of which may be `dataset:split`, are learned from together.
    """
    spec, folder = resolve_model(model, parameters), Path(out).expanduser()
    check_fit_folder(folder, spec)
    if not spec.reference:
        raise BenchError("A fitted folder must name its code: pass the model as file.py:Name.")
    sources = dataset if isinstance(dataset, list | tuple) else [dataset]
    if not sources:
        raise BenchError("Name at least one dataset.")
    choice, uses_torch = FixationChoice.parse(fixations, time, group, weight), spec.model.uses_torch
    with Runtime.detect(device, precision, jobs, reuse=reuse, uses_torch=uses_torch) as runtime:
        sets = []
        for source, part in (with_split(cast(DatasetLike, one), split) for one in sources):
            truth = load_truth(source, data_dir, MIT, sigma, choice, runtime.cache)
            sets.append(TrainingSet(truth, truth.dataset.select(part, limit), part))
        write_fit(folder, spec, sets, runtime)
    return folder


def check_fit_folder(folder: Path, spec: ModelSpec) -> None:
    start = _trainable(spec).starting_point()
    check_writable(folder)
    if (folder / RECORD_NAME).exists():
        FittedFolder.read(folder)  # Somebody else's model.json is not ours to replace.
    spare_inputs([folder], [start.fitted().folder] if start else [])


def write_fit(folder: Path, spec: ModelSpec, sets: Sequence[TrainingSet], runtime: Runtime) -> None:
    record, weights = _learn(spec, sets, runtime, _key(spec, sets, runtime))
    if spec.file:
        record["model_from_here"] = spec.reference_from(folder)
    FittedFolder.write(folder, record, weights)


def fitted_on(spec: ModelSpec, images: TrainingSet, runtime: Runtime) -> ModelSpec:
    """The model fitted on some images, for this run. The cache keeps it, so a job can resume."""
    cache, key = runtime.cache, _key(spec, [images], runtime)
    record, weights = cache.get(key and (key, "record")), cache.get(key and (key, "weights"))
    if record is None or weights is None:
        record, weights = _learn(spec, [images], runtime, key)
        cache.put(key and (key, "weights"), weights)
        cache.put(key and (key, "record"), record)
    FittedFolder.write(folder := runtime.scratch_folder(), record, weights)
    return spec.changed(weights=folder)


def _key(spec: ModelSpec, sets: Sequence[TrainingSet], runtime: Runtime) -> str | None:
    model = _trainable(spec)
    start, runtime = model.starting_point(), model.settled(runtime)
    return spec.cache_key(
        runtime,
        ("fit", model.fit_settings(), start and start.weight_hashes(), model.backbone_hashes()),
        runtime.facts(model.uses_torch, model.uses_backbone),
        [one.key() for one in sets],
    )


def _learn(
    spec: ModelSpec, sets: Sequence[TrainingSet], runtime: Runtime, key: str | None
) -> tuple[dict[str, Any], bytes]:
    """The record and the weight file."""
    model, runtime = _trainable(spec), spec.model.settled(runtime)
    examples, training = gather(sets, runtime, all_fixations=model.fits_all_fixations)
    if start := model.starting_point():
        training = training.after(start.fitted().training)
    try:
        with (
            until_finished(key) if key and runtime.cache.root else nullcontext() as folder,
            spec.running(f"Fitting {spec.label} failed: "),
        ):
            kept = folder or runtime.scratch_folder()
            fitting = replace(runtime, fit_folder=kept, fit_steps=set())
            weights = packed(model.fit(examples, fitting))
    except KeyboardInterrupt:
        notice(f"Interrupted: Fitting {spec.label}")
        raise
    record = {
        "model": spec.reference,
        "model_name": model.name or type(model).__name__,
        "model_version": model.version,
        "saliency_bench": __version__,
        "precision": runtime.precision,
        "parameters": model.model_dump(mode="json", exclude={"weights"}),
        "training": training.model_dump(mode="json"),
    }
    return record, weights


def _trainable(spec: ModelSpec) -> TrainableModel:
    if not isinstance(spec.model, TrainableModel):
        raise BenchError(f"{spec.label} learns nothing from data, so it cannot be fitted.")
    return spec.model
