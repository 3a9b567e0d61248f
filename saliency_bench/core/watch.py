"""Notes which files a plug-in reads, so that cached predictions expire when one changes."""

import importlib.util
import os
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from saliency_bench.core import settings
from saliency_bench.core.files import path_digest
from saliency_bench.core.imports import ImportScope, in_library

_HUB_WEIGHTS = ("*.safetensors", "*.bin", "*.onnx", "*.h5")
_QUOTED_FILE = re.compile(r"""["']([^"'\n*?]*\w\.\w+)["']""")
_MOST_FILES = 200

_opened: ContextVar[list[tuple[str, bool]] | None] = ContextVar("opened", default=None)
_scopes: dict[Path, ImportScope] = {}


class ReadFiles:
    """Files read and folders listed inside `watching` blocks, less files written there too."""

    def __init__(self, script: Path | None = None) -> None:
        self._script = script
        self._hashes: dict[str, str] = {}
        self._written: set[str] = set()
        self.scope: ImportScope | None = None
        if script:
            self.scope = _scopes[script] = ImportScope(script.parent)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"scope": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A cluster's worker has imported the script for itself."""
        vars(self).update(state, scope=_scopes.get(state["_script"]))

    @contextmanager
    def watching(self, ignore: Collection[str] = ()) -> Iterator[None]:
        _install_hook()
        opened: list[tuple[str, bool]] = []
        with self.scope.active() if self.scope else nullcontext():
            token = _opened.set(opened)
            try:
                yield
            finally:
                _opened.reset(token)
        self._written.update(name for name, writing in opened if writing)
        entries = str(settings.cache_dir() / "entries")
        for name in {name for name, _ in opened} - self._written:
            if name not in ignore and not name.startswith(entries):
                self.add(Path(name))
        for source in self.scope.sources() if self.scope else ():
            self.add(source)

    def add(self, path: Path) -> None:
        if path.suffix == ".pyc" and path.parent.name == "__pycache__":
            path = Path(importlib.util.source_from_cache(str(path)))
        name = str(path.absolute())
        if name in self._hashes or is_library_file(name) or not (known := path_digest(path)):
            return
        self._hashes[name] = known
        if path.name == "config.json":  # Model hubs keep the weights beside it.
            for pattern in _HUB_WEIGHTS:
                for weights in path.parent.glob(pattern):
                    self.add(weights)
        if path.suffix == ".py":
            self.add_named_in(path)

    def add_named_in(self, source: Path) -> None:
        """Compiled libraries open weight files where Python cannot see it."""
        texts = set(_QUOTED_FILE.findall(source.read_text(errors="replace")))
        nearby = [source.parent, *filter(Path.is_dir, source.parent.iterdir())] if texts else []
        for text in texts:
            for path in (Path(os.path.expanduser(text)), *(folder / text for folder in nearby)):  # noqa: PTH111
                if os.path.isfile(path):  # noqa: PTH113
                    self.add(path)

    def hashes(self) -> dict[str, str] | None:
        """None if there are too many to keep track of, as when each image has its own file."""
        read = {
            name: known for name, known in self._hashes.copy().items() if name not in self._written
        }
        return read if len(read) <= _MOST_FILES else None


def is_library_file(name: str) -> bool:
    """Installed code and its metadata, or a system file. Installed weights do count."""
    code = name.endswith((".py", ".pyc", ".so", ".pyd")) or "-info" in name
    return (code and in_library(name)) or name.startswith(("/proc/", "/sys/", "/dev/", "/etc/"))


@cache
def _install_hook() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "os.listdir", "os.scandir") or (opened := _opened.get()) is None:
            return
        if isinstance(arguments[0], int):
            return
        name = str(Path(os.fsdecode(arguments[0] or ".")).absolute())
        if event == "open":
            opened.append((name, bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))))
        # A folder is listed to find the newest checkpoint, or by a search for modules.
        elif not in_library(name) and "importlib" not in sys._getframe(1).f_code.co_filename:
            opened.append((name, False))

    sys.addaudithook(hook)
