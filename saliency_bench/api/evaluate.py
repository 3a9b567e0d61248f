"""`evaluate`: from what the user names to predictors, and on to a result."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, overload

from saliency_bench.api.arguments import data_request, lineup_for, reading_for, runtime_for
from saliency_bench.api.options.commands import EvaluateOptions
from saliency_bench.api.options.declaration import with_options
from saliency_bench.core.errors import BenchError, abridged, refuse
from saliency_bench.core.outputs import check_writable
from saliency_bench.fitting.folds import FoldPredictor
from saliency_bench.fitting.overlap import guard_overlap
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.maps.prediction import Reading
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.models.trainable import TrainableModel
from saliency_bench.predictors.base import Predictor
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.saved_maps import FilePredictor
from saliency_bench.registry.datasets import DataRequest, DatasetLike
from saliency_bench.registry.lineup import Maps
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.results import Result
from saliency_bench.results.storage import check_result_folder
from saliency_bench.scoring.breakdowns.breakdown import Breakdown
from saliency_bench.scoring.cost import measure_cost
from saliency_bench.scoring.ground_truth import load_truth
from saliency_bench.scoring.metric_choice import possible_metrics, requested_metrics
from saliency_bench.scoring.plan import Plan
from saliency_bench.scoring.rows.humans import HumanPredictor

_Metrics = Sequence[str | Metric] | None


@overload
def evaluate(
    models: object, dataset: list[Any], metrics: _Metrics = None, **options: Unpack[EvaluateOptions]
) -> list[Result]: ...
@overload
def evaluate(
    models: object,
    dataset: DatasetLike,
    metrics: _Metrics = None,
    **options: Unpack[EvaluateOptions],
) -> Result: ...
@with_options
def evaluate(
    models: object,
    dataset: DatasetLike | list[Any],
    metrics: _Metrics = None,
    **options: Unpack[EvaluateOptions],
) -> Result | list[Result]:
    """Score models against the fixations of a dataset, as `bench run` does.

    Parameters
    ----------
    models : object
        One model, a list of them, or a mapping from labels to models. A model is a name, a
        parameter file, a fitted folder, `file.py:Name`, a folder or archive of maps, a `Model`, a
        torch module, or any function from an image to a map.
    dataset : str, path, Dataset, or a list of them
        A registered name, a folder of your own data, or either as `NAME:SPLIT`.
    metrics : sequence of str or Metric, optional
        Default: all that the protocol has and the ground truth allows.

    Returns
    -------
    Result or list of Result
        A list of datasets gives a list. Each result is then saved in its own folder below `out`.

    Raises
    ------
    BenchError
        If an input is faulty or ambiguous, a model fails, or a model was trained on these images.
    """
    protocol, reading = get_protocol(options["protocol"]), reading_for(options)
    by = [options["by"]] if isinstance(options["by"], str) else options["by"] or ()
    per_fixation, folds, out = options["per_fixation"], options["folds"], options["out"]
    asked = requested_metrics(metrics or (), protocol)
    lineup = lineup_for(models, options)
    specs = [entry for entry in lineup.values() if isinstance(entry, ModelSpec)]
    if folds is not None and not any(isinstance(spec.model, TrainableModel) for spec in specs):
        raise BenchError("--folds refits trainable models, and none of these is one.")
    gallery = out is not None if options["gallery"] is None else options["gallery"]
    runtime = runtime_for(specs, options)
    humans = {entry for entry in lineup.values() if isinstance(entry, str)} - {"human-all"}
    observers = bool(humans) or per_fixation or "observer" in by
    details = [f"by-{level}" for level in by] + (["per-fixation"] if per_fixation else [])
    several = isinstance(dataset, list | tuple)
    if out is not None:
        check_writable(Path(out).expanduser())

    def planned(request: DataRequest) -> Plan:
        truth = load_truth(request, protocol, runtime.cache, needs_observers=observers)
        possible_metrics(asked, truth, with_ig=False)
        return Plan(
            truth,
            runtime,
            request.split,
            request.limit,
            options["convert"],
            options["match_histogram"],
            runtime.cluster,
            bool(gallery),
            reports_cache=options["cache"],
            breakdown=Breakdown(by, per_fixation, truth, runtime.cache) if details else None,
        )

    with runtime:
        # Whatever any of the datasets refuses, it refuses before the first is scored.
        sources: Any = dataset if several else [dataset]
        runs = [planned(data_request(source, options)) for source in sources]
        folders = _folders(runs, Path(out).expanduser(), several) if out is not None else []
        for folder in folders:
            check_result_folder(folder, details, gallery=gallery)
        lineups = [
            predictors_for(lineup, run, reading, folds, options["allow_overlap"]) for run in runs
        ]
        results = []
        for number, run in enumerate(runs):
            predictors = lineups.pop(0)  # So that their weights are let go afterwards.
            results.append(run.score(predictors, asked))
            if options["cost"]:
                _add_costs(results[-1], predictors, run)
            if folders:
                results[-1].save(folders[number])
    return results if several else results[0]


def _folders(runs: Sequence[Plan], out: Path, several: bool) -> list[Path]:
    names = ["-".join(filter(None, [run.truth.dataset.name, run.split])) for run in runs]
    twice = [name for name in set(names) if [n.lower() for n in names].count(name.lower()) > 1]
    refuse("Two datasets have one name, so give each a run and an --out of its own", twice)
    return [out / re.sub(r"[/\\:]", "-", name) for name in names] if several else [out]


def _add_costs(result: Result, predictors: Sequence[Predictor], run: Plan) -> None:
    for record, predictor in zip(result.record["models"], predictors, strict=True):
        model = predictor.models[0] if isinstance(predictor, FoldPredictor) else predictor
        if isinstance(model, ModelPredictor):
            record["cost"] = measure_cost(model, run.stimuli())


def predictors_for(
    lineup: Mapping[str, ModelSpec | Maps | str],
    run: Plan,
    reading: Reading,
    folds: int | None = None,
    allow_overlap: bool = False,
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
            guard_overlap(single, dataset, stimuli, allow=allow_overlap)
            return single
        # Folds cover the whole split, so that --limit changes no image's score.
        folded = FoldPredictor(
            entry, truth, replace(run, limit=None).stimuli(), folds, runtime, reading
        )
        for model in folded.models:
            # The weights that a fit starts from may have seen its held-out images.
            share = folded.share_of(model, stimuli)
            guard_overlap(model, dataset, share, allow=allow_overlap)
        folded.marks += dict.fromkeys(mark for model in folded.models for mark in model.marks)
        if overlap := sum(model.overlap for model in folded.models):
            folded.notes.append(f"trained on {overlap} of these images, so its scores are inflated")
        return folded

    predictors, faults = [], []
    for label, entry in lineup.items():
        try:
            predictors.append(predictor := build(label, entry))
            if isinstance(entry, ModelSpec) and entry.model.uses_degrees:
                predictor.notes.append(_degrees_note(entry, stimuli))
        except BenchError as error:
            faults.append(str(error))
    if faults:
        raise BenchError("\n".join(faults))
    return predictors


def _degrees_note(spec: ModelSpec, stimuli: Sequence[Stimulus]) -> str:
    given = spec.parameters().get("pixels_per_degree")
    scales = sorted({given or stimulus.pixels_per_degree or 0 for stimulus in stimuli} - {0})
    if not scales:
        return "without pixels_per_degree, images are taken to span as much as its training images"
    return f"uses {abridged((f'{scale:g}' for scale in scales), 3)} pixels per degree"
