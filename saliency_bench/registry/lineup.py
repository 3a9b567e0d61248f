"""Resolves the models, saved maps and human rows that the user names, and labels them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.maps.containers import HDF5_SUFFIXES, TAR_SUFFIXES
from saliency_bench.models.adapters.wrappers import TORCH_SUFFIXES
from saliency_bench.models.trainable import RECORD_NAME
from saliency_bench.registry import plugins
from saliency_bench.registry.models import HUMAN_ROWS, resolve_model
from saliency_bench.registry.spec import ModelSpec

_ARCHIVE_SUFFIXES = (".zip", ".npz", *TAR_SUFFIXES, *HDF5_SUFFIXES)


@dataclass(frozen=True)
class Maps:
    """A folder or an archive of existing maps."""

    path: Path


Entry = ModelSpec | Maps | str
"""A model, saved maps, or the name of a human row."""


def resolve_lineup(
    models: object, settings: Mapping[str, Any], kind: str | None = None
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
    specs = {label: e for label, e in lineup.items() if isinstance(e, ModelSpec)}
    if kind and not any(isinstance(entry, Maps) for entry in lineup.values()):
        check_kind(list(specs.values()), kind)
    changes: dict[str, dict[str, Any]] = {label: {} for label in specs}
    for key, value in settings.items():
        label, name = _target_of_setting(key, specs)
        changes[label][name] = value
    return lineup | {n: replace(specs[n].changed(**changes[n]), label=n) for n in specs}


def check_kind(specs: Sequence[ModelSpec], kind: str | None) -> None:
    if kind and all(spec.output not in (None, kind) for spec in specs):
        raise BenchError(
            "--kind is for maps, and for models that do not declare their output; each of these "
            f"declares another than {kind}."
        )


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


def _target_of_setting(key: str, specs: Mapping[str, ModelSpec]) -> tuple[str, str]:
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
