"""Any dataset as tensors of one size."""

import operator
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import torch

from saliency_bench.api.arguments import data_request
from saliency_bench.api.options.declaration import with_options
from saliency_bench.api.options.groups import GroundTruthOptions
from saliency_bench.core.arrays import Array, Shape
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError
from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import resize, resize_rgb
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.registry.datasets import DatasetLike
from saliency_bench.scoring.ground_truth import load_truth


class FixationDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """A dataset's images and ground truth as tensors, for a `DataLoader`.

    An item has `id`, `image` (3 x H x W, from 0 to 1), `density` (H x W, with sum 1) and `points`
    (H x W counts of fixations). A dataset that has only densities gives no `points`.

    >>> item = FixationDataset("demo", "train", size=(30, 40))[0]
    >>> tuple(item["image"].shape), int(item["points"].sum())
    ((3, 30, 40), 84)
    """

    @with_options
    def __init__(
        self,
        dataset: DatasetLike,
        split: str | None = None,
        size: Sequence[int] | None = None,
        *,
        flip: bool = False,
        **options: Unpack[GroundTruthOptions],
    ) -> None:
        """Open the dataset. Images are read as they are asked for.

        Parameters
        ----------
        dataset : str, path or Dataset
            A registered name, a folder of your own data, or either as `NAME:SPLIT`.
        split : str, optional
            Use only this part of the dataset.
        size : (int, int), optional
            The height and width of every item. By default each image keeps its own size.
        flip : bool, default False
            Mirror half of the items, chosen by torch's random generator.

        Raises
        ------
        BenchError
            If the dataset is faulty, or its densities need a sigma and it has none.
        """
        self._size, self._flip = None if size is None else _checked(size), flip
        request = data_request(dataset, {**options, "split": split})
        truth = load_truth(request, get_protocol(options["protocol"]), Cache())
        if truth.computes_density:
            truth.require_sigma("FixationDataset")
        self._truth = truth
        self._stimuli = [s for s in request.images_of(truth.dataset) if truth.has_truth(s)]

    def __len__(self) -> int:
        return len(self._stimuli)

    def __getitem__(self, index: int) -> dict[str, Any]:
        stimulus = self._stimuli[index]
        size = self._size or stimulus.shape
        density = resize(self._truth.density(stimulus), size, "bilinear")
        planes = {
            "image": resize_rgb(Picture(stimulus).pixels, size, "bilinear").clip(0, 1),
            "density": density / density.sum(dtype=np.float64),
        }
        if self._truth.fixated:
            planes["points"] = _counts(*self._truth.fixated[stimulus.id], size)
        step = -1 if self._flip and torch.rand(()) < 0.5 else 1
        return {"id": stimulus.id} | {
            name: torch.from_numpy(np.array(values[..., ::step], np.float32, order="C"))
            for name, values in planes.items()
        }


def _counts(points: Fixations, shape: Shape, size: Shape) -> Array:
    """Moving the points, where resizing their map would lose or smear them."""
    y, x = (
        np.minimum(at * new / old, new - 1).astype(np.intp)
        for at, old, new in zip((points.y, points.x), shape, size, strict=True)
    )
    return np.bincount(y * size[1] + x, points.weight, size[0] * size[1]).reshape(size)


def _checked(size: Sequence[int]) -> Shape:
    try:
        height, width = map(operator.index, size)
    except (TypeError, ValueError):
        height = width = 0
    if min(height, width) < 1:
        raise BenchError(f"size must be (height, width) in pixels, not {size!r}.")
    return height, width
