"""An ONNX file as a model, whichever framework it was exported from."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import file_digest
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.resize import resize_rgb
from saliency_bench.models.base import Model

_Rgb = tuple[float, float, float]


class _Interface(NamedTuple):
    name: str
    dtype: Any
    batched: bool
    channels_first: bool
    sides: list[int]
    """Height and width; 0 where any will do."""
    outputs: list[str]
    data_files: list[Path]
    constants: int


class OnnxModel(Model):
    """A float input gets (scale * value - mean) / std, for values from 0 to 1."""

    thread_safe = True

    file: Path
    scale: float = Field(1, gt=0)
    mean: _Rgb = (0, 0, 0)
    std: _Rgb = (1, 1, 1)
    channels: Literal["rgb", "bgr"] = "rgb"
    """Also the order of `mean` and `std`."""
    output_name: str | None = None

    @property
    def squashes(self) -> bool:  # type: ignore[override]
        return any(self._interface().sides)

    @property
    def caveat(self) -> str:  # type: ignore[override]
        if self._interface().dtype == np.uint8 or {"scale", "mean", "std"} & self.model_fields_set:
            return ""
        return (
            f"was given {self.channels.upper()} from 0 to 1; --set scale, mean and std change that"
        )

    def cache_key(self) -> object:
        return "its files, which are in the weight hashes"

    def weight_hashes(self) -> dict[str, str]:
        return {path.name: file_digest(path) for path in (self.file, *self._interface().data_files)}

    def parameter_count(self) -> int:
        return self._interface().constants

    def load(self, runtime: Runtime) -> Callable[[Array], object]:
        from saliency_bench.models.parts.onnx_session import OnnxSession

        wanted, session = self._interface(), OnnxSession(str(self.file))
        if self.output_name is None and len(wanted.outputs) > 1:
            raise BenchError(
                f"say which output is the map: --set output_name={'|'.join(wanted.outputs)}"
            )
        if self.output_name not in (None, *wanted.outputs):
            raise unknown_name("output_name", str(self.output_name), wanted.outputs)
        if wanted.dtype == np.uint8 and {"scale", "mean", "std"} & self.model_fields_set:
            raise BenchError("it takes bytes, so scale, mean and std do not apply")

        def predict(image: Array) -> Array:
            height, width = (
                fixed or own for fixed, own in zip(wanted.sides, image.shape, strict=False)
            )
            planes = resize_rgb(image, (height, width), "bilinear")
            planes = planes[::-1] if self.channels == "bgr" else planes
            if wanted.dtype == np.uint8:
                planes = np.rint(255 * planes)
            else:
                mean, std = (np.array(v, np.float32)[:, None, None] for v in (self.mean, self.std))
                planes = (self.scale * planes - mean) / std
            values = planes if wanted.channels_first else np.moveaxis(planes, 0, -1)
            values = np.ascontiguousarray(values[None] if wanted.batched else values, wanted.dtype)
            return session.run({wanted.name: values}, self.output_name)

        return predict

    def _interface(self) -> _Interface:
        import onnx

        try:
            graph = onnx.load(self.file, load_external_data=False).graph
        except Exception as error:
            raise BenchError(f"{self.file} is truncated or not an ONNX model ({error}).") from None
        inputs = [i for i in graph.input if i.name not in {t.name for t in graph.initializer}]
        if len(inputs) != 1:
            raise BenchError(f"{self.file} must take one input, the image, not {len(inputs)}.")
        tensor = inputs[0].type.tensor_type
        shape = [max(0, dimension.dim_value) for dimension in tensor.shape.dim]
        if len(shape) not in (3, 4) or (shape[-3] == 3) == (shape[-1] == 3):
            raise BenchError(
                f"{self.file} must take 3 x H x W or H x W x 3, with or without a batch axis, but "
                f"its input is {[side or 'any' for side in shape]}."
            )
        data = {e.value for t in graph.initializer for e in t.external_data if e.key == "location"}
        return _Interface(
            inputs[0].name,
            onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type),
            batched=len(shape) == 4,
            channels_first=shape[-3] == 3,
            sides=shape[-2:] if shape[-3] == 3 else shape[-3:-1],
            outputs=[output.name for output in graph.output],
            data_files=[self.file.parent / name for name in sorted(data)],
            constants=sum(math.prod(tensor.dims) for tensor in graph.initializer),
        )
