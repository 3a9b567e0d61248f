"""Fitting a model to a dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from saliency_bench.core import __version__, settings
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest
from saliency_bench.evaluation.folds import assign_folds
from saliency_bench.evaluation.ground import DatasetTruth
from saliency_bench.evaluation.model_source import pixel_hashes
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.protocol import MIT
from saliency_bench.models.runtime import Runtime
from saliency_bench.models.trainable import RECORD_NAME, Example, Fitted, TrainableModel
from saliency_bench.registry.datasets import DatasetLike, load_with_ground_truth
from saliency_bench.registry.models import ModelSpec, resolve_model
from saliency_bench.registry.plugins import describe


def fit(
    model: object,
    dataset: DatasetLike,
    out: str | os.PathLike[str],
    *,
    split: str | None = None,
    limit: int | None = None,
    sigma: float | None = None,
    parameters: dict[str, Any] | None = None,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    data_dir: str | Path | None = None,
) -> Path:
    """Fit a trainable model and write it to `out`, which then serves wherever a model does."""
    spec = resolve_model(model, parameters)
    _trainable(spec)
    if not spec.reference:
        raise BenchError("A fitted folder must name its code: pass the model as file.py:Name.")
    folder = Path(out).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / RECORD_NAME).exists():
        Fitted.read(folder)  # Somebody else's model.json is not ours to replace.
    runtime = Runtime.detect(device, precision, jobs, uses_torch=spec.model.uses_torch)
    loaded = load_with_ground_truth(dataset, data_dir)
    ground = DatasetTruth(loaded, MIT, sigma, runtime.cache)
    write_fit(folder, spec, ground, loaded.select(split, limit), runtime, split)
    runtime.cache.finish()
    return folder


def write_fit(
    folder: Path,
    spec: ModelSpec,
    ground: DatasetTruth,
    stimuli: Sequence[Stimulus],
    runtime: Runtime,
    part: str | None,
) -> None:
    model, dataset = _trainable(spec), ground.dataset
    # A fit does not depend on the protocol that it is later scored under.
    ground = DatasetTruth(dataset, MIT, ground.sigma, runtime.cache)
    if ground.computes_density:
        ground.require_sigma("Fitting")
    stimuli = [
        s
        for s in stimuli
        if ground.has_truth(s) and (ground.fixated or dataset.read_density(s).any())
    ]
    if not stimuli:
        raise BenchError(f"{dataset.name} has no fixations to fit to.")
    examples = [
        Example(s, (dataset.fixations or {}).get(s.id), partial(ground.density, s)) for s in stimuli
    ]
    training: dict[str, Any] = {
        "dataset": dataset.name + (f":{part}" if part else ""),
        "dataset_hash": dataset.content_hash,
        "sigma": ground.sigma,
        "simulated": dataset.simulated,
        "shapes": sorted({stimulus.shape for stimulus in stimuli}),
        "file_hashes": [stimulus.content_hash for stimulus in stimuli],
        "pixel_hashes": pixel_hashes(stimuli, runtime),
    }
    if start := model.starting_point():
        before = start.training()
        training["dataset"] += f" after {before.dataset}"
        training["simulated"] |= before.simulated
        for key in ("shapes", "file_hashes", "pixel_hashes"):
            training[key] = sorted({*training[key], *getattr(before, key)})
    try:
        own_files = [*(s.path for s in stimuli), *(dataset.densities or {}).values()]
        with spec.watched(ignore={str(path.absolute()) for path in own_files}):
            arrays = model.fit(examples, runtime)
    except (BenchError, OSError):
        raise
    except Exception as error:
        raise BenchError(f"Fitting {spec.label} failed: {describe(error)}") from error
    record = {
        "model": spec.reference,
        **({"model_from_here": spec.reference_from(folder)} if spec.file else {}),
        "model_name": model.name or type(model).__name__,
        "model_version": model.version,
        "saliency_bench": __version__,
        "precision": runtime.precision,
        "parameters": model.model_dump(mode="json", exclude={"weights"}),
        "training": training,
    }
    Fitted.write(folder, record, arrays)


def fitted_on(
    spec: ModelSpec,
    ground: DatasetTruth,
    stimuli: Sequence[Stimulus],
    runtime: Runtime,
    part: str | None,
) -> ModelSpec:
    """The model fitted on some images; kept in the cache folder, so that a job can resume."""
    model = _trainable(spec)
    start = model.starting_point()
    key = digest(
        __version__,
        spec.identity() or (type(model).__qualname__, model.name, model.version),
        (model.fit_settings(), start and start.weight_hashes(), runtime.device, runtime.precision),
        (ground.dataset.name, ground.dataset.content_hash, ground.sigma, [s.id for s in stimuli]),
    )
    folder = settings.cache_dir() / "fits" / key[:32]
    try:
        Fitted.read(folder).checksum()
        reusable = spec.code_hash is not None and runtime.cache.root is not None
    except BenchError:
        (folder / RECORD_NAME).unlink(missing_ok=True)
        reusable = False
    if not reusable or (spec.reads and not runtime.cache.get(("fit", key))):
        write_fit(folder, spec, ground, stimuli, runtime, part)
        # A plug-in's fit holds only while the files that it read stay the same.
        runtime.cache.put(("fit", key), True, spec.reads.hashes() if spec.reads else None)
    return spec.changed(weights=folder)


def cross_fitted(
    spec: ModelSpec, ground: DatasetTruth, stimuli: Sequence[Stimulus], runtime: Runtime, count: int
) -> tuple[list[ModelSpec], dict[str, int]]:
    """One model for each fold, fitted on the other folds, and each image's fold."""
    folds = assign_folds(stimuli, count, pixel_hashes(stimuli, runtime))
    # Every image is seen by several fits, so its features are worth keeping.
    fitting = replace(runtime, searching=True)
    rest = ([s for s in stimuli if folds[s.id] != fold] for fold in range(count))
    return [fitted_on(spec, ground, images, fitting, "other folds") for images in rest], folds


def _trainable(spec: ModelSpec) -> TrainableModel:
    if not isinstance(spec.model, TrainableModel):
        raise BenchError(f"{spec.label} learns nothing from data, so it cannot be fitted.")
    return spec.model
