"""The scene bank: one extreme learning machine and one descriptor for each training image."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from saliency_bench.core.arrays import Array
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import resize
from saliency_bench.models.baselines import prior_share
from saliency_bench.models.iseel import GRID
from saliency_bench.models.iseel.features import FeatureTransform
from saliency_bench.models.runtime import Runtime
from saliency_bench.models.trainable import Example

if TYPE_CHECKING:
    from saliency_bench.models.iseel import Iseel

_UNITS_AT_ONCE = 100


def _identity(picture: Picture) -> Array:
    hashes = picture.content_hash, picture.pixel_hash
    return np.array([int(text[:16], 16) for text in hashes], np.uint64)


def hidden_layer(model: "Iseel", identity: Array, inputs: int) -> tuple[Array, Array]:
    """A unit's random weights and biases.

    They follow from its own image alone, so a bank without one image holds the same other units.
    """
    stream = np.random.RandomState([model.seed, int(identity[1]) % 2**32])
    return stream.uniform(-1, 1, (model.hidden, inputs)), stream.uniform(0, 1, model.hidden)


def fit_bank(model: "Iseel", examples: Sequence[Example], runtime: Runtime) -> dict[str, Array]:
    transform = FeatureTransform(model, runtime)

    def train_unit(example: Example) -> dict[str, Array]:
        picture = example.picture()
        identity, cells = _identity(picture), transform.cells(picture)
        weights, biases = hidden_layer(model, identity, cells.shape[1])
        activations = 1 / (1 + np.exp(-(cells @ weights.T + biases)))
        density = example.density()
        target = resize(density / density.max(), GRID, "bilinear").ravel()
        return {
            "identities": identity,
            "descriptors": transform.descriptor(picture),
            "output_weights": np.linalg.lstsq(activations, target)[0].astype(np.float32),
            "prior_shares": prior_share(example, GRID),
        }

    units = list(runtime.map(train_unit, examples, "Fitting iSEEL"))
    bank = {part: np.stack([unit[part] for unit in units]) for part in units[0]}
    return bank | {"inputs": np.array(transform.cells(examples[0].picture()).shape[1])}


class Ensemble:
    def __init__(self, model: "Iseel", runtime: Runtime) -> None:
        self._transform = FeatureTransform(model, runtime)
        self._bank = bank = model.fitted().arrays()
        self._descriptors = bank["descriptors"].astype(np.float32)
        self._device, self._training = runtime.device, model.training()
        units, inputs = len(bank["identities"]), int(bank["inputs"])
        weights = np.empty((units, model.hidden, inputs), np.float32)
        biases = np.empty((units, model.hidden, 1), np.float32)
        for unit, identity in enumerate(bank["identities"]):
            weights[unit], biases[unit, :, 0] = hidden_layer(model, identity, inputs)
        self._layers = [
            torch.split(torch.from_numpy(layer).to(runtime.device), _UNITS_AT_ONCE)
            for layer in (weights, biases, bank["output_weights"][:, None])
        ]

    def retrieve(self, picture: Picture) -> Array:
        """The bank's units, from the most similar scene to the least, without the image's own."""
        others = np.flatnonzero(self._training.other_than(picture))
        offsets = self._descriptors[others] - self._transform.descriptor(picture)
        return others[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")]

    def __call__(self, picture: Picture) -> Array:
        nearest_first = self.retrieve(picture)
        outputs = self._unit_outputs(self._transform.cells(picture))[nearest_first]
        counts = self._bank["prior_shares"][nearest_first].sum(axis=0, dtype=np.float64)
        rows = [(counts / counts.max())[None], outputs.reshape(-1, *GRID)]
        return np.concatenate(rows, dtype=np.float16)

    def _unit_outputs(self, cells: Array) -> Array:
        features = torch.from_numpy(cells).to(self._device).T
        outputs = [
            mixing @ (weights @ features).add_(biases).sigmoid_()
            for weights, biases, mixing in zip(*self._layers, strict=True)
        ]
        return torch.cat(outputs).tanh_().cpu().numpy()
