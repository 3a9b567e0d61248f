"""Models that learn from fixations, and the folders that hold what they learned."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest, read_versioned_json, write_atomically
from saliency_bench.core.fixations import Fixations
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.models.base import Model, Training
from saliency_bench.models.runtime import Runtime

FORMAT_VERSION = 1
RECORD_NAME = "model.json"
SHIPPED = Path(__file__).with_name("weights")


@dataclass(frozen=True)
class Example:
    """One training image. Points are None where the dataset has only densities."""

    stimulus: Stimulus
    fixations: Fixations | None
    density: Callable[[], Array]

    def picture(self) -> Picture:
        return Picture(self.stimulus)


@dataclass(frozen=True)
class Fitted:
    """A folder of `model.json` and the weight file that it names."""

    folder: Path
    record: Mapping[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Fitted":
        path = folder / RECORD_NAME
        if not path.is_file():
            raise BenchError(f"{folder} is not a fitted model: it has no {RECORD_NAME}.")
        return _read_fitted(path.absolute(), file_digest(path))

    @classmethod
    def write(cls, folder: Path, record: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, allow_pickle=False, **arrays)
        checksum = sha256(buffer.getvalue()).hexdigest()
        # The record goes last and names its own weights, so an earlier fit stays whole until then.
        name = f"weights-{checksum[:12]}.npz"
        earlier = cls.read(folder).weight_file if (folder / RECORD_NAME).exists() else None
        write_atomically(folder / name, buffer.getvalue())
        full = {"format_version": FORMAT_VERSION, "weights": name, "sha256": checksum, **record}
        write_atomically(folder / RECORD_NAME, json.dumps(full, indent=1) + "\n")
        if earlier and earlier.name != name:
            earlier.unlink(missing_ok=True)

    @property
    def weight_file(self) -> Path:
        return self.folder / Path(self.record["weights"]).name

    def checksum(self) -> str:
        if not self.weight_file.is_file() or file_digest(self.weight_file) != self.record["sha256"]:
            raise BenchError(f"{self.weight_file} is missing or damaged; fit the model again.")
        return str(self.record["sha256"])

    def arrays(self) -> dict[str, Array]:
        self.checksum()
        with np.load(self.weight_file, allow_pickle=False) as stored:
            return dict(stored)


@lru_cache(maxsize=32)
def _read_fitted(path: Path, content_hash: str) -> Fitted:
    record = read_versioned_json(path, FORMAT_VERSION)
    missing = {"model", "model_name", "parameters", "training", "weights", "sha256"} - set(record)
    if missing:
        raise BenchError(f"{path} is damaged: it lacks {', '.join(sorted(missing))}.")
    return Fitted(path.parent, record)


class TrainableModel(Model):
    """Define `fit`; `load` then reads what it returned from `self.fitted().arrays()`."""

    weights: Path | None = None
    """A fitted folder. By default, the one shipped with the package."""

    leaves_one_out: ClassVar[bool] = False
    """On a training image, it predicts as if it had never seen that image."""

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        raise NotImplementedError

    def starting_point(self) -> "TrainableModel | None":
        """The fitted model that `fit` continues from, whose training images it inherits."""
        return None

    def fit_settings(self) -> dict[str, Any]:
        """The parameters that the weights depend on."""
        return self.model_dump(mode="json", exclude={"weights", *self.render_parameters})

    def fitted(self) -> Fitted:
        name = self.name or type(self).__name__
        if self.weights is None and not (SHIPPED / name / RECORD_NAME).exists():
            raise BenchError(f"{name} has no weights yet: run bench fit, and use its --out folder.")
        fitted = Fitted.read(self.weights or SHIPPED / name)
        if fitted.record["model_name"] != name:
            raise BenchError(f"{fitted.folder} holds {fitted.record['model_name']}, not {name}.")
        for key, value in self.fit_settings().items():
            stored = fitted.record["parameters"].get(key, value)
            if stored != value:
                raise BenchError(
                    f"The weights of {name} were fitted with {key} = {stored}, not {value}. "
                    "Run bench fit with that setting, and pass its --out folder as --model."
                )
        return fitted

    def training(self) -> Training:
        record = self.fitted().record["training"]
        return Training(
            dataset=record["dataset"],
            file_hashes=frozenset(record["file_hashes"]),
            pixel_hashes=frozenset(record["pixel_hashes"]),
            shapes=frozenset((height, width) for height, width in record["shapes"]),
            leaves_one_out=self.leaves_one_out,
            simulated=record["simulated"],
        )

    def weight_hashes(self) -> dict[str, str]:
        return {"fitted": self.fitted().checksum()}


def identities(picture: Picture) -> Array:
    """What a leave-one-out model stores to recognise a training image: its two hashes."""
    hashes = picture.content_hash, picture.pixel_hash
    return np.array([int(text[:16], 16) for text in hashes], np.uint64)


def other_images(stored: Array, picture: Picture) -> Array:
    """Which rows of stored identities are not this picture."""
    others: Array = (stored != identities(picture)).all(axis=1)
    if not others.any():
        raise BenchError("the model was fitted on this image alone, so nothing is left without it")
    return others
