"""From a command's options to the few values that the lower layers take.

A command that lacks an option gets that option's default.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.execution.runtime import Runtime
from saliency_bench.maps.prediction import Reading
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.registry.datasets import DataRequest, DatasetLike
from saliency_bench.registry.lineup import Entry, resolve_lineup
from saliency_bench.registry.spec import READING_OPTIONS, ModelSpec

_Options = Mapping[str, Any]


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


def _given(options: _Options, *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}
