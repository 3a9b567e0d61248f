"""The data and cache folders, the cache's cap, and the number of cores."""

import os
import tempfile
from functools import cache
from pathlib import Path

import platformdirs

from saliency_bench.core.errors import BenchError
from saliency_bench.core.progress import notice

_APP = "saliency-bench"


def data_dir(override: str | Path | None = None) -> Path:
    chosen = override or os.environ.get("SALIENCY_BENCH_DATA")
    return Path(chosen or platformdirs.user_data_dir(_APP)).expanduser().absolute()


def cache_dir() -> Path:
    chosen = os.environ.get("SALIENCY_BENCH_CACHE")
    return Path(chosen or platformdirs.user_cache_dir(_APP)).expanduser().absolute()


def writable_cache_dir() -> Path:
    """The cache folder or, if that is read-only, a temporary folder."""
    folder = cache_dir()
    home = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return folder if os.access(home, os.W_OK) else Path(_temporary_folder().name)


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    notice(f"The cache in {cache_dir()} is read-only, so nothing new is kept.")
    return tempfile.TemporaryDirectory(prefix=f"{_APP}-")


def cache_limit_bytes() -> int:
    gigabytes = os.environ.get("SALIENCY_BENCH_CACHE_GB", "10")
    try:
        return int(float(gigabytes) * 1e9)
    except (ValueError, OverflowError):
        raise BenchError(f"SALIENCY_BENCH_CACHE_GB must be a number, not '{gigabytes}'.") from None


def available_cores() -> int:
    """The number of cores, within a container's quota or what Slurm, for example, grants."""
    from loky import cpu_count

    return int(cpu_count())
