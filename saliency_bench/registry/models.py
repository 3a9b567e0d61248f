"""What `--model` accepts: a name, a parameter file, a fitted folder, `file.py:Name`, an object."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import read_toml
from saliency_bench.models.adapters.onnx_file import OnnxModel
from saliency_bench.models.adapters.plain import as_model
from saliency_bench.models.adapters.wrappers import TORCH_SUFFIXES, torch_file_error
from saliency_bench.models.trainable import FittedFolder
from saliency_bench.registry import plugins
from saliency_bench.registry.spec import BUILT_IN, READING_OPTIONS, ModelSpec

HUMAN_ROWS = {
    "human-one": "One observer predicts the others (needs observer ids)",
    "human-rest": "The other observers predict one (needs observer ids)",
    "other-image": "Scanpaths that observers made on other images (protocol scanpath)",
    "human-all": "The human density, scored against itself",
    "human-ceiling": "An estimate of what a perfect model would score",
}


def resolve_model(model: object, parameters: Mapping[str, Any] | None = None) -> ModelSpec:
    parameters = parameters or {}
    model = model.spec if isinstance(getattr(model, "spec", None), ModelSpec) else model  # type: ignore[attr-defined]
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
        target, code_hash = plugins.load_from_package(entry)
        return ModelSpec(text, as_model(target, parameters), text, code_hash)
    if ".py:" in text:
        file, _, attribute = text.rpartition(":")
        path = Path(file).expanduser()
        target, code_hash, scope = plugins.load_from_file(path, attribute)
        reference = f"{path.resolve()}:{attribute}"
        return ModelSpec(attribute, as_model(target, parameters), reference, code_hash, scope)
    path = Path(text).expanduser()
    if path.suffix.lower() == ".toml":
        return _from_parameter_file(path, parameters)
    if path.suffix.lower() == ".onnx":
        if not path.is_file():
            raise BenchError(f"{path} does not exist.")
        onnx_model = OnnxModel.configured({**parameters, "file": path.absolute()})
        return ModelSpec(path.stem, onnx_model, str(path.absolute()), "ONNX")
    if path.is_dir():
        record = FittedFolder.read(path).record
        stored = record["parameters"] | {"weights": path.absolute()}
        nearby = str(path / record.get("model_from_here", ""))
        moved = ".py:" in nearby and Path(nearby.rpartition(":")[0]).is_file()
        spec = resolve_model(nearby if moved else record["model"], stored | dict(parameters))
        return replace(spec, label=path.resolve().name)
    if text in HUMAN_ROWS:
        raise BenchError(f"{text} is made from a dataset's fixations, so only bench run takes it.")
    if path.suffix == ".py":
        raise BenchError(f"Name the model in that file too, as in {text}:MyModel.")
    if path.is_file() and path.name.lower().endswith(TORCH_SUFFIXES):
        raise torch_file_error(path)
    if path.is_file():
        raise BenchError(
            f"{path} is not a fitted folder, a .toml parameter file or an .onnx file. Export the "
            "model to ONNX, or load it in a plug-in; see docs/plugins.md."
        )
    if len(path.parts) > 1 or text.lower().endswith(TORCH_SUFFIXES):
        raise BenchError(f"{path} does not exist.")
    raise unknown_name("model", text, [*registered, *HUMAN_ROWS])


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
    trained_on = content.pop("trained_on", [])
    trained_on = trained_on if isinstance(trained_on, list) else [trained_on]
    options = {key: content.pop(key) for key in READING_OPTIONS if key in content}
    parameters = content | parameters
    if reference not in plugins.entry_points("models") and (
        ".py:" in reference
        or reference.lower().endswith((".onnx", *TORCH_SUFFIXES))
        or (path.parent / reference).is_dir()
    ):
        reference = str(path.parent / reference)
    for key, value in parameters.items():
        if isinstance(value, str) and (key == "weights" or {".", "/"} & set(value)):
            beside = (path.parent / os.path.expanduser(value)).absolute()  # noqa: PTH111
            if key == "weights" or os.path.exists(beside):  # noqa: PTH110
                parameters[key] = str(beside)
    try:
        spec = resolve_model(reference, parameters | dict(overrides))
        spec = spec.changed(**{key: options[key] for key in options.keys() - overrides.keys()})
    except BenchError as error:
        raise BenchError(f"{path}: {error}") from None
    return replace(
        spec,
        label=path.stem,
        parameter_file=path,
        meant_for=meant_for,
        tuned_on=tuned_on,
        trained_on=tuple(map(str, trained_on)),
    )
