"""UNISAL's still-image path, with the authors' weights."""

import re
from pathlib import Path
from typing import ClassVar

import numpy as np
from PIL import Image

from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.downloads import Download, authors_file
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import resize
from saliency_bench.models.base import Model, Responder, Traits

RELEASE_URL = (
    "https://raw.githubusercontent.com/rdroste/unisal/0440df77f6fb4c93bb6f5ba1aa8cf543061ffc56"
    "/training_runs/pretrained_unisal"
)
_CELL = 32
_GRIDS = [(r, c) for r in range(7, 14) for c in range(7, 14) if 100 <= r * c <= 120]


class Unisal(Model):
    """A MobileNet density, trained on SALICON and videos (the authors' weights, downloaded)."""

    name = "unisal"
    citation = "Droste, Jiao and Noble, Unified image and video saliency modeling, ECCV 2020"
    output = "blurred-density"
    trained_on = ("salicon",)
    thread_safe = True
    uses_torch = True
    traits = Traits(feeds_device=True)
    file: ClassVar[str] = "weights_best.pth"
    sha256: ClassVar[str] = "4a9157411f1741d588b15670d15295e998805648b8b6348599fe447298338481"

    weights: Path | None = None
    """A folder with the authors' file, in place of the download."""

    def responder(self, runtime: Runtime) -> Responder:
        network = DeviceNetwork(f"{__name__}.network:StillImagePath", runtime, self._path())

        def respond(picture: Picture) -> Array:
            height, width = input_size(picture.shape)
            # The authors' own filter, which is part of what the weights have learned.
            small = Image.fromarray(picture.pixels).resize(
                (width, height), Image.Resampling.LANCZOS
            )
            return network(np.array(small))[0]

        return respond

    def render(self, response: Array, shape: Shape) -> Array:
        density: Array = np.exp(resize(response - response.max(), shape, "bilinear"))
        return density

    def parameter_count(self) -> int:
        import torch

        state = torch.load(self._path(), "cpu", weights_only=True)
        unused = re.compile("rnn|dhf1k|hollywood|ucfsports|running_|num_batches", re.IGNORECASE)
        return sum(one.numel() for name, one in state.items() if not unused.search(name))

    def _path(self) -> Path:
        published = Download(f"{RELEASE_URL}/{self.file}", self.file, f"sha256:{self.sha256}")
        return authors_file(published, self.weights).absolute()

    def weight_hashes(self) -> dict[str, str]:
        return {self.file: self.sha256}


class UnisalMit1003(Unisal):
    """UNISAL, trained further on MIT1003 (the authors' weights, downloaded)."""

    name = "unisal-mit1003"
    trained_on = ("salicon", "mit1003")  # type: ignore[assignment]
    file = "weights_ft_mit1003.pth"
    sha256 = "a6de8ea27d812cfc3fbc2b8cab59862a8e48aaf4d512e670468d3b6972a81262"


def input_size(shape: Shape) -> Shape:
    """Among the sizes that the network was trained on, the nearest to `shape` in aspect ratio.

    >>> input_size((600, 800))
    (288, 384)
    """
    aspect = shape[0] / shape[1]
    rows, columns = max(_GRIDS, key=lambda g: min(aspect, g[0] / g[1]) / max(aspect, g[0] / g[1]))
    return _CELL * rows, _CELL * columns
