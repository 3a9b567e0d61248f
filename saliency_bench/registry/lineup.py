"""Resolves the models, saved maps and human rows that the user names, and labels them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.datasets.own_data.sheet import TABLE_SUFFIXES
from saliency_bench.maps.containers import HDF5_SUFFIXES, TAR_SUFFIXES
from saliency_bench.maps.prediction import Reading
from saliency_bench.models.adapters.wrappers import TORCH_SUFFIXES
from saliency_bench.models.trainable import RECORD_NAME
from saliency_bench.registry import plugins
from saliency_bench.registry.models import HUMAN_ROWS, resolve_model
from saliency_bench.registry.spec import DENSITIES, READING_OPTIONS, ModelSpec

_ARCHIVE_SUFFIXES = (".zip", ".npz", *TAR_SUFFIXES, *HDF5_SUFFIXES, *TABLE_SUFFIXES)


@dataclass(frozen=True)
class Maps:
    """A table of scanpaths, or a folder or an archive of existing maps."""

    path: Path
    stated: Mapping[str, Any] = field(default_factory=dict)
    """The `READING_OPTIONS` that the user gave for these maps alone."""

    def parameter_names(self) -> list[str]:
        return []

    def changed(self, /, **options: object) -> "Maps":
        for name in options.keys() - set(READING_OPTIONS):
            raise unknown_name("option of saved maps", name, READING_OPTIONS)
        return replace(self, stated={**self.stated, **options})


Entry = ModelSpec | Maps | str
"""A model, saved maps, or the name of a human row."""

_Entry = TypeVar("_Entry", bound=Entry)


def resolve_lineup(
    models: object, settings: Mapping[str, Any], reading: Reading
) -> dict[str, Entry]:
    """The entries by label, each made distinct. A setting's key is `[label.]parameter`."""
    if isinstance(models, Mapping):
        lineup = {str(label): _resolve(model) for label, model in models.items()}
    else:
        given = models if isinstance(models, list | tuple) else [models]
        unique = [
            m for i, m in enumerate(given) if not (isinstance(m, str | Maps) and m in given[:i])
        ]
        found = [_resolve(model) for model in unique]
        lineup = dict(zip(_distinct_labels(found), found, strict=True))
    if not lineup:
        raise BenchError("Name at least one model.")
    adjustable = {label: e for label, e in lineup.items() if not isinstance(e, str)}
    changes: dict[str, dict[str, Any]] = {label: {} for label in adjustable}
    for key, value in settings.items():
        label, name = _target_of_setting(key, adjustable)
        changes[label][name] = value
    for label, entry in adjustable.items():
        labelled = replace(entry, label=label) if isinstance(entry, ModelSpec) else entry
        lineup[label] = labelled.changed(**changes[label])
    return dict(zip(lineup, with_reading(list(lineup.values()), reading), strict=True))


def with_reading(entries: Sequence[_Entry], reading: Reading) -> Sequence[_Entry]:
    """Refuse an `--activation` or a `--kind` that would apply to none of the entries.

    `--kind` is for saved maps, and for models that do not declare their output. If there are
    none, it chooses how the models of densities are scored.
    """
    specs = [entry for entry in entries if isinstance(entry, ModelSpec)]
    kind, activation = reading.kind, reading.activation
    if any(isinstance(entry, Maps) for entry in entries):
        return entries
    if activation and all(spec.reading(reading)[0].activation != activation for spec in specs):
        raise BenchError(
            "--activation is for saved maps, and for your own models that declare none. This "
            "command has neither."
        )
    if kind in ("map", "density") and all(spec.declared_output for spec in specs):
        entries = [
            replace(one, stated={"kind": kind, **one.stated})
            if isinstance(one, ModelSpec) and one.declared_output in DENSITIES
            else one
            for one in entries
        ]
    if kind and all(
        one.reading(reading)[1] != kind for one in entries if isinstance(one, ModelSpec)
    ):
        raise BenchError(
            "--kind is for saved maps, and for models that do not declare their output; each of "
            f"these declares another than {kind}."
        )
    return entries


def _resolve(model: object) -> Entry:
    if isinstance(model, Maps) or (isinstance(model, str) and model in HUMAN_ROWS):
        return model
    if isinstance(model, str | os.PathLike) and model not in plugins.entry_points("models"):
        path = Path(model).expanduser()
        name = path.name.lower()
        is_archive = name.endswith(_ARCHIVE_SUFFIXES) and not name.endswith(TORCH_SUFFIXES)
        if is_archive or (path.is_dir() and not (path / RECORD_NAME).exists()):
            return Maps(path)
    return resolve_model(model)


def _distinct_labels(found: Sequence[Entry]) -> list[str]:
    def label(entry: Entry, depth: int) -> str:
        if isinstance(entry, ModelSpec) and entry.file and depth > 1:
            return f"{entry.file.parent.name}/{entry.file.stem}:{entry.label}"
        if not isinstance(entry, Maps):
            return entry if isinstance(entry, str) else entry.label
        path = Path(os.path.normpath(entry.path.absolute()))
        path = path if path.is_dir() else path.with_name(path.stem.removesuffix(".tar"))
        return "/".join(path.parts[1:][-depth:])

    labels = [label(entry, 1) for entry in found]
    labels = [label(e, 1 + (labels.count(n) > 1)) for e, n in zip(found, labels, strict=True)]
    return [
        f"{n}#{labels[: i + 1].count(n)}" if labels.count(n) > 1 else n
        for i, n in enumerate(labels)
    ]


def _target_of_setting(key: str, specs: Mapping[str, ModelSpec | Maps]) -> tuple[str, str]:
    label, _, name = key.rpartition(".")
    if label and label not in specs:
        raise unknown_name("model in --set", label, specs)
    takers = (
        [label] if label else [n for n, spec in specs.items() if name in spec.parameter_names()]
    )
    if not takers and name in READING_OPTIONS:
        raise BenchError(f"Pass --{name} for all rows, or --set LABEL.{name}=VALUE for one.")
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
