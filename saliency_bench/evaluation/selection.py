"""From what the user asked for to the models and metrics of a run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.evaluation.ground import DatasetTruth
from saliency_bench.evaluation.loaded import LoadedModel
from saliency_bench.evaluation.source import Source
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, Metric
from saliency_bench.metrics.protocol import Protocol
from saliency_bench.models.trainable import RECORD_NAME
from saliency_bench.registry import plugins
from saliency_bench.registry.metrics import resolve_metric
from saliency_bench.registry.models import HUMAN_ROWS, ModelSpec, resolve_model


@dataclass(frozen=True)
class Maps:
    """A folder or zip archive of existing maps."""

    path: str | os.PathLike[str]


Entrant = ModelSpec | Maps | Source | str
"""A plain string is a human row."""


def resolve_entrants(models: object, settings: Mapping[str, Any]) -> dict[str, Entrant]:
    """By distinct labels. A setting's key is `parameter` or `label.parameter`."""
    if isinstance(models, Mapping):
        entrants = {str(label): _entrant(model) for label, model in models.items()}
    else:
        given = models if isinstance(models, list | tuple) else [models]
        unique = [
            m for i, m in enumerate(given) if not (isinstance(m, str | Maps) and m in given[:i])
        ]
        found = [_entrant(model) for model in unique]
        entrants = dict(zip(_distinct_labels(found), found, strict=True))
    if not entrants:
        raise BenchError("Name at least one model.")
    specs = {label: e for label, e in entrants.items() if isinstance(e, ModelSpec)}
    changes: dict[str, dict[str, Any]] = {label: {} for label in specs}
    for key, value in settings.items():
        label, name = _addressee(key, specs)
        changes[label][name] = value
    return entrants | {label: specs[label].changed(**changes[label]) for label in specs}


def _entrant(model: object) -> Entrant:
    if isinstance(model, Maps | Source) or (isinstance(model, str) and model in HUMAN_ROWS):
        return model
    if isinstance(model, str | os.PathLike) and model not in plugins.entry_points("models"):
        path = Path(model).expanduser()
        if path.suffix.lower() == ".zip" or (path.is_dir() and not (path / RECORD_NAME).exists()):
            return Maps(model)
    return resolve_model(model.spec if isinstance(model, LoadedModel) else model)


def _distinct_labels(entrants: Sequence[Entrant]) -> list[str]:
    def label(entrant: Entrant, depth: int) -> str:
        if isinstance(entrant, ModelSpec) and entrant.file and depth > 1:
            return f"{entrant.file.parent.name}/{entrant.file.stem}:{entrant.label}"
        if not isinstance(entrant, Maps):
            return entrant if isinstance(entrant, str) else entrant.label
        path = Path(os.path.normpath(Path(entrant.path).expanduser().absolute()))
        return "/".join((path if path.is_dir() else path.with_suffix("")).parts[-depth:])

    labels = [label(entrant, 1) for entrant in entrants]
    labels = [label(e, 1 + (labels.count(n) > 1)) for e, n in zip(entrants, labels, strict=True)]
    return [
        f"{n}#{labels[: i + 1].count(n)}" if labels.count(n) > 1 else n
        for i, n in enumerate(labels)
    ]


def _addressee(key: str, specs: Mapping[str, ModelSpec]) -> tuple[str, str]:
    label, _, name = key.rpartition(".")
    if label and label not in specs:
        raise unknown_name("model in --set", label, specs)
    takers = (
        [label] if label else [n for n, spec in specs.items() if name in spec.parameter_names()]
    )
    if not takers:
        raise unknown_name(
            "parameter", name, {n for s in specs.values() for n in s.parameter_names()}
        )
    if len(takers) > 1:
        raise BenchError(
            f"{' and '.join(takers)} each have a parameter '{name}'. Say which one is meant, as in "
            f"--set {takers[0]}.{name}=VALUE."
        )
    return takers[0], name


def requested_metrics(asked: Sequence[str | Metric] | str, protocol: Protocol) -> list[Metric]:
    metrics = {m.name: m for m in map(resolve_metric, [asked] if isinstance(asked, str) else asked)}
    for metric in metrics.values():
        if protocol.name not in metric.protocols:
            raise BenchError(
                f"Protocol {protocol.name} has no {metric.name}; it has "
                f"{', '.join(protocol.metrics)} and ig. Use --protocol {metric.protocols[0]}."
            )
    return list(metrics.values())


def possible_metrics(
    asked: Sequence[Metric], ground: DatasetTruth, *, with_ig: bool
) -> tuple[list[Metric], dict[str, str]]:
    """Those that the ground truth allows, and why each of the others is left out."""
    defaults = [BUILT_IN_METRICS[name] for name in (*ground.protocol.metrics, *["ig"] * with_ig)]
    kept, left_out = [], {}
    for metric in asked or defaults:
        if "points" in metric.needs and ground.dataset.fixations is None:
            left_out[metric.name] = "the dataset has densities but no fixation points"
        elif "other images" in metric.needs and len(ground.fixated) < 2:
            left_out[metric.name] = "it needs fixations on other images, and there are none"
        else:
            kept.append(metric)
    if not kept:
        raise BenchError("; ".join(f"{n} cannot be computed: {why}" for n, why in left_out.items()))
    if ground.computes_density and (blurred := [m.name for m in kept if "density" in m.needs]):
        ground.require_sigma(f"Scoring {', '.join(blurred)}")
    return kept, left_out
