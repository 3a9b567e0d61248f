"""What a fit has finished so far, so that the same fit goes on from there after an interruption."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from saliency_bench.core import release, settings
from saliency_bench.core.arrays import Array
from saliency_bench.core.files import digest, write_atomically
from saliency_bench.core.progress import notice

Arrays = Mapping[str, Array]


@dataclass(frozen=True)
class Checkpoint:
    """Outside the cache's cap, since a large fit would push its own first images out."""

    folder: Path

    def load(self, name: object) -> Arrays | None:
        try:
            return safetensors.numpy.load_file(self._path(name))
        except (FileNotFoundError, safetensors.SafetensorError):
            return None

    def save(self, name: object, arrays: Arrays) -> None:
        # safetensors writes an array's memory as it lies.
        in_order = {key: np.asarray(values, order="C") for key, values in arrays.items()}
        write_atomically(self._path(name), safetensors.numpy.save(in_order))

    def _path(self, name: object) -> Path:
        return self.folder / digest(name)[:32]


@contextmanager
def until_finished(key: str) -> Iterator[Path | None]:
    """A folder that only an interruption leaves behind; None while a twin of this fit holds it."""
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
    interrupted = False
    try:
        with lock:
            yield folder
    except BaseException as error:
        # By name, since torch's OutOfMemoryError is no MemoryError.
        out_of_memory = type(error.__cause__).__name__.endswith("MemoryError")
        interrupted = out_of_memory or isinstance(error, KeyboardInterrupt)
        raise
    finally:
        if not interrupted:
            shutil.rmtree(folder, ignore_errors=True)
