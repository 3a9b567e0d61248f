"""Torch networks as functions of one image's arrays, on a CPU or on a GPU.

On a CPU, each job calls the network itself. A GPU belongs to one thread, which takes all waiting
images of one size as a batch, from this process and from its workers; those never import torch.
"""

import pkgutil
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.relay import in_parent, is_worker
from saliency_bench.execution.runtime import Runtime

_Value = TypeVar("_Value")
_LARGEST_BATCH, _LARGEST_BATCH_BYTES = 16, 50_000_000
_OWNER_NAME = "saliency-bench-device"

_owner = ThreadPoolExecutor(1, _OWNER_NAME)
_building = threading.Lock()
_built: "weakref.WeakValueDictionary[_Recipe, _Batcher]" = weakref.WeakValueDictionary()


class _Recipe(NamedTuple):
    builder: str
    arguments: tuple[Hashable, ...]
    device: str
    precision: str


class DeviceNetwork:
    """`builder` names, as `module:Class`, a class that takes a runtime and the arguments.

    An instance of it maps a batch, as a tensor on the device, to a sequence of such tensors.
    """

    def __init__(self, builder: str, runtime: Runtime, *arguments: Hashable) -> None:
        self._recipe = _Recipe(builder, arguments, runtime.device, runtime.precision)
        self._held = None if is_worker() and runtime.device != "cpu" else _batcher(self._recipe)

    def __call__(self, values: Array) -> list[Array]:
        return self._held.run(values) if self._held else in_parent(_run, self._recipe, values)


def on_device_thread(device: str, function: Callable[..., _Value], *arguments: object) -> _Value:
    """Call a function on the one thread that uses the GPU. Apple's MPS aborts if several do."""
    if device == "cpu" or _is_owner():
        return function(*arguments)
    return _owner.submit(_in_full_precision, function, *arguments).result()


def check_device(device: str) -> None:
    import torch

    kind, _, index = device.partition(":")
    missing = (kind == "cuda" and torch.cuda.device_count() <= int(index or 0)) or (
        kind == "mps" and not torch.backends.mps.is_available()
    )
    if missing:
        raise BenchError(f"torch finds no '{device}' device here; use --device cpu.")


def _is_owner() -> bool:
    return threading.current_thread().name.startswith(_OWNER_NAME)


def _in_full_precision(function: Callable[..., _Value], *arguments: object) -> _Value:
    """Turn off TF32, with which CUDA rounds float32 to ten bits in convolutions.

    torch has two sets of flags for this, and raises an error when code reads the older set while
    the two disagree. So both are set, and both are restored.
    """
    import torch

    backends: Any = torch.backends
    cudnn = backends.cudnn
    flags = cudnn, cudnn.conv, cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul
    before = [flag.fp32_precision for flag in flags]
    _, convolutions, _, on_cuda, on_cpu = before
    try:
        torch.set_float32_matmul_precision("highest")
        cudnn.allow_tf32, cudnn.fp32_precision = False, "ieee"
        return function(*arguments)
    finally:
        cudnn.allow_tf32 = convolutions == "tf32"
        reduced = "medium" if on_cpu == "bf16" else "high"
        torch.set_float32_matmul_precision(reduced if on_cuda == "tf32" else "highest")
        for flag, setting in zip(flags, before, strict=True):
            flag.fp32_precision = setting


def _run(recipe: _Recipe, values: Array) -> list[Array]:
    return _batcher(recipe).run(values)


def _batcher(recipe: _Recipe) -> "_Batcher":
    return _built.get(recipe) or on_device_thread(recipe.device, _build, recipe)


def _build(recipe: _Recipe) -> "_Batcher":
    with _building:
        if (batcher := _built.get(recipe)) is None:
            check_device(recipe.device)
            runtime = Runtime(recipe.device, recipe.precision)
            forward = pkgutil.resolve_name(recipe.builder)(runtime, *recipe.arguments)
            batcher = _built[recipe] = _Batcher(forward, recipe.device)
        return batcher


class _Batcher:
    def __init__(self, forward: Callable[[Any], Sequence[Any]], device: str) -> None:
        self._forward, self._device = forward, device
        self._waiting: dict[Future[list[Array]], Array] = {}

    def run(self, values: Array) -> list[Array]:
        if self._device == "cpu":
            return self._compute([values])[0]
        own: Future[list[Array]] = Future()
        self._waiting[own] = values
        if _is_owner():
            self._serve(own)
        else:  # Do not wait for this call, since an earlier batch may include the image.
            _owner.submit(self._serve, own)
        return own.result()

    def _serve(self, first: Future[list[Array]]) -> None:
        """Run one image in a batch with the waiting images of the same size."""
        if first.done():
            return
        waiting = self._waiting.copy()
        alike = [f for f in waiting if f is not first and waiting[f].shape == waiting[first].shape]
        room = min(_LARGEST_BATCH, _LARGEST_BATCH_BYTES // waiting[first].nbytes)
        batch = [first, *alike][: max(1, room)]
        try:
            inputs = [self._waiting.pop(future) for future in batch]
            outputs = _in_full_precision(self._compute, inputs)
        except Exception as error:
            for future in batch:
                future.set_exception(error)
        else:
            for future, output in zip(batch, outputs, strict=True):
                future.set_result(output)

    def _compute(self, inputs: list[Array]) -> list[list[Array]]:
        import torch

        with torch.inference_mode():
            batch = torch.stack([torch.from_numpy(one).to(self._device) for one in inputs])
            outputs = [output.cpu().numpy() for output in self._forward(batch)]
        return [[output[index] for output in outputs] for index in range(len(inputs))]
