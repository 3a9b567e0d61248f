"""Metrics by name: the built-in ones, and those that other packages register."""

from dataclasses import replace

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, Metric
from saliency_bench.registry import plugins


def metric_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN_METRICS, *plugins.entry_points("metrics")]))


def resolve_metric(metric: str | Metric) -> Metric:
    if isinstance(metric, Metric):
        return metric
    if metric.lower().replace("-", "_") in BUILT_IN_METRICS:
        return BUILT_IN_METRICS[metric.lower().replace("-", "_")]
    if metric not in metric_names():
        raise unknown_name("metric", metric, metric_names())
    target = plugins.load_entry(plugins.entry_points("metrics")[metric])
    if not isinstance(target, Metric):
        raise BenchError(f"The plug-in '{metric}' is not a saliency_bench.Metric.")
    return replace(target, name=metric)
