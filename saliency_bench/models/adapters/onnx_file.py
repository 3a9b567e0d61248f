"""An ONNX file as a model, whichever framework it was exported from."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import file_digest
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.resize import resize_rgb
from saliency_bench.models.adapters.wrappers import onnx_file_error
from saliency_bench.models.base import Model, Traits

_Rgb = tuple[float, float, float]
_SCALING = {"scale", "mean", "std"}


class _Input(NamedTuple):
    name: str
    dtype: Any
    shape: list[int]
    """0 stands for an axis of any length."""

    @property
    def axes(self) -> str:
        """One letter for each axis: batch, time, channel, height, width. Empty if not an image."""
        layouts = ("chw", "hwc", "bchw", "bhwc", "btchw", "bthwc", "bcthw")
        found = [a for a in layouts if len(a) == len(self.shape) and self.shape[a.index("c")] == 3]
        return found[0] if len(found) == 1 else ""

    def length(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    def source(self, is_image: bool) -> str:
        """Python source for this input in a plug-in, where `pixels` is the H x W x 3 image."""
        # Any other input with three or more axes is taken to end in a height and a width.
        axes = self.axes or ("hw" if len(self.shape) > 2 else "").rjust(len(self.shape))
        free = {"h": "height", "w": "width"}
        lengths = (str(n or free.get(a, 1)) for n, a in zip(self.shape, axes, strict=True))
        shape = f"[{', '.join(lengths)}]"
        pixels = "pixels" if axes.endswith("c") else "pixels.transpose(2, 0, 1)"
        pixels += "[:, None]" if axes == "bcthw" else ""
        pixels += "" if self.dtype == np.uint8 else " / 255"
        values = f"np.broadcast_to({pixels}, {shape})" if is_image else f"np.zeros({shape})"
        return f"{self.name!r}: {values}.astype(np.{self.dtype})"


class _Interface(NamedTuple):
    image: _Input
    outputs: list[str]
    data_files: list[str]
    """The files of external weights, relative to the model's folder."""
    parameter_count: int


class OnnxModel(Model):
    """A float input is given (scale * value - mean) / std, for pixel values from 0 to 1."""

    thread_safe = True

    file: Path
    scale: float = Field(1, gt=0)
    mean: _Rgb = (0, 0, 0)
    std: _Rgb = (1, 1, 1)
    channels: Literal["rgb", "bgr"] = "rgb"
    """The order of the input's channels, and of the values in `mean` and `std`."""
    output_name: str | None = None

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        image = self._interface().image
        return Traits(squashes=bool(image.length("h") or image.length("w")))

    @property
    def caveat(self) -> str:  # type: ignore[override]
        if self._interface().image.dtype == np.uint8 or _SCALING & self.model_fields_set:
            return ""
        return (
            f"was given {self.channels.upper()} from 0 to 1; --set scale, mean and std change that"
        )

    def cache_key(self) -> object:
        return "its files, which are in the weight hashes"

    def weight_hashes(self) -> dict[str, str]:
        names = self.file.name, *self._interface().data_files
        return {name: file_digest(self.file.parent / name) for name in names}

    def parameter_count(self) -> int:
        return self._interface().parameter_count

    def load(self, runtime: Runtime) -> Callable[[Array], object]:
        from saliency_bench.models.parts.onnx_session import OnnxSession

        (wanted, outputs, *_), session = self._interface(), OnnxSession(str(self.file))
        if self.output_name is None and len(outputs) > 1:
            raise BenchError(f"say which output is the map: --set output_name={'|'.join(outputs)}")
        if self.output_name not in (None, *outputs):
            raise unknown_name("output_name", str(self.output_name), outputs)
        if wanted.dtype == np.uint8 and _SCALING & self.model_fields_set:
            raise BenchError("it takes bytes, so scale, mean and std do not apply")

        def predict(image: Array) -> Array:
            size = wanted.length("h") or image.shape[0], wanted.length("w") or image.shape[1]
            planes = resize_rgb(image, size, "bilinear")
            planes = planes[::-1] if self.channels == "bgr" else planes
            if wanted.dtype == np.uint8:
                planes = np.rint(255 * planes)
            else:
                mean, std = (np.array(v, np.float32)[:, None, None] for v in (self.mean, self.std))
                planes = (self.scale * planes - mean) / std
            # A fixed batch is filled with copies of the image.
            batch = np.broadcast_to(planes, (wanted.length("b") or 1, 1, *planes.shape))
            values = np.einsum(f"btchw->{wanted.axes}", batch).astype(wanted.dtype, order="C")
            maps = session.run({wanted.name: values}, self.output_name)
            if len(batch) == 1 or len(maps) != len(batch):
                return maps
            if np.ptp(maps, axis=0).max() > 1e-3 * np.abs(maps).max():
                raise BenchError(
                    "copies of the image get different maps, so the input's first axis is not a "
                    "batch. Run the file from a plug-in instead; see docs/plugins.md"
                )
            return maps[:1]

        return predict

    def _interface(self) -> _Interface:
        import onnx

        try:
            model = onnx.load(self.file, load_external_data=False)
        except Exception as error:
            raise BenchError(f"{self.file} is truncated or not an ONNX model ({error}).") from None
        weights = {tensor.name for tensor in model.graph.initializer}
        inputs = [
            _Input(
                one.name,
                onnx.helper.tensor_dtype_to_np_dtype(one.type.tensor_type.elem_type or 1),
                [max(0, axis.dim_value) for axis in one.type.tensor_type.shape.dim],
            )
            for one in model.graph.input
            if one.name not in weights
        ]
        tensors = list(_tensors(model))
        return _Interface(
            _image_input(self.file, inputs),
            outputs=[output.name for output in model.graph.output],
            data_files=sorted(
                {e.value for t in tensors for e in t.external_data if e.key == "location"}
            ),
            parameter_count=sum(math.prod(tensor.dims) for tensor in tensors),
        )


def _image_input(file: Path, inputs: list[_Input]) -> _Input:
    """The only input. A file that needs more than one image is refused with a plug-in to copy."""
    image = next((one for one in inputs if one.axes), None)
    if image is None:
        shapes = " and ".join(str([n or "any" for n in one.shape]) for one in inputs)
        raise BenchError(
            f"{file} must take 3 x H x W or H x W x 3, with or without batch and time axes, but it "
            f"takes {shapes or 'nothing'}. Run it from a plug-in instead; see docs/plugins.md."
        )
    if others := [one.name for one in inputs if one is not image]:
        cause = f"takes {' and '.join(others)} besides the image, and bench cannot know the values"
    elif image.length("t") > 1:
        cause = f"takes a clip of {image.length('t')} frames, not one image"
    else:
        return image
    size = ", ".join(str(image.length(a) or f"image.shape[{n}]") for n, a in enumerate("hw"))
    raise onnx_file_error(file, cause, size, [one.source(one is image) for one in inputs])


def _tensors(message: Any) -> Iterator[Any]:
    """Every tensor of a model: also those in nodes, subgraphs, functions and sparse tensors."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(part)
