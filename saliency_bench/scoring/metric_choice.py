"""Metrics by name, and which of them a dataset allows."""

from collections.abc import Sequence
from dataclasses import replace

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, Metric
from saliency_bench.metrics.protocol import Protocol
from saliency_bench.registry import plugins
from saliency_bench.scoring.ground_truth import DatasetTruth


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


def requested_metrics(asked: Sequence[str | Metric] | str, protocol: Protocol) -> list[Metric]:
    metrics = {m.name: m for m in map(resolve_metric, [asked] if isinstance(asked, str) else asked)}
    for metric in metrics.values():
        if protocol.name not in metric.protocols:
            raise BenchError(
                f"Protocol {protocol.name} has no {metric.name}; it has "
                f"{', '.join(protocol.all_metrics)}. Use --protocol {metric.protocols[0]}."
            )
    return list(metrics.values())


def possible_metrics(
    asked: Sequence[Metric], truth: DatasetTruth, *, with_ig: bool
) -> tuple[list[Metric], dict[str, str]]:
    """The metrics that the ground truth allows, and the reason for each one that is left out."""
    names = truth.protocol.all_metrics if with_ig else truth.protocol.metrics
    defaults = [BUILT_IN_METRICS[name] for name in names]
    if truth.is_weighted:
        if truth.protocol.distinct_points:
            raise BenchError(
                f"Protocol {truth.protocol.name} counts each fixated pixel once, so it cannot "
                "weight fixations. Use --protocol tuebingen."
            )
        if foreign := [
            m.name for m in asked if "points" in m.needs and m not in BUILT_IN_METRICS.values()
        ]:
            raise BenchError(
                f"The plug-in metric {foreign[0]} may not know of weights, so not with --weight."
            )
    kept, left_out = [], {}
    for metric in asked or defaults:
        if "points" in metric.needs and truth.dataset.fixations is None:
            left_out[metric.name] = "the dataset has densities but no fixation points"
        elif "other images" in metric.needs and len(truth.fixated) < 2:
            left_out[metric.name] = "it needs fixations on other images, and there are none"
        elif "durations" in metric.needs and not _has_durations(truth):
            left_out[metric.name] = "some fixations of the dataset have no known duration"
        else:
            kept.append(metric)
    if not kept:
        raise BenchError("; ".join(f"{n} cannot be computed: {why}" for n, why in left_out.items()))
    if truth.computes_density and (blurred := [m.name for m in kept if "density" in m.needs]):
        truth.require_sigma(f"Scoring {', '.join(blurred)}")
    return kept, left_out


def _has_durations(truth: DatasetTruth) -> bool:
    each = (points.duration for points, _ in truth.fixated.values())
    return all(durations is not None and (durations >= 0).all() for durations in each)
