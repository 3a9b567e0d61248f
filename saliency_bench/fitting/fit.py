"""Fitting a model to a dataset."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from saliency_bench.core import __version__
from saliency_bench.core.errors import BenchError
from saliency_bench.core.outputs import check_writable, spare_inputs
from saliency_bench.core.progress import notice
from saliency_bench.datasets.choice import FixationChoice, Span
from saliency_bench.fitting.overlap import identify
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.protocol import MIT
from saliency_bench.models.runtime import Runtime
from saliency_bench.models.trainable import RECORD_NAME, Example, Fitted, TrainableModel, packed
from saliency_bench.models.training import Training
from saliency_bench.registry.datasets import DatasetLike
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.scoring.truth import DatasetTruth, load_truth


def fit(
    model: object,
    dataset: DatasetLike,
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
    data_dir: str | Path | None = None,
) -> Path:
    """Fit a trainable model and write it to `out`, which then serves wherever a model does."""
    spec, folder = resolve_model(model, parameters), Path(out).expanduser()
    check_fit_folder(folder, spec)
    if not spec.reference:
        raise BenchError("A fitted folder must name its code: pass the model as file.py:Name.")
    with Runtime.detect(device, precision, jobs, uses_torch=spec.model.uses_torch) as runtime:
        choice = FixationChoice.parse(fixations, time, group, weight)
        truth = load_truth(dataset, data_dir, MIT, sigma, choice, runtime.cache)
        write_fit(folder, spec, truth, truth.dataset.select(split, limit), runtime, split)
    return folder


def check_fit_folder(folder: Path, spec: ModelSpec) -> None:
    start = _trainable(spec).starting_point()
    check_writable(folder)
    if (folder / RECORD_NAME).exists():
        Fitted.read(folder)  # Somebody else's model.json is not ours to replace.
    spare_inputs([folder], [start.fitted().folder] if start else [])


def write_fit(
    folder: Path,
    spec: ModelSpec,
    truth: DatasetTruth,
    stimuli: Sequence[Stimulus],
    runtime: Runtime,
    part: str | None,
) -> None:
    record, weights = _learn(spec, truth, stimuli, runtime, part)
    if spec.file:
        record["model_from_here"] = spec.reference_from(folder)
    Fitted.write(folder, record, weights)


def fitted_on(
    spec: ModelSpec,
    truth: DatasetTruth,
    stimuli: Sequence[Stimulus],
    runtime: Runtime,
    part: str | None,
) -> ModelSpec:
    """The model fitted on some images, for this run. The cache keeps it, so a job can resume."""
    model, cache = _trainable(spec), runtime.cache
    start, runtime = model.starting_point(), model.settled(runtime)
    key = spec.cache_key(
        runtime,
        ("fit", model.fit_settings(), start and start.weight_hashes(), model.backbone_hashes()),
        runtime.facts(model.uses_torch, model.uses_backbone),
        (
            truth.dataset.name,
            truth.dataset.simulated,
            truth.dataset.choice,
            truth.content_hash,
            truth.sigma,
            part,
        ),
        [stimulus.id for stimulus in stimuli],
    )
    record, weights = cache.get(key and (key, "record")), cache.get(key and (key, "weights"))
    if record is None or weights is None:
        record, weights = _learn(spec, truth, stimuli, runtime, part)
        cache.put(key and (key, "weights"), weights)
        cache.put(key and (key, "record"), record)
    Fitted.write(folder := runtime.scratch_folder(), record, weights)
    return spec.changed(weights=folder)


def _learn(
    spec: ModelSpec,
    truth: DatasetTruth,
    stimuli: Sequence[Stimulus],
    runtime: Runtime,
    part: str | None,
) -> tuple[dict[str, Any], bytes]:
    """The record and the weight file."""
    model, dataset, runtime = _trainable(spec), truth.dataset, spec.model.settled(runtime)
    # A fit does not depend on the protocol that it is later scored under.
    truth = (
        truth if truth.protocol == MIT else DatasetTruth(dataset, MIT, truth.sigma, runtime.cache)
    )
    if truth.computes_density:
        truth.require_sigma("Fitting")
    stimuli = [
        s
        for s in stimuli
        if truth.has_truth(s) and (truth.fixated or dataset.read_density(s).any())
    ]
    if not stimuli:
        raise BenchError(f"{dataset.name} has no fixations to fit to.")
    training = Training.on(
        f"{dataset.name}:{part}" if part else dataset.name,
        identify(stimuli, runtime),
        dataset_hash=truth.content_hash,
        choice=dataset.choice,
        sigma=truth.sigma,
        simulated=dataset.simulated,
        shapes=sorted({stimulus.shape for stimulus in stimuli}),
    )
    if start := model.starting_point():
        training = training.after(start.fitted().training)
    examples = [
        Example(s, (dataset.fixations or {}).get(s.id), partial(truth.density, s)) for s in stimuli
    ]
    try:
        with spec.running(f"Fitting {spec.label} failed: "):
            weights = packed(model.fit(examples, runtime))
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
