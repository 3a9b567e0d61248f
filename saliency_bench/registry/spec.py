"""A model together with its origin, and the keys under which its outputs are cached."""

import hashlib
import inspect
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from saliency_bench.core.arrays import Array, to_numpy
from saliency_bench.core.blame import blamed
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import content_digest, digest
from saliency_bench.core.imports import ImportScope
from saliency_bench.execution.runtime import Runtime
from saliency_bench.maps.prediction import Reading
from saliency_bench.models.adapters.plain import PlainModel, as_model, parameter_names
from saliency_bench.models.base import Model, Output

BUILT_IN = "built in"
"""The code hash of our own models, whose source is in every cache key."""

READING_OPTIONS = ("activation", "kind", "stretch", "unpad")
DENSITIES = ("density", "log-density", "blurred-density")


@dataclass(frozen=True)
class ModelSpec:
    label: str
    model: Model
    reference: str = ""
    """The registered name or `file.py:Name` that finds the code again; empty for an object."""
    code_hash: str | None = None
    """The hash of the file that defines the model, which may depend on other files too."""
    scope: ImportScope | None = None
    parameter_file: Path | None = None
    meant_for: str | None = None
    """The training dataset that a parameter file's values were chosen for."""
    tuned_on: str | None = None
    trained_on: tuple[str, ...] = ()
    """The training datasets that a parameter file declares, besides the model's own."""
    stated: Mapping[str, Any] = field(default_factory=dict)
    """The `READING_OPTIONS` that the user gave for this model alone."""
    _instance: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        if self.model.output not in (None, *get_args(Output)):
            raise unknown_name(f"output of {self.label}", str(self.model.output), get_args(Output))
        allowed = ("map", "density") if self.declared_output in DENSITIES else ()
        if self.declared_output and self.stated.get("kind") not in (
            None,
            self.declared_output,
            *allowed,
        ):
            raise BenchError(
                f"{self.label} declares its output as {self.declared_output}, so its kind cannot "
                f"be {self.stated['kind']}."
            )

    @property
    def built_in(self) -> bool:
        return self.code_hash == BUILT_IN

    @property
    def declared_output(self) -> Output | None:
        return self.model.output or ("map" if self.built_in else None)

    @property
    def declared_activation(self) -> str | None:
        """A parameter that happens to be called `activation` is the model's own business."""
        return None if "activation" in self.parameter_names() else self.model.activation

    def reading(self, general: Reading) -> tuple[Reading, str | None]:
        """How its raw output is read, and what the prediction then is, if that is known.

        What the user stated for this model comes first, then what the model declares, and then
        the command's `general` options.
        """
        declared = self.declared_output
        activation = self.declared_activation or (None if self.built_in else general.activation)
        options = {"activation": activation, "kind": general.kind, **self.stated}
        output = self.stated.get("kind") or declared or general.kind
        if declared:
            options["kind"] = {"prior": "map", "blurred-density": "density"}.get(declared, declared)
        if self.model.traits.squashes:
            options |= {"stretch": True, "unpad": False}
        with blamed(f"{self.label}: "):
            return replace(general, **options), output

    @property
    def file(self) -> Path | None:
        return Path(self.reference.rpartition(":")[0]) if ".py:" in self.reference else None

    @property
    def short_reference(self) -> str:
        return Path(self.reference).name

    def reference_from(self, folder: Path) -> str:
        """The reference as seen from a folder, which survives moving both together."""
        if self.file is None or self.file.anchor != folder.resolve().anchor:
            return self.reference
        return Path(os.path.relpath(self.reference, folder.resolve())).as_posix()

    @contextmanager
    def running(self, lead: str = "") -> Iterator[None]:
        """The context in which the model's code runs."""
        with blamed(lead), self.scope.active() if self.scope else nullcontext():
            yield

    def parameter_names(self) -> list[str]:
        plain = self.model.target if isinstance(self.model, PlainModel) else None
        return parameter_names(self.model if plain is None else plain)

    def parameters(self) -> dict[str, Any]:
        """The parameters as JSON. An array becomes its hash, and other objects a type name."""
        return self._dumped()[0]

    def changed(self, /, **parameters: object) -> "ModelSpec":
        """A name in `READING_OPTIONS` is that option, unless the model has such a parameter."""
        options = set(READING_OPTIONS) - set(self.parameter_names())
        stated = {**self.stated, **{k: parameters.pop(k) for k in options & parameters.keys()}}
        if isinstance(self.model, PlainModel):
            model = as_model(self.model.target, self.model.arguments | parameters)
        else:
            model = as_model(self.model, parameters)
        return replace(self, model=model, stated={k: v for k, v in stated.items() if v is not None})

    def cache_key(self, runtime: Runtime, *facts: object) -> str | None:
        """The key for values that depend on the model's code and `facts`; None means no caching.

        Users' code may depend on anything, so unless it declares a key, its values hold for one
        run. `--reuse` continues the last run with the same code and facts, and never mixes two.
        """
        code = self.model.target if isinstance(self.model, PlainModel) else type(self.model)
        name = self.reference or getattr(code, "__qualname__", type(code).__qualname__)
        stated = digest(name, self.code_hash, self.model.version, facts)
        if self.built_in:
            return stated
        if self._dumped()[1] or runtime.cache.root is None:
            return None
        with self.running(f"The cache_key of {self.label} failed: "):
            if (declared := self.model.cache_key()) is not None:
                return digest(stated, _with_contents(declared))
        if not self.reference:
            return None
        slot = ("last run", stated, str(Path.cwd()))
        run = (runtime.reuse and runtime.cache.get(slot)) or [runtime.run_id, self._instance]
        runtime.cache.put(slot, run)
        return digest(stated, run)

    def dependencies(self) -> object:
        """What is known to decide the maps, besides the defining file and the parameters.

        That is the model's `cache_key`. An object without one has no file either, so its name, its
        source and any torch weights stand in.
        """
        with self.running(f"The cache_key of {self.label} failed: "):
            if (declared := self.model.cache_key()) is not None or self.reference:
                return _with_contents(declared)
        target: Any = self.model.target if isinstance(self.model, PlainModel) else self.model
        code, source = target if hasattr(target, "__qualname__") else type(target), ""
        with suppress(OSError, TypeError):
            source = inspect.getsource(code)
        is_module = code is not target and hasattr(target, "named_parameters")
        weights = target.parameters() if is_module else ()
        return code.__qualname__, source, [_array_text(to_numpy(tensor)) for tensor in weights]

    def _dumped(self) -> tuple[dict[str, Any], bool]:
        """The parameters, and whether any is an object that cannot be identified."""
        unknown = []

        def stand_in(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if isinstance(value, np.ndarray) or hasattr(value, "detach"):
                array = to_numpy(value)
                if not array.dtype.hasobject:
                    return _array_text(array)
            unknown.append(value)
            return f"a {type(value).__name__}"

        values = self.model.model_dump(mode="json", fallback=stand_in)
        return values["arguments"] if isinstance(self.model, PlainModel) else values, bool(unknown)


def _array_text(array: Array) -> str:
    content = hashlib.sha256(array.tobytes()).hexdigest()
    return f"{array.dtype} array {array.shape}, SHA-256 {content}"


def _with_contents(declared: object) -> object:
    if isinstance(declared, Path):
        return content_digest(declared.expanduser())
    if isinstance(declared, dict):
        return {key: _with_contents(value) for key, value in declared.items()}
    return list(map(_with_contents, declared)) if isinstance(declared, list | tuple) else declared
