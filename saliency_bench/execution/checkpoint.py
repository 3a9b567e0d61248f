"""A fit's saved progress, from which the same fit resumes after an interruption."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from saliency_bench.core import release, settings
from saliency_bench.core.arrays import Array
from saliency_bench.core.blame import CodeFailure
from saliency_bench.core.files import digest, write_atomically
from saliency_bench.core.progress import notice

Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Checkpoint:
    """Named sets of arrays. They are not in the cache, whose cap a large fit would exceed."""

    folder: Path

    def load(self, name: object) -> Arrays | None:
        try:
            return safetensors.numpy.load_file(self._path(name))
        except (FileNotFoundError, safetensors.SafetensorError):
            return None

    def save(self, name: object, arrays: Arrays) -> None:
        # safetensors ignores strides, so each array must be contiguous.
        in_order = {key: np.asarray(values, order="C") for key, values in arrays.items()}
        write_atomically(self._path(name), safetensors.numpy.save(in_order))

    def _path(self, name: object) -> Path:
        return self.folder / digest(name)[:32]


@contextmanager
def until_finished(key: str) -> Iterator[Path | None]:
    """A folder for a fit's progress, or None if an identical fit is running and has the folder.

    It is deleted when the block succeeds, or when the model's own code fails. After anything else,
    such as Ctrl-C or a full disk, it stays, so that the fit can be resumed.
    """
    from filelock import FileLock, Timeout

    name = digest(key, release.IMPORTED_SOURCE, release.library_versions())[:32]
    folder = settings.writable_cache_dir() / f"scratch-{name}"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        yield None
        return
    if any(folder.glob("[!.]*")):
        notice("Resuming an interrupted fit.")
    try:
        with lock:
            yield folder
    except BaseException as error:
        # By name, since torch's OutOfMemoryError is no MemoryError.
        out_of_memory = type(error.__cause__).__name__.endswith("MemoryError")
        model_failed = isinstance(error, CodeFailure) and not out_of_memory
        if model_failed or not any(folder.glob("[!.]*")):
            shutil.rmtree(folder, ignore_errors=True)
        else:
            notice(
                f"The fit's progress is kept in {folder}, unless you run bench cache clear. The "
                "same command resumes it; for your own model, add --reuse."
            )
        raise
    shutil.rmtree(folder, ignore_errors=True)
