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

FORMAT_VERSION = 2
RECORD_NAME = "model.json"
SHIPPED = Path(__file__).with_name("weights")


@dataclass(frozen=True)
class Example:
    """One training image with its ground truth, as `TrainableModel.fit` receives it.

    Attributes
    ----------
    stimulus : Stimulus
        The image's file, id and shape.
    fixations : Fixations or None
        The fixations on the image, or None if the dataset has only densities.
    density : callable
        `density()` returns the human fixation density, an array of the image's shape.
    dataset : str
        The name of the image's dataset.
    """

    stimulus: Stimulus
    fixations: Fixations | None
    density: Callable[[], Array]
    dataset: str = ""

    def picture(self) -> Picture:
        """Return the image, whose `pixels` are height x width x 3 bytes, RGB."""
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
        """Read the weights, after checking them against the record's checksum."""
        self.checksum()
        with np.load(self.weight_file, allow_pickle=False) as stored:
            return dict(stored)


def packed(arrays: Mapping[str, Array]) -> bytes:
    """The content of a weight file that holds these arrays."""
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
    training = record.get("training")
    if int(record["format_version"]) == 1 and isinstance(training, dict):
        training["old_fingerprints"] = training.pop("fingerprints", [])
    return FittedFolder(
        path.parent, record, validated(_Record, record, f"{path} is damaged")["training"]
    )


class TrainableModel(Model):
    """The base class of models that learn from fixations.

    Define `fit`, and read what it returned from `self.fitted().arrays()` in `load`. Saving the
    weights, `--folds` and the guard against scoring on training images then work without more code.
    Everything that `Model` offers applies too.

    Parameters
    ----------
    weights : Path, optional
        A folder that `bench fit` wrote. By default a built-in model uses its shipped weights.
    **parameters
        Values for the subclass's fields.
    """

    fits_all_fixations: ClassVar[bool] = False
    """Learn from all fixations even if a dataset's official files hold only some, as MIT1003's."""
    free_parameters: ClassVar[frozenset[str]] = frozenset()
    """The parameters that `fit` reads, but that may be changed when the fitted model is used."""

    weights: Path | None = None

    def fit(self, examples: Sequence[Example], runtime: Runtime) -> Mapping[str, Array]:
        """Learn from training images.

        Parameters
        ----------
        examples : sequence of Example
            The training images. Each has `picture().pixels`, `fixations`, `density()` and
            `dataset`.
        runtime : Runtime
            Where the fit runs. `runtime.map_resumably(work, examples, "Fitting")` calls `work` for
            each example on all cores, and can resume after an interruption.

        Returns
        -------
        dict of str to ndarray
            Everything that the model has learned. It is saved without pickle, so the arrays cannot
            hold Python objects.

        Raises
        ------
        NotImplementedError
            If the subclass does not define it.
        """
        raise NotImplementedError

    def starting_point(self) -> "TrainableModel | None":
        """Return the fitted model that `fit` continues from, or None if it starts from scratch.

        The training images of that model count as training images of the new fit too.
        """
        return None

    def fit_settings(self) -> dict[str, Any]:
        """Return the parameters that the weights depend on, by name."""
        return self.model_dump(mode="json", exclude={"weights", *self.render_parameters})

    def fitted(self) -> FittedFolder:
        """Open the folder that holds the weights.

        Returns
        -------
        FittedFolder
            Its `arrays()` returns what `fit` returned.

        Raises
        ------
        BenchError
            If the model has not been fitted, or the folder was fitted by another model, by another
            version of this one, or with other parameters.
        """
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
        """Return the hash of each pretrained network that the fit builds on, by name."""
        return {}
