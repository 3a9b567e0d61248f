"""What `--model` accepts: a name, a parameter file, a fitted folder, `file.py:Name`, an object."""

import os
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import digest, file_digest, read_toml
from saliency_bench.core.watch import ReadFiles
from saliency_bench.models.adapter import Adapter, as_model, parameter_names
from saliency_bench.models.base import Model
from saliency_bench.models.trainable import Fitted
from saliency_bench.registry import plugins

BUILT_IN = "built in"
"""The code hash of our own models, whose code the release number identifies."""

HUMAN_ROWS = {
    "human-one": "One observer predicts the others (needs observer ids)",
    "human-rest": "The other observers predict one (needs observer ids)",
    "human-all": "The human density itself: an upper bound",
}


@dataclass(frozen=True)
class ModelSpec:
    """A model with its parameters, and what is known of where its code came from."""

    label: str
    model: Model
    reference: str = ""
    """The registered name or `file.py:Name` that finds the code again."""
    code_hash: str | None = None
    """None where the code cannot be identified, so that nothing of it is cached."""
    reads: ReadFiles | None = field(default=None, compare=False)
    place: str = ""
    """For plug-ins: what they read, and a hash of where they lie and run."""
    meant_for: str | None = None
    """The training dataset that a parameter file's values were chosen for."""
    tuned_on: str | None = None

    @property
    def file(self) -> Path | None:
        return Path(self.reference.rpartition(":")[0]) if ".py:" in self.reference else None

    def reference_from(self, folder: Path) -> str:
        """The reference as seen from a folder, which survives moving both together."""
        if self.file is None or self.file.anchor != folder.resolve().anchor:
            return self.reference
        return Path(os.path.relpath(self.reference, folder.resolve())).as_posix()

    def watched(self, ignore: Collection[str] = ()) -> AbstractContextManager[None]:
        """The context in which a plug-in's code runs."""
        return nullcontext() if self.reads is None else self.reads.watching(ignore)

    def parameter_names(self) -> list[str]:
        return parameter_names(self.model.target if isinstance(self.model, Adapter) else self.model)

    def parameters(self) -> dict[str, Any]:
        values = self.model.model_dump(mode="json", fallback=repr)
        return dict(values["arguments"]) if isinstance(self.model, Adapter) else values

    def identity(self) -> str | None:
        """Of its code and of the files that its parameters name, such as a checkpoint."""
        if self.code_hash is None:
            return None
        values = self.parameters().values() if self.reads else ()
        files = [Path(v) for v in values if isinstance(v, str) and os.path.isfile(v)]  # noqa: PTH113
        hashes = [file_digest(path) for path in files]
        return digest(self.model.name, self.model.version, self.code_hash, self.place, hashes)

    def changed(self, /, **parameters: object) -> "ModelSpec":
        if isinstance(self.model, Adapter):
            return replace(
                self, model=as_model(self.model.target, self.model.arguments | parameters)
            )
        return replace(self, model=as_model(self.model, parameters))


def resolve_model(model: object, parameters: Mapping[str, Any] | None = None) -> ModelSpec:
    parameters = parameters or {}
    if isinstance(model, ModelSpec):
        return model.changed(**parameters)
    if not isinstance(model, str | os.PathLike):
        return _from_object(model, parameters)
    text = os.fspath(model)
    registered = plugins.entry_points("models")
    if isinstance(model, str) and text in registered:
        entry = registered[text]
        if plugins.is_built_in(entry):
            return ModelSpec(text, as_model(plugins.load_entry(entry), parameters), text, BUILT_IN)
        return _from_plugin(text, text, plugins.load_from_package(entry), parameters)
    if ".py:" in text:
        file, _, attribute = text.rpartition(":")
        path = Path(file).expanduser()
        code, reference = plugins.load_from_file(path, attribute), f"{path.resolve()}:{attribute}"
        return _from_plugin(attribute, reference, code, parameters)
    path = Path(text).expanduser()
    if path.suffix.lower() == ".toml":
        return _from_parameter_file(path, parameters)
    if path.is_dir():
        record = Fitted.read(path).record
        stored = record["parameters"] | {"weights": path.absolute()}
        nearby = str(path / record.get("model_from_here", ""))
        moved = ".py:" in nearby and Path(nearby.rpartition(":")[0]).is_file()
        spec = resolve_model(nearby if moved else record["model"], stored | dict(parameters))
        return replace(spec, label=path.resolve().name)
    if text in HUMAN_ROWS:
        raise BenchError(f"{text} is made from a dataset's fixations, so only bench run takes it.")
    if path.suffix == ".py":
        raise BenchError(f"Name the model in that file too, as in {text}:MyModel.")
    if len(path.parts) > 1:
        raise BenchError(f"{path} is not a fitted folder or a .toml parameter file.")
    raise unknown_name("model", text, [*registered, *HUMAN_ROWS])


def _from_plugin(
    label: str, reference: str, code: plugins.Code, parameters: Mapping[str, Any]
) -> ModelSpec:
    model = as_model(code.target, parameters)
    return ModelSpec(label, model, reference, code.hash, code.reads, code.place)


def _from_object(target: object, parameters: Mapping[str, Any]) -> ModelSpec:
    model = as_model(target, parameters)
    entry = plugins.entry_points("models").get(model.name)
    if entry and plugins.is_built_in(entry) and plugins.load_entry(entry) is type(model):
        return ModelSpec(model.name, model, model.name, BUILT_IN)
    return ModelSpec(model.name or getattr(target, "__name__", type(target).__name__), model)


def _from_parameter_file(path: Path, overrides: Mapping[str, Any]) -> ModelSpec:
    if not path.is_file():
        raise BenchError(f"{path} does not exist.")
    content = read_toml(path)
    reference, meant_for = content.pop("model", None), content.pop("meant_for", None)
    tuned_on, parameters = content.pop("tuned_on", None), content.pop("parameters", {})
    if (
        not isinstance(reference, str)
        or reference.endswith(".toml")
        or type(parameters) is not dict
    ):
        raise BenchError(f'{path} must name its model, as in model = "iseel", above [parameters].')
    parameters = content | parameters
    if reference not in plugins.entry_points("models") and (
        ".py:" in reference or (path.parent / reference).is_dir()
    ):
        reference = str(path.parent / reference)
    for key, value in parameters.items():
        if isinstance(value, str) and (key == "weights" or {".", "/"} & set(value)):
            beside = (path.parent / os.path.expanduser(value)).absolute()  # noqa: PTH111
            if key == "weights" or os.path.exists(beside):  # noqa: PTH110
                parameters[key] = str(beside)
    try:
        spec = resolve_model(reference, parameters | dict(overrides))
    except BenchError as error:
        raise BenchError(f"{path}: {error}") from None
    return replace(spec, label=path.stem, meant_for=meant_for, tuned_on=tuned_on)
