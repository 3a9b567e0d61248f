"""The guard against scoring a model on its training images."""

import difflib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from saliency_bench.core import settings
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.datasets.base import Dataset
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.fingerprint import ImageIdentity
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.models.training_record import TrainingRecord, shipped_images
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.registry import plugins
from saliency_bench.registry.datasets import DataRequest, dataset_source, open_dataset


def identify(stimuli: Sequence[Stimulus], runtime: Runtime) -> list[ImageIdentity]:
    def identity(stimulus: Stimulus) -> ImageIdentity:
        key = ("identity", stimulus.content_hash)
        return ImageIdentity(
            *runtime.cache.remember(key, lambda: ImageIdentity.of(Picture(stimulus)))
        )

    return list(runtime.map(identity, stimuli, "Fingerprinting images"))


def guard_overlap(
    predictor: ModelPredictor,
    dataset: Dataset,
    stimuli: Sequence[Stimulus],
    *,
    allow: bool,
) -> Description:
    """Say whether the model was trained on these images, and refuse if so, unless `allow`."""
    spec, model, runtime = predictor.spec, predictor.model, predictor.runtime
    with spec.running():
        fitted = model.training()
    own = [model.trained_on] if isinstance(model.trained_on, str) else model.trained_on
    declared = {name: _declared(name, predictor, dataset) for name in (*own, *spec.trained_on)}
    trainings = [training for training in (fitted, *declared.values()) if training]
    unchecked = [Path(name).name for name, training in declared.items() if not training]
    absent = f"trained on {', '.join(unchecked)}, whose images are not here to be checked against"
    notes, marks = [absent] if unchecked else [], []
    trained_on = ", ".join([t.dataset for t in trainings] + unchecked) or None
    if not trainings:
        return Description({"trained_on": trained_on, "overlap": 0}, notes)
    images = list(zip(stimuli, identify(stimuli, runtime), strict=True))

    def seen_in(sets: Sequence[TrainingRecord]) -> list[str]:
        return [s.id for s, image in images if any(t.copies_of(image) for t in sets)]

    left_out = [fitted] if fitted and model.traits.leaving_out else []
    seen, kept = seen_in(trainings[len(left_out) :]), set(model.never_left_out())
    if fitted and kept:
        seen += [
            s.id
            for s, image in images
            if kept.intersection(fitted.copies_of(image)) and s.id not in seen
        ]
    origin = ", ".join(map(_origin, trainings))
    if fitted and spec.meant_for and {spec.meant_for} != set(fitted.dataset_names):
        marks.append(f"fitted on {fitted.dataset}")
        notes.append(f"these parameters are meant for a fit on {spec.meant_for}; see bench fit")
    if seen and not allow:
        raise BenchError(
            f"{predictor.label} was trained on {len(seen)} of these {len(stimuli)} images or on "
            f"copies of them ({abridged(seen, 3)}; from {origin}), so its scores would be "
            "inflated. Score held-out images with --split, cross-validate with --folds K, or "
            "pass --allow-overlap, which marks the row."
        )
    limit = fitted.limited_to if fitted else None
    if seen:
        marks.append("overlap")
        note = f"trained on {len(seen)} of these {len(stimuli)} images, so its scores are inflated"
    elif skipped := seen_in(left_out):
        note = (
            f"{model.traits.leaving_out}: fitted on {origin}, including {len(skipped)} of these "
            f"{len(stimuli)} images; each is predicted without anything learned from it"
        )
    elif limit:
        note = f"fitted on {origin}; no {limit} copy of these images was found"
    else:
        note = f"fitted on {origin}; the overlap check found none of these images"
    if limit:
        note += f" (an earlier release's fit recognises only {limit} copies; fit it again)"
    return Description({"trained_on": trained_on, "overlap": len(seen)}, [*notes, note], marks)


def _origin(training: TrainingRecord) -> str:
    facts = ", ".join(filter(None, ["simulated" if training.simulated else "", training.choice]))
    return f"{training.dataset} ({facts})" if facts else training.dataset


def _declared(
    declaration: str, predictor: ModelPredictor, scored: Dataset
) -> TrainingRecord | None:
    """The images of `dataset[:split]`, if they are at hand. Nothing is downloaded for this."""
    request = DataRequest(declaration, data_dir=predictor.runtime.data_dir)
    name, split, data_dir = str(request.source), request.split, request.data_dir
    registered = plugins.entry_points("datasets")
    files = filter(None, (predictor.spec.parameter_file, predictor.spec.file))
    folders = [*(file.parent / name for file in files), Path(name).expanduser()]
    folder = next((path for path in folders if path.is_dir()), None)
    if scored.name.lower() in (name.lower(), f"{name.lower()}-2015"):  # SALICON's two editions.
        dataset = scored
    elif name.lower() in registered:
        if not dataset_source(name.lower()).is_present(settings.data_dir(data_dir)):
            return shipped_images(declaration.lower())
        dataset = open_dataset(replace(request, source=name.lower()), "images")
    elif folder:
        dataset = open_dataset(DataRequest(folder), "images")
    elif nearest := difflib.get_close_matches(name.lower(), [*registered, scored.name], 1, 0.75):
        raise BenchError(f"{predictor.label} is trained_on '{name}'. Did you mean '{nearest[0]}'?")
    else:
        return None
    images = identify(dataset.select(split), predictor.runtime)
    label = f"{dataset.name}:{split}" if split else dataset.name
    return TrainingRecord.on(label, images, simulated=dataset.simulated)
