"""Plain functions, classes and torch modules as models."""

import inspect
import sys
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any, get_args

from pydantic import Field

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.vocabulary import Activation
from saliency_bench.execution.device import check_device
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.planes import rgb_planes
from saliency_bench.models.base import Model

_DECLARATIONS = ("activation", "output", "trained_on")


class PlainModel(Model):
    """`arguments` go to a class's constructor, or to a function after the image.

    The target declares `activation`, `output`, `trained_on` and `cache_key` as attributes.
    """

    target: Any = Field(exclude=True, repr=False)
    arguments: dict[str, Any] = Field(default_factory=dict)

    @property
    def activation(self) -> Any:  # type: ignore[override]
        return _declared(self.target, "activation")

    @property
    def output(self) -> Any:  # type: ignore[override]
        return _declared(self.target, "output")

    @property
    def trained_on(self) -> Any:  # type: ignore[override]
        return _declared(self.target, "trained_on") or ()

    @property
    def uses_torch(self) -> bool:  # type: ignore[override]
        return _is_torch_module(self.target if isinstance(self.target, type) else type(self.target))

    def cache_key(self) -> object:
        key = getattr(self.target, "cache_key", None)
        if callable(key) and isinstance(self.target, type):
            return getattr(self.target(**self.arguments), "cache_key")()  # noqa: B009
        return key() if callable(key) else key

    def parameter_count(self) -> int | None:
        if not self.uses_torch:
            return None
        module: Any = (
            self.target(**self.arguments) if isinstance(self.target, type) else self.target
        )
        return sum(parameter.numel() for parameter in module.parameters())

    def load(self, runtime: Runtime) -> Callable[[Array], object]:
        is_class = isinstance(self.target, type)
        instance = self.target(**self.arguments) if is_class else self.target
        for name in _DECLARATIONS:
            if _declared(instance, name) != _declared(self.target, name):
                raise BenchError(
                    f"set {name} on the class, since it is needed before __init__ runs"
                )
        if _is_torch_module(type(instance)):
            return _module_predictor(instance, runtime)
        function = getattr(instance, "predict", instance)
        return partial(function, **({} if is_class else self.arguments))


def _declared(target: object, name: str) -> object:
    """A network may well have a layer called `output`, or a setting `activation = "relu"`."""
    value = getattr(target, name, None)
    if name == "activation":
        code = target if isinstance(target, type) or inspect.isroutine(target) else type(target)
        # A misspelt name counts as a declaration too, so that it is refused.
        meant = get_close_matches(str(value).lower(), get_args(Activation), cutoff=0.7)
        value = value if meant and name not in parameter_names(code) else None
    return value if isinstance(value, str | list | tuple) else None


def parameter_names(target: object) -> list[str]:
    if isinstance(target, Model):
        target = type(target)
    if isinstance(target, type) and issubclass(target, Model):
        return list(target.model_fields)
    if _is_torch_module(type(target)):
        return []
    try:
        signature = inspect.signature(target)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return []
    named = [
        p.name
        for p in signature.parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    return named if isinstance(target, type) else named[1:]


def as_model(target: object, parameters: Mapping[str, Any]) -> Model:
    if isinstance(target, Model):
        return target.changed(**parameters) if parameters else target
    if isinstance(target, type) and issubclass(target, Model):
        return target.configured(parameters)
    if not callable(target) and not hasattr(target, "predict"):
        raise BenchError(
            f"A {type(target).__name__} is not a model: it cannot predict or be called."
        )
    known = parameter_names(target)
    for key in parameters:
        if key not in known:
            raise unknown_name("parameter", key, known)
    return PlainModel(target=target, arguments=dict(parameters))


def _is_torch_module(kind: type) -> bool:
    return "torch" in sys.modules and issubclass(kind, sys.modules["torch"].nn.Module)


def _module_predictor(module: Any, runtime: Runtime) -> Callable[[Array], object]:
    import copy

    import torch

    check_device(runtime.device)
    # A copy, so that evaluating in the middle of training leaves the caller's module as it was.
    network = copy.deepcopy(module).to(runtime.device)
    try:
        network.eval()
    except NotImplementedError:  # A module from torch.export keeps the mode of its export.
        for part in network.modules():
            part.training = False
    dtype = next((p.dtype for p in network.parameters()), torch.float32)

    def predict(image: Array) -> object:
        with torch.no_grad():
            return network(torch.from_numpy(rgb_planes(image))[None].to(runtime.device, dtype))

    return predict
