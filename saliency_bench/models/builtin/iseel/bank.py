"""The scene bank: one extreme learning machine and one descriptor for each training image."""

from collections.abc import Callable, Sequence

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.execution.device import DeviceNetwork
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.imaging.resize import resize
from saliency_bench.models.builtin.baselines import fixation_counts
from saliency_bench.models.builtin.iseel.features import FeatureTransform
from saliency_bench.models.builtin.iseel.parameters import GRID, IseelParameters
from saliency_bench.models.trainable import Example


def _identity(picture: Picture) -> Array:
    hashes = picture.content_hash, picture.pixel_hash
    return np.array([int(text[:16], 16) for text in hashes], np.uint64)


def hidden_layer(model: IseelParameters, identity: Array, inputs: int) -> tuple[Array, Array]:
    """A unit's random weights and biases.

    They are seeded by the unit's own image, so leaving an image out changes no other unit.
    """
    generator = np.random.RandomState([model.seed, int(identity[1]) % 2**32])
    return generator.uniform(-1, 1, (model.hidden, inputs)), generator.uniform(0, 1, model.hidden)


def fit_bank(
    model: IseelParameters, examples: Sequence[Example], runtime: Runtime
) -> dict[str, Array]:
    transform = FeatureTransform(model, runtime)

    def train_unit(example: Example) -> dict[str, Array]:
        picture = example.picture()
        identity, (cells, descriptor) = _identity(picture), transform(picture)
        weights, biases = hidden_layer(model, identity, cells.shape[1])
        activations = 1 / (1 + np.exp(-(cells @ weights.T + biases)))
        density = example.density()
        target = resize(density / density.max(), GRID, "bilinear").ravel()
        return {
            "identities": identity,
            "descriptors": descriptor,
            "output_weights": np.linalg.lstsq(activations, target)[0].astype(np.float32),
            "prior_shares": fixation_counts(example, GRID),
            "inputs": np.array(cells.shape[1]),
        }

    units = list(runtime.map_resumably(train_unit, examples, "Fitting iSEEL"))
    bank = {part: np.stack([unit[part] for unit in units]) for part in units[0]}
    return bank | {"inputs": bank["inputs"][0]}


def unit_layers(model: IseelParameters) -> tuple[Array, Array, Array]:
    """All units' hidden weights (units x hidden x inputs), biases and output weights."""
    bank = model.fitted().arrays()
    units, inputs = len(bank["identities"]), int(bank["inputs"])
    weights = np.empty((units, model.hidden, inputs), np.float32)
    biases = np.empty((units, model.hidden), np.float32)
    for unit, identity in enumerate(bank["identities"]):
        weights[unit], biases[unit] = hidden_layer(model, identity, inputs)
    return weights, biases, bank["output_weights"]


class Ensemble:
    def __init__(self, model: IseelParameters, runtime: Runtime) -> None:
        self._transform, self._training = FeatureTransform(model, runtime), model.training()
        bank = model.fitted().arrays()
        self._descriptors = bank["descriptors"].astype(np.float32)
        self._prior_shares = bank["prior_shares"].astype(np.float64)
        self._units: Callable[[Array], list[Array]]
        if runtime.precision == "int8":
            from saliency_bench.models.builtin.iseel.int8 import Int8Units

            self._units = Int8Units(*unit_layers(model))
        else:
            builder = f"{__package__}.torch_steps:Units"
            self._units = DeviceNetwork(builder, runtime, model, model.fitted().checksum())

    def retrieve(self, picture: Picture, descriptor: Array | None = None) -> Array:
        """The bank's units, from the most similar scene to the least, without the image's own."""
        if descriptor is None:
            descriptor = self._transform(picture).descriptor
        others = np.flatnonzero(self._training.other_than(picture))
        distances = np.linalg.norm(self._descriptors[others] - descriptor, axis=1)
        return others[np.argsort(distances, kind="stable")]

    def __call__(self, picture: Picture) -> Array:
        cells, descriptor = self._transform(picture)
        nearest_first = self.retrieve(picture, descriptor)
        outputs = self._units(cells)[0][nearest_first]
        counts = self._prior_shares[nearest_first].sum(axis=0)
        rows = [(counts / counts.max())[None], outputs.reshape(-1, *GRID)]
        return np.concatenate(rows, dtype=np.float16)
