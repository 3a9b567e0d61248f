"""Notes which files a plug-in reads, so that cached predictions expire when one changes."""

import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from saliency_bench.core.files import file_digest

NATIVE_SUFFIXES = (".safetensors", ".onnx", ".h5", ".hdf5", ".keras", ".pb", ".caffemodel", ".pt")
"""Weight files that compiled libraries open where Python cannot see it."""

_MOST_FILES = 200
_opened: ContextVar[list[tuple[str, bool]] | None] = ContextVar("opened", default=None)


class ReadFiles:
    """Files read inside `watching` blocks, less those also written there, such as logs."""

    def __init__(self) -> None:
        self._hashes: dict[str, str] = {}
        self._written: set[str] = set()

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        opened: list[tuple[str, bool]] = []
        token = _opened.set(opened)
        try:
            yield
        finally:
            _opened.reset(token)
        self._written.update(name for name, writing in opened if writing)
        for name in {name for name, _ in opened} - self._written:
            self.add(Path(name))

    def add(self, path: Path) -> None:
        if path.suffix == ".pyc" and path.parent.name == "__pycache__":
            path = Path(importlib.util.source_from_cache(str(path)))
        name = str(path.absolute())
        if name in self._hashes or is_library_file(name) or not path.is_file():
            return
        self._hashes[name] = file_digest(path)
        if path.name == "config.json":  # Model hubs keep the weights beside it.
            for suffix in NATIVE_SUFFIXES:
                for weights in path.parent.glob(f"*{suffix}"):
                    self.add(weights)

    def hashes(self) -> dict[str, str] | None:
        """None if there are too many to keep track of, as when each image has its own file."""
        read = {
            name: known for name, known in self._hashes.copy().items() if name not in self._written
        }
        return read if len(read) <= _MOST_FILES else None


def is_library_file(name: str) -> bool:
    """Installed code and its metadata, or a system file. Installed weights do count."""
    installed = name.startswith(_library_folders())
    code = name.endswith((".py", ".pyc", ".so", ".pyd")) or "-info" in name
    return (installed and code) or name.startswith(("/proc/", "/sys/", "/dev/", "/etc/"))


@cache
def _library_folders() -> tuple[str, ...]:
    own = str(Path(__file__).parents[1])
    folders = own, sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    return tuple(folder + os.sep for folder in folders)


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or (opened := _opened.get()) is None or isinstance(arguments[0], int):
            return
        writing = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
        opened.append((str(Path(os.fsdecode(arguments[0])).absolute()), writing))

    sys.addaudithook(hook)
