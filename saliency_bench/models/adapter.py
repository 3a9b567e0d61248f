"""Plain functions, classes and torch modules as models."""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from pydantic import Field

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.imaging.planes import rgb_planes
from saliency_bench.models.base import Model
from saliency_bench.models.runtime import Runtime


class Adapter(Model):
    """`arguments` go to a class's constructor, or to a function after the image."""

    target: Any = Field(exclude=True, repr=False)
    arguments: dict[str, Any] = Field(default_factory=dict)

    def load(self, runtime: Runtime) -> Callable[[Array], object]:
        is_class = isinstance(self.target, type)
        instance = self.target(**self.arguments) if is_class else self.target
        if _is_torch_module(type(instance)):
            return _module_predictor(instance, runtime)
        function = getattr(instance, "predict", instance)
        return partial(function, **({} if is_class else self.arguments))


class _DensityAdapter(Adapter):
    output = "density"


class _TorchAdapter(Adapter):
    uses_torch = True


class _TorchDensityAdapter(_DensityAdapter, _TorchAdapter):
    uses_torch = True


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
    density = getattr(target, "output", None) == "density"
    if _is_torch_module(target if isinstance(target, type) else type(target)):
        adapter: type[Adapter] = _TorchDensityAdapter if density else _TorchAdapter
    else:
        adapter = _DensityAdapter if density else Adapter
    return adapter(target=target, arguments=dict(parameters))


def _is_torch_module(kind: type) -> bool:
    return "torch" in sys.modules and issubclass(kind, sys.modules["torch"].nn.Module)


def _module_predictor(module: Any, runtime: Runtime) -> Callable[[Array], object]:
    import copy

    import torch

    runtime.check_device()
    # A copy, so that evaluating in the middle of training leaves the caller's module as it was.
    network = copy.deepcopy(module).to(runtime.device).eval()
    dtype = next((p.dtype for p in network.parameters()), torch.float32)

    def predict(image: Array) -> object:
        with torch.no_grad():
            return network(torch.from_numpy(rgb_planes(image))[None].to(runtime.device, dtype))

    return predict
