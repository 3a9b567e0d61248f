"""Gives each plug-in file its own copies of the user's modules.

Two experiment folders may each have a `utils.py`, and a notebook may hold an outdated one.
"""

import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType

_changing = threading.Condition()
_turns: list["ImportScope"] = []
_newest: dict[Path, "ImportScope"] = {}


class ImportScope:
    """While it is active, in any thread, imports work as for a script in its folder."""

    def __init__(self, script: Path) -> None:
        self._script, folder = script, script.parent
        self._modules: dict[str, ModuleType] = {}
        self._path = [str(folder)]
        self._names = {entry.stem for entry in folder.iterdir()} - {"__main__"}
        self._users = 0
        _newest[script] = self

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickle as the scope that a cluster's worker made when it imported the script."""
        return _scope_of, (self._script,)

    @contextmanager
    def active(self) -> Iterator[None]:
        with _changing:
            self._users += 1
            if self._users == 1:
                self._enter()
        try:
            yield
        finally:
            with _changing:
                self._users -= 1
                if self._users == 0:
                    self._leave()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until no other plug-in is running, since all share one `sys.modules`."""
        with _changing:
            _changing.wait_for(lambda: not _turns or _turns[0] is self)
            _turns.append(self)
        try:
            yield
        finally:
            with _changing:
                _turns.pop()
                _changing.notify_all()

    def _enter(self) -> None:
        clashing = [name for name in list(sys.modules) if name.partition(".")[0] in self._names]
        self._displaced = {name: sys.modules.pop(name) for name in list(filter(_root, clashing))}
        self._others = set(sys.modules)
        self._outer_path, self._wrote_no_bytecode = list(sys.path), sys.dont_write_bytecode
        sys.modules.update(self._modules)
        sys.path[:0] = self._path
        sys.dont_write_bytecode = True  # Bytecode files miss two edits within one second.

    def _leave(self) -> None:
        self._modules = {name: sys.modules.pop(name) for name in self._imported()}
        self._names |= {name.partition(".")[0] for name in self._modules}
        sys.modules.update(self._displaced)
        self._path = self._own_path()
        # Libraries that stay imported may need the entries that they added.
        sys.path[:] = self._outer_path + [e for e in self._added_path() if in_library(e)]
        sys.dont_write_bytecode = self._wrote_no_bytecode

    def _added_path(self) -> list[str]:
        return [os.fspath(entry) for entry in sys.path if entry not in self._outer_path]

    def _own_path(self) -> list[str]:
        """The plug-in's folder, and any folder that it has added to `sys.path`."""
        return list(dict.fromkeys([*self._added_path(), *self._path]))

    def _imported(self) -> dict[str, ModuleType]:
        roots = {Path(entry).absolute() for entry in self._own_path()}
        new = set(sys.modules) - self._others
        return {name: sys.modules[name] for name in new if _root(name) in roots}


def _scope_of(script: Path) -> ImportScope:
    return _newest[script]


def _root(name: str) -> Path | None:
    """The folder on the path that a module came from; None for libraries and compiled code."""
    spec = getattr(sys.modules.get(name), "__dict__", {}).get("__spec__")
    if spec is None or not (spec.origin or ".py").endswith(".py"):
        return None
    # A package without __init__.py has no origin, and asks its parent package for its folders.
    try:
        place = Path(spec.origin or next(iter(spec.submodule_search_locations)))
    except (KeyError, TypeError, StopIteration):
        return None
    parents = place.absolute().parents
    depth = name.count(".") + (place.name == "__init__.py")
    return None if in_library(str(place)) or depth >= len(parents) else parents[depth]


def in_library(path: str) -> bool:
    """Whether a path lies among the installed packages, or in our own."""
    return (path + os.sep).startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    own = str(Path(__file__).parents[1])
    folders = own, sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    return tuple(folder + os.sep for folder in folders)
