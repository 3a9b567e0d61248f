"""The features and targets that heads learn from."""

import math
from collections.abc import Callable, Iterator, Sequence

import safetensors.numpy
import torch

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.execution.checkpoint import Arrays
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.models.builtin.dino.base import HeadsOnFeatures
from saliency_bench.models.builtin.dino.features import Standardiser
from saliency_bench.models.builtin.dino.targets import target
from saliency_bench.models.trainable import Example

_SAMPLED = 200
_BYTES_KEPT_ON_A_GPU = 2_500_000_000
_EXTRACTING = {False: "Extracting features", True: "Extracting features of mirror images"}


class TrainingImages:
    """Keeps the features on disk, so that memory does not grow with the dataset."""

    def __init__(
        self, model: HeadsOnFeatures, examples: Sequence[Example], runtime: Runtime
    ) -> None:
        self._checkpoint, self._device = runtime.checkpoint(), runtime.device
        self._backbones, self._room = len(model.inputs), _BYTES_KEPT_ON_A_GPU
        self._on_device: dict[tuple[int, bool], list[torch.Tensor]] = {}
        self._standardise: Callable[[list[torch.Tensor]], list[torch.Tensor]] = list
        self.targets: list[Array] = []
        for arrays in _extracted(model, examples, runtime, mirrored=False):
            self.targets.append(arrays["target"])
            self.channels = [arrays[str(n)].shape[-1] for n in range(self._backbones)]
        self.shapes = [example.stimulus.shape for example in examples]
        self.has_mirrored = bool(model.mirrored_inputs)
        if self.has_mirrored:
            for _ in _extracted(model, examples, runtime, mirrored=True):
                pass

    def standardise(self) -> dict[str, Array]:
        """Standardise all features from now on, and return the arrays that `Standardiser` needs."""
        sample = range(0, len(self.targets), math.ceil(len(self.targets) / _SAMPLED))
        arrays = Standardiser.measure(self._read(index, mirrored=False) for index in sample)
        self._standardise = Standardiser(arrays, self._device)
        return arrays

    def features(
        self, indices: Sequence[int], dtype: torch.dtype, *, mirrored: bool = False
    ) -> list[torch.Tensor]:
        """Each backbone's features for a batch of images that have the same shape."""
        images = (self._read(index, mirrored=mirrored) for index in indices)
        features = [torch.stack(each) for each in zip(*images, strict=True)]
        return [one.to(dtype) for one in self._standardise(features)]

    def _read(self, index: int, *, mirrored: bool) -> list[torch.Tensor]:
        if (index, mirrored) in self._on_device:
            return self._on_device[index, mirrored]
        if (arrays := self._checkpoint.load((_EXTRACTING[mirrored], index))) is None:
            raise BenchError(
                "the features were deleted during the fit, perhaps by bench cache clear"
            )
        features = [
            torch.from_numpy(arrays[str(n)]).to(self._device) for n in range(self._backbones)
        ]
        if self._device != "cpu" and self._room > 0:
            self._on_device[index, mirrored] = features
            self._room -= sum(one.nbytes for one in features)
        return features


def _extracted(
    model: HeadsOnFeatures, examples: Sequence[Example], runtime: Runtime, *, mirrored: bool
) -> Iterator[Arrays]:
    inputs = model.mirrored_inputs if mirrored else model.inputs
    extract = DeviceNetwork(f"{__package__}.features:Features", runtime, inputs)
    key = ("dino", inputs, mirrored, model.backbone_hashes(), runtime.device, runtime.precision)

    def prepare(example: Example) -> Arrays:
        picture = example.picture()

        def packed() -> bytes:
            each = extract(picture.pixels[:, ::-1].copy() if mirrored else picture.pixels)
            return safetensors.numpy.save({str(n): one for n, one in enumerate(each)})

        stored = runtime.cache.remember((key, picture.content_hash), packed)
        features = safetensors.numpy.load(stored)
        if mirrored:
            return features
        rows, columns = (model.upscale * side for side in features["0"].shape[:2])
        return features | {"target": target(example, (rows, columns), model.target_spread)}

    return runtime.map_resumably(prepare, examples, _EXTRACTING[mirrored])
