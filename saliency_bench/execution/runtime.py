"""The machine as a model sees it: device, precision, cores and cache."""

import platform
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from saliency_bench.core import settings
from saliency_bench.core.cache import Cache
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.execution.checkpoint import Arrays, Checkpoint
from saliency_bench.execution.executor import Executor
from saliency_bench.execution.threads import Item, Outcome

_DEVICES = ("auto", "cpu", "cuda", "mps")
# Jobs spend much of their time waiting for a GPU, so it takes this many to fill its batches.
_FEWEST_GPU_JOBS = 8
_PRECISIONS = ("auto", "float32", "bfloat16")


@dataclass(frozen=True)
class Runtime:
    device: str = "cpu"
    precision: str = "float32"
    """The precision of pretrained backbones. `auto` is resolved before a model sees it."""
    jobs: int = 1
    cache: Cache = field(default_factory=Cache)
    searching: bool = False
    """Whether this is a parameter search, in which an image's features are worth caching."""
    reuse: bool = False
    """`--reuse`: the user states that their code gives the same output as in its last run."""
    cluster: str | None = None
    """The address of a Dask scheduler that does the scoring."""
    data_dir: str | Path | None = None
    """The folder that holds the datasets, if the user named one."""
    fit_folder: Path | None = None
    """Where the current fit keeps its progress from one run to the next."""
    fit_steps: set[str] = field(default_factory=set)
    """The descriptions that the current fit has passed to `map_resumably`."""
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    _scratch: set[Path] = field(default_factory=set)

    @classmethod
    def detect(
        cls,
        device: str = "auto",
        precision: str = "auto",
        jobs: int | None = None,
        *,
        cache: bool = True,
        reuse: bool = False,
        uses_torch: bool = True,
    ) -> Self:
        if device not in _DEVICES and not re.fullmatch(r"cuda:\d+", device):
            raise unknown_name("device", device, _DEVICES)
        if precision not in _PRECISIONS:
            raise unknown_name("precision", precision, _PRECISIONS)
        if jobs is not None and jobs < 1:
            raise BenchError(f"--jobs must be at least 1, not {jobs}.")
        if device == "auto":
            device = _best_device() if uses_torch else "cpu"
        if reuse and not cache:
            raise BenchError("--reuse takes predictions from the cache, so not with --no-cache.")
        store = Cache.default() if cache else Cache()
        jobs = jobs or max(settings.available_cores(), 1 if device == "cpu" else _FEWEST_GPU_JOBS)
        return cls(device, precision, jobs, store, reuse=reuse)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for folder in self._scratch:
            shutil.rmtree(folder, ignore_errors=True)
        self.cache.finish()

    def scratch_folder(self) -> Path:
        """A new, empty folder that lasts until this context ends. Workers can reach it."""
        folder = settings.writable_cache_dir() / f"scratch-{self.run_id}" / uuid.uuid4().hex
        folder.mkdir(parents=True)
        self._scratch.add(folder.parent)
        return folder

    def facts(self, uses_torch: bool, uses_precision: bool) -> dict[str, str]:
        """The device and the precision, where a model's output depends on them."""
        return {
            **({"device": self.device} if uses_torch else {}),
            **({"precision": self.precision} if uses_precision else {}),
        }

    def map(
        self, work: Callable[[Item], Outcome], items: Sequence[Item], description: str
    ) -> Iterator[Outcome]:
        """Run `work` on all cores, with a progress bar, and yield the outcomes in order."""
        return Executor(self.jobs).map(work, items, description)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.fit_folder or self.scratch_folder())

    def map_resumably(
        self, work: Callable[[Item], Arrays], items: Sequence[Item], description: str
    ) -> Iterator[Arrays]:
        """As `map`, within a fit: after an interruption, finished items are not done again.

        The checkpoint holds each outcome under its description and index.
        """
        if self.fit_folder and description in self.fit_steps:
            raise BenchError(f"two steps of the fit are called '{description}'; name them apart")
        self.fit_steps.add(description)
        checkpoint = self.checkpoint()

        def once(index: int) -> Arrays:
            if (arrays := checkpoint.load(name := (description, index))) is None:
                checkpoint.save(name, arrays := work(items[index]))
            return arrays

        return self.map(once, range(len(items)), description)


def _best_device() -> str:
    # Importing torch takes seconds, which a cached run on a machine without a GPU need not pay.
    apple_silicon = platform.system() == "Darwin" and platform.machine() == "arm64"
    drivers = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
    if not (apple_silicon or shutil.which("nvidia-smi") or any(Path(d).exists() for d in drivers)):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
