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
from typing_extensions import TypedDict

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest, read_versioned_json
from saliency_bench.core.fixations import Fixations
from saliency_bench.core.outputs import draft_of, move_in, sole_writer
from saliency_bench.core.validation import validated
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.models.base import Model
from saliency_bench.models.training_record import TrainingRecord

FORMAT_VERSION = 1
RECORD_NAME = "model.json"
SHIPPED = Path(__file__).with_name("weights")


@dataclass(frozen=True)
class Example:
    """One training image. Points are None where the dataset has only densities."""

    stimulus: Stimulus
    fixations: Fixations | None
    density: Callable[[], Array]
    dataset: str = ""

    def picture(self) -> Picture:
        return Picture(self.stimulus)


@dataclass(frozen=True)
class FittedFolder:
    """A folder of `model.json` and the weight file that it names."""

    folder: Path
    record: Mapping[str, Any]
    training: TrainingRecord

    @classmethod
    def read(cls, folder: Path) -> "FittedFolder":
        path = folder / RECORD_NAME
        if not path.is_file():
            raise BenchError(f"{folder} is not a fitted model: it has no {RECORD_NAME}.")
        return _read_fitted(path.absolute(), file_digest(path))

    @classmethod
    def write(cls, folder: Path, record: Mapping[str, Any], weights: bytes) -> None:
        checksum = sha256(weights).hexdigest()
        name = f"weights-{checksum[:12]}.npz"
        full = {"format_version": FORMAT_VERSION, "weights": name, "sha256": checksum, **record}
        with draft_of(folder) as draft:
            (draft / name).write_bytes(weights)
            (draft / RECORD_NAME).write_bytes(json.dumps(full, indent=1).encode() + b"\n")
            with sole_writer(folder):
                earlier = cls.read(folder) if (folder / RECORD_NAME).exists() else None
                # The record goes last and names its weights, so an earlier fit stays whole.
                move_in(draft, folder, [name, RECORD_NAME], [])
                if earlier and earlier.weight_file.name != name and earlier.is_intact():
                    earlier.weight_file.unlink()

    def is_intact(self) -> bool:
        return self.weight_file.is_file() and file_digest(self.weight_file) == self.record["sha256"]

    @property
    def weight_file(self) -> Path:
        return self.folder / Path(self.record["weights"]).name

    def checksum(self) -> str:
        if not self.is_intact():
            raise BenchError(f"{self.weight_file} is missing or damaged; fit the model again.")
        return str(self.record["sha256"])

    def arrays(self) -> dict[str, Array]:
        self.checksum()
        with np.load(self.weight_file, allow_pickle=False) as stored:
            return dict(stored)


def packed(arrays: Mapping[str, Array]) -> bytes:
    """The content of a weight file."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


class _Record(TypedDict):
    model: str
    model_name: str
    model_version: Any
    parameters: dict[str, Any]
    training: TrainingRecord
    weights: str
    sha256: str


@lru_cache(maxsize=32)
def _read_fitted(path: Path, content_hash: str) -> FittedFolder:
    record = read_versioned_json(path, FORMAT_VERSION)
    return FittedFolder(
        path.parent, record, validated(_Record, record, f"{path} is damaged")["training"]
    )


class TrainableModel(Model):
    """Define `fit`; `load` then reads what it returned from `self.fitted().arrays()`."""

    fits_all_fixations: ClassVar[bool] = False
    """Where a dataset's official files hold only some of them, as MIT1003's do."""
    free_parameters: ClassVar[frozenset[str]] = frozenset()
    """Those that a fit reads, but that may differ when it is used."""

    weights: Path | None = None
    """A fitted folder. By default, the one shipped with the package."""

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        raise NotImplementedError

    def starting_point(self) -> "TrainableModel | None":
        """The fitted model that `fit` continues from, whose training images it inherits."""
        return None

    def fit_settings(self) -> dict[str, Any]:
        """The parameters that the weights depend on."""
        return self.model_dump(mode="json", exclude={"weights", *self.render_parameters})

    def fitted(self) -> FittedFolder:
        name = self.name or type(self).__name__
        if self.weights is None and not (SHIPPED / name / RECORD_NAME).exists():
            raise BenchError(f"{name} has no weights yet: run bench fit, and use its --out folder.")
        fitted = FittedFolder.read(self.weights or SHIPPED / name)
        if fitted.record["model_name"] != name:
            raise BenchError(f"{fitted.folder} holds {fitted.record['model_name']}, not {name}.")
        if fitted.record["model_version"] != self.version:
            raise BenchError(
                f"{fitted.folder} was fitted by version {fitted.record['model_version']} of "
                f"{name}, and this is version {self.version}. Fit it again."
            )
        for key, value in self.fit_settings().items():
            stored = fitted.record["parameters"].get(key, value)
            if stored != value and key not in self.free_parameters:
                raise BenchError(
                    f"The weights of {name} were fitted with {key} = {stored}, not {value}. "
                    "Run bench fit with that setting, and pass its --out folder as --model."
                )
        return fitted

    def training(self) -> TrainingRecord:
        return self.fitted().training

    def weight_hashes(self) -> dict[str, str]:
        return {"fitted": self.fitted().checksum()} | self.backbone_hashes()

    def backbone_hashes(self) -> dict[str, str]:
        """Of the pretrained weights that a fit builds on."""
        return {}
