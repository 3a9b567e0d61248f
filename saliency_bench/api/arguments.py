"""From a command's options to the few values that the lower layers take.

A command that lacks an option gets that option's default.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from saliency_bench.api.sources import SourceMaker
from saliency_bench.core.errors import BenchError
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.execution.runtime import Runtime
from saliency_bench.maps.prediction import Reading
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.predictors.saved_scanpaths import TableReading
from saliency_bench.predictors.scanpaths import Sampling
from saliency_bench.registry.datasets import DataRequest, DatasetLike
from saliency_bench.registry.lineup import Entry, resolve_lineup
from saliency_bench.registry.spec import READING_OPTIONS, ModelSpec
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.plan import Plan
from saliency_bench.scoring.trials import typical_length, typical_starts

_Options = Mapping[str, Any]
_OF_SCANPATHS = ("scanpaths", "length", "frame", "drop_start")


def data_request(dataset: DatasetLike, options: _Options) -> DataRequest:
    choice = FixationChoice.parse(**_given(options, "fixations", "time", "group", "weight"))
    return DataRequest(dataset, choice, **_given(options, "split", "limit", "sigma", "data_dir"))


def data_requests(datasets: Sequence[DatasetLike], options: _Options) -> list[DataRequest]:
    """Among several datasets, `split` is for those that do not name their own."""
    own = [data_request(dataset, {**options, "split": None}) for dataset in datasets]
    if all(request.split for request in own):
        return [data_request(dataset, options) for dataset in datasets]
    return [replace(request, split=request.split or options.get("split")) for request in own]


def reading_for(options: _Options) -> Reading:
    kernel = get_protocol(options.get("protocol", "mit")).resize
    return Reading(kernel=kernel, **_given(options, *READING_OPTIONS))


def lineup_for(models: object, options: _Options) -> dict[str, Entry]:
    return resolve_lineup(models, options.get("parameters") or {}, reading_for(options))


def runtime_for(entries: Iterable[Entry], options: _Options) -> Runtime:
    uses_torch = any(isinstance(one, ModelSpec) and one.model.uses_torch for one in entries)
    machine = _given(options, "device", "precision", "jobs", "cache", "reuse")
    runtime = Runtime.detect(**machine, uses_torch=uses_torch)
    return replace(runtime, **_given(options, "cluster", "data_dir"))


def sampling_for(dataset: Dataset | None, options: _Options) -> Sampling:
    """If a dataset with trials is given, they supply the default length and the starting points."""
    given = {"count": options.get("scanpaths"), "length": options.get("length")}
    stated = {name: value for name, value in given.items() if value is not None}
    sampling = Sampling(seed=options.get("seed", 0))
    if dataset is not None:
        sampling = replace(sampling, length=typical_length(dataset), starts=typical_starts(dataset))
    return replace(sampling, **stated)


def plan_for(
    truth: DatasetTruth, runtime: Runtime, request: DataRequest, options: _Options
) -> Plan:
    plan = Plan(truth, runtime, request.split, request.limit)
    if truth.protocol.needs_order:
        plan = replace(plan, sampling=sampling_for(truth.complete, options))
    if truth.protocol.task != "scanpath" and any(map(options.get, _OF_SCANPATHS)):
        raise BenchError(
            "--scanpaths, --length, --frame and --drop-start need --protocol scanpath."
        )
    return replace(plan, **_given(options, "convert", "match_histogram"))


def sources_for(lineup: Mapping[str, Entry], options: _Options) -> SourceMaker:
    tables = TableReading(**_given(options, "frame", "drop_start"))
    return SourceMaker(
        lineup, reading_for(options), tables, **_given(options, "folds", "allow_overlap")
    )


def _given(options: _Options, *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}
