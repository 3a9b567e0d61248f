"""`evaluate`: from what the user names to predictors, and on to a result."""

import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError
from saliency_bench.datasets.choice import FixationChoice, Span
from saliency_bench.fitting.folds import FoldPredictor
from saliency_bench.fitting.overlap import guard_overlap
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.models.runtime import Runtime
from saliency_bench.models.trainable import TrainableModel
from saliency_bench.prediction.files import FilePredictor
from saliency_bench.prediction.model import ModelPredictor
from saliency_bench.prediction.predictor import Predictor
from saliency_bench.prediction.reading import Kind, Reading
from saliency_bench.registry.datasets import DatasetLike
from saliency_bench.registry.lineup import Maps, resolve_lineup
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.results import Result
from saliency_bench.results.storage import check_result_folder
from saliency_bench.scoring.breakdown import Breakdown
from saliency_bench.scoring.humans import HumanPredictor
from saliency_bench.scoring.metric_choice import possible_metrics, requested_metrics
from saliency_bench.scoring.run import Run
from saliency_bench.scoring.truth import load_truth


def evaluate(
    models: object,
    dataset: DatasetLike,
    metrics: Sequence[str | Metric] | None = None,
    *,
    protocol: str = "mit",
    split: str | None = None,
    limit: int | None = None,
    sigma: float | None = None,
    fixations: Span = None,
    time: Span = None,
    group: str | None = None,
    weight: str | None = None,
    by: str | Sequence[str] = (),
    per_fixation: bool = False,
    parameters: Mapping[str, Any] | None = None,
    folds: int | None = None,
    allow_overlap: bool = False,
    kind: Kind | None = None,
    stretch: bool = False,
    unpad: bool = False,
    convert: bool = False,
    match_histogram: bool = False,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    cluster: str | None = None,
    cache: bool = True,
    reuse: bool = False,
    data_dir: str | Path | None = None,
    out: str | os.PathLike[str] | None = None,
    gallery: bool | None = None,
) -> Result:
    """Score one model, a list of them, or a mapping from labels to models.

    A model is a name, a parameter file, a fitted folder, `file.py:Name`, a folder or archive of
    maps, a `Model`, a torch module, or any callable from an image to a map. The keywords are the
    options of `bench run`. `gallery` keeps thumbnails for a report, by default if `out` is given.
    """
    rules, limit = get_protocol(protocol), limit if limit is None else operator.index(limit)
    reading = Reading(kind, rules.resize, stretch, unpad)
    choice, by = (
        FixationChoice.parse(fixations, time, group, weight),
        [by] if isinstance(by, str) else by or (),
    )
    asked = requested_metrics(metrics or (), rules)
    lineup = resolve_lineup(models, parameters or {}, kind)
    specs = [entry for entry in lineup.values() if isinstance(entry, ModelSpec)]
    if folds is not None and not any(isinstance(spec.model, TrainableModel) for spec in specs):
        raise BenchError("--folds refits trainable models, and none of these is one.")
    gallery = out is not None if gallery is None else gallery
    if out is not None:
        details = [f"by-{level}" for level in by] + (["per-fixation"] if per_fixation else [])
        check_result_folder(Path(out).expanduser(), details, gallery=gallery)
    uses_torch = any(spec.model.uses_torch for spec in specs)
    runtime = Runtime.detect(
        device, precision, jobs, cache=cache, reuse=reuse, uses_torch=uses_torch
    )
    with runtime:
        humans = {entry for entry in lineup.values() if isinstance(entry, str)} - {"human-all"}
        observers = bool(humans) or per_fixation or "observer" in by
        truth = load_truth(
            dataset, data_dir, rules, sigma, choice, runtime.cache, needs_observers=observers
        )
        breakdown = (
            Breakdown(by, per_fixation, truth, runtime.cache) if by or per_fixation else None
        )
        run = Run(
            truth,
            runtime,
            split,
            limit,
            convert,
            match_histogram,
            cluster,
            gallery,
            reports_cache=cache,
            breakdown=breakdown,
        )
        possible_metrics(asked, truth, with_ig=False)  # Refuse before any fold is fitted.
        predictors = predictors_for(lineup, run, reading, folds, allow_overlap, data_dir)
        result = run.score(predictors, asked)
        if out is not None:
            result.save(out)
    return result


def predictors_for(
    lineup: Mapping[str, ModelSpec | Maps | str],
    run: Run,
    reading: Reading,
    folds: int | None = None,
    allow_overlap: bool = False,
    data_dir: str | Path | None = None,
) -> list[Predictor]:
    """Each checked against the run's images; one error lists all faults."""
    truth, dataset, runtime, stimuli = run.truth, run.truth.dataset, run.runtime, run.stimuli()

    def build(label: str, entry: ModelSpec | Maps | str) -> Predictor:
        if isinstance(entry, str):
            return HumanPredictor(label, entry, truth)
        if isinstance(entry, Maps):
            return FilePredictor(label, entry.path, dataset, stimuli, reading, runtime)
        if folds is None or not isinstance(entry.model, TrainableModel):
            single = ModelPredictor(entry, runtime, reading)
            guard_overlap(single, dataset, stimuli, allow=allow_overlap, data_dir=data_dir)
            return single
        # Folds cover the whole split, so that --limit changes no image's score.
        folded = FoldPredictor(
            entry, truth, replace(run, limit=None).stimuli(), folds, runtime, reading
        )
        for model in folded.models:
            # The weights that a fit starts from may have seen its held-out images.
            share = folded.share_of(model, stimuli)
            guard_overlap(model, dataset, share, allow=allow_overlap, data_dir=data_dir)
        folded.marks += dict.fromkeys(mark for model in folded.models for mark in model.marks)
        if overlap := sum(model.overlap for model in folded.models):
            folded.notes.append(f"trained on {overlap} of these images, so its scores are inflated")
        return folded

    predictors, faults = [], []
    for label, entry in lineup.items():
        try:
            predictors.append(build(label, entry))
        except BenchError as error:
            faults.append(str(error))
    if faults:
        raise BenchError("\n".join(faults))
    return predictors
