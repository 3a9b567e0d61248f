"""`evaluate`: score models on datasets."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack, overload

from saliency_bench.api.arguments import (
    data_requests,
    lineup_for,
    plan_for,
    runtime_for,
    sources_for,
)
from saliency_bench.api.options.commands import EvaluateOptions
from saliency_bench.api.options.declaration import with_options
from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.outputs import check_writable
from saliency_bench.fitting.folds import FoldPredictor
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.models.trainable import TrainableModel
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.source import Source
from saliency_bench.registry.datasets import DataRequest, DatasetLike
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.results import Result
from saliency_bench.results.run_folder import outdated_results, save_run
from saliency_bench.results.storage import check_result_folder
from saliency_bench.scoring.breakdowns.kinds import BreakdownChoice
from saliency_bench.scoring.cost import measure_cost
from saliency_bench.scoring.ground_truth import load_truth
from saliency_bench.scoring.metric_choice import possible_metrics, requested_metrics
from saliency_bench.scoring.plan import Plan
from saliency_bench.scoring.rows.human_scanpaths import REFERENCE_ROWS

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
    protocol, folds, out = get_protocol(options["protocol"]), options["folds"], options["out"]
    asked = requested_metrics(metrics or (), protocol)
    breakdowns = BreakdownChoice(options["by"], options["bin"], options["per_fixation"])
    lineup = lineup_for(models, options)
    if (
        protocol.task == "scanpath"
    ):  # Its scores can be gamed, so they mean little without these rows.
        lineup |= {name: name for name in REFERENCE_ROWS if name not in lineup.values()}
        breakdowns.check_whole_trials()
    specs = [entry for entry in lineup.values() if isinstance(entry, ModelSpec)]
    if folds is not None and not any(isinstance(spec.model, TrainableModel) for spec in specs):
        raise BenchError("--folds refits trainable models, and none of these is one.")
    maker = sources_for(lineup, options)
    gallery = out is not None if options["gallery"] is None else options["gallery"]
    humans = {entry for entry in lineup.values() if isinstance(entry, str)} - {"human-all"}
    needs_observers = bool(humans) or any(kind.needs_observers for kind in breakdowns.kinds)
    several = isinstance(dataset, list | tuple)
    if out is not None:
        check_writable(out := Path(out).expanduser())

    def planned(request: DataRequest) -> Plan:
        truth = load_truth(request, protocol, runtime.cache, needs_observers=needs_observers)
        possible_metrics(asked, truth, with_ig=False)
        return replace(
            plan_for(truth, runtime, request, options),
            breakdowns=breakdowns.of(truth),
            gallery=gallery,
            reports_cache=options["cache"],
        )

    with runtime_for(specs, options) as runtime:
        # Every dataset is checked before the first one is scored.
        datasets: Any = dataset if several else [dataset]
        plans = [planned(request) for request in data_requests(datasets, options)]
        if out is not None:
            outdated_results(out, folders := _folders(plans, out, several))
            for folder in folders:
                check_result_folder(
                    folder, [kind.name for kind in breakdowns.kinds], gallery=gallery
                )
        waiting = [maker.sources(plan) for plan in plans]
        results = []
        for plan in plans:
            sources = waiting.pop(0)  # So that their weights are freed after this dataset.
            results.append(plan.score(sources, asked, maker.remake))
            if options["cost"]:
                _add_costs(results[-1], sources, plan)
        if out is not None:
            save_run(out, folders, results)
    return results if several else results[0]


def _folders(plans: Sequence[Plan], out: Path, several: bool) -> list[Path]:
    names = ["-".join(filter(None, [plan.truth.dataset.name, plan.split])) for plan in plans]
    twice = [name for name in set(names) if [n.lower() for n in names].count(name.lower()) > 1]
    refuse("Two datasets have one name, so give each a run and an --out of its own", twice)
    return [out / re.sub(r"[/\\:]", "-", name) for name in names] if several else [out]


def _add_costs(result: Result, sources: Sequence[Source], plan: Plan) -> None:
    for record, source in zip(result.record["models"], sources, strict=True):
        predictor = source.predictor
        model = predictor.models[0] if isinstance(predictor, FoldPredictor) else predictor
        if isinstance(model, ModelPredictor):
            record["cost"] = measure_cost(model, plan.stimuli())
