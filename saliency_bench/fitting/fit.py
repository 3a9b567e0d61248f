"""Running a model's fit, and storing what it learned."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from saliency_bench.core import __version__
from saliency_bench.core.errors import BenchError
from saliency_bench.core.outputs import check_writable, spare_inputs
from saliency_bench.core.progress import notice
from saliency_bench.execution.checkpoint import until_finished
from saliency_bench.execution.runtime import Runtime
from saliency_bench.fitting.training_set import TrainingSet, gather
from saliency_bench.models.trainable import RECORD_NAME, FittedFolder, TrainableModel, packed
from saliency_bench.registry.spec import ModelSpec


def check_fit_folder(folder: Path, spec: ModelSpec) -> None:
    start = _trainable(spec).starting_point()
    check_writable(folder)
    if (folder / RECORD_NAME).exists():
        FittedFolder.read(folder)  # Somebody else's model.json is not ours to replace.
    spare_inputs([folder], [start.fitted().folder] if start else [])


def write_fit(folder: Path, spec: ModelSpec, sets: Sequence[TrainingSet], runtime: Runtime) -> None:
    with _keeping_progress(runtime, _key(spec, sets, runtime)) as fitting:
        record, weights = _learn(spec, sets, fitting)
        if spec.file:
            record["model_from_here"] = spec.reference_from(folder)
        FittedFolder.write(folder, record, weights)


def fitted_on(spec: ModelSpec, images: TrainingSet, runtime: Runtime) -> ModelSpec:
    """The model fitted on some images, for this run. The cache keeps it, so a job can resume."""
    cache, key = runtime.cache, _key(spec, [images], runtime)
    record, weights = cache.get(key and (key, "record")), cache.get(key and (key, "weights"))
    if record is None or weights is None:
        with _keeping_progress(runtime, key) as fitting:
            record, weights = _learn(spec, [images], fitting)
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
        runtime.facts(model.uses_torch, model.traits.uses_precision),
        [one.key() for one in sets],
    )


@contextmanager
def _keeping_progress(runtime: Runtime, key: str | None) -> Iterator[Runtime]:
    """The runtime for one fit. Store the weights in the block, whose end deletes the progress."""
    with until_finished(key) if key and runtime.cache.root else nullcontext() as folder:
        yield replace(runtime, fit_folder=folder or runtime.scratch_folder(), fit_steps=set())


def _learn(
    spec: ModelSpec, sets: Sequence[TrainingSet], runtime: Runtime
) -> tuple[dict[str, Any], bytes]:
    """The record and the weight file."""
    model, runtime = _trainable(spec), spec.model.settled(runtime)
    examples, training = gather(sets, runtime, all_fixations=model.fits_all_fixations)
    if start := model.starting_point():
        training = training.after(start.fitted().training)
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
