"""Errors for model files that bench does not run itself, each with a plug-in that would run it."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

from saliency_bench.core.archives import open_zip
from saliency_bench.core.errors import BenchError

TORCH_SUFFIXES = (".pt", ".pth", ".pt2", ".ckpt", ".safetensors", ".pth.tar", ".torchscript")

_TORCH_PLUGIN = """\
import torch

{loading}

def predict(image):  # H x W x 3 bytes, RGB
    batch = torch.from_numpy(image).permute(2, 0, 1)[None] / 255
    # Resize and standardise the batch here, as the network was trained.{resizing}
    with torch.no_grad():
        return network(batch)
"""
_EXPORTED = """\
program = torch.export.load({file!r})
network = program.module()
size = program.example_inputs[0][0].shape[-2:]  # The input size that it was exported with."""
_RESIZING = '\n    batch = torch.nn.functional.interpolate(batch, size, mode="bilinear")'
_TORCHSCRIPT = 'network = torch.jit.load({file!r}, map_location="cpu").eval()'
_STATE_DICT = """\
from my_code import MyNetwork  # Replace these names with your own.

network = MyNetwork().eval()
# A training checkpoint holds the weights under a key, such as ["state_dict"].
network.load_state_dict(torch.load({file!r}, map_location="cpu"))"""
_SAFETENSORS = """\
from my_code import MyNetwork  # Replace these names with your own.
from safetensors.torch import load_model

network = MyNetwork().eval()
load_model(network, {file!r})"""

_ONNX_PLUGIN = """\
import numpy as np
import onnxruntime
from PIL import Image

session = onnxruntime.InferenceSession({file!r})

def predict(image):  # H x W x 3 bytes, RGB
    height, width = {size}
    pixels = np.asarray(Image.fromarray(image).resize((width, height), Image.BILINEAR))
    # Check each input against the network's training. A clip repeats the image in every frame.
    # Zeros are a uniform centre bias only if the network takes it as a log density.
    inputs = {{
        {inputs},
    }}
    maps = np.squeeze(session.run(None, inputs)[0])  # The first output is taken as the map.
    return maps.reshape(-1, *maps.shape[-2:])[-1]  # Of a clip, the last frame's map.
"""


def torch_file_error(path: Path) -> BenchError:
    """Tells the kinds of file apart by their members' names, since loading one can run code."""
    members, resizing = set(), ""
    if zipfile.is_zipfile(path):
        with open_zip(path) as archive:
            members = {Path(name).name for name in archive.namelist()}
    unsafe = "which can run code as it is loaded. If you trust the file, load it in a plug-in"
    if members & {"archive_format", "serialized_exported_program.json"}:
        cause, loading, resizing = f"is a torch.export file, {unsafe}", _EXPORTED, _RESIZING
    elif "constants.pkl" in members:
        cause, loading = f"is a TorchScript file, {unsafe}", _TORCHSCRIPT
    else:
        cause = (
            "is a checkpoint (a state dict or a pickled network), which cannot run without the "
            "network's Python class. Build the network in a plug-in"
        )
        loading = _SAFETENSORS if path.suffix.lower() == ".safetensors" else _STATE_DICT
    plugin = _TORCH_PLUGIN.format(
        loading=loading.format(file=str(path.absolute())), resizing=resizing
    )
    return _error(path, cause, plugin)


def onnx_file_error(path: Path, cause: str, size: str, inputs: Sequence[str]) -> BenchError:
    """`size` and `inputs` are Python source: the height and width, and entries of a dict."""
    plugin = _ONNX_PLUGIN.format(file=str(path), size=size, inputs=",\n        ".join(inputs))
    return _error(path, f"{cause}. Give it its inputs in a plug-in", plugin)


def _error(path: Path, cause: str, plugin: str) -> BenchError:
    return BenchError(
        f"{path} {cause}. Save the code below as wrapper.py and pass --model wrapper.py:predict, "
        f"with --stretch if it resizes every image to one size.\n\n{plugin}"
    )
