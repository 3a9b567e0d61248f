"""Entry points and plug-in files. Built-in models and datasets register like anyone's."""

import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType

from saliency_bench.core.blame import blamed
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import digest, file_digest
from saliency_bench.core.imports import ImportScope

_package_hashes: dict[str, str] = {}


@cache
def _all_entry_points() -> metadata.EntryPoints:
    return metadata.entry_points()  # type: ignore[return-value, unused-ignore]


def entry_points(kind: str) -> dict[str, metadata.EntryPoint]:
    """The registered `models`, `datasets` or `metrics` by name. Built-in names take priority."""
    found = _all_entry_points().select(group=f"saliency_bench.{kind}")
    return {entry.name: entry for entry in sorted(found, key=is_built_in)}


def is_built_in(entry: metadata.EntryPoint) -> bool:
    return entry.module.startswith("saliency_bench.")


def load_entry(entry: metadata.EntryPoint) -> object:
    with blamed(f"The plug-in '{entry.name}' is broken: "):
        return entry.load()


def import_file(path: Path) -> tuple[ModuleType, ImportScope]:
    """Run a user's file afresh. It may import the modules beside it, as a script would."""
    if not path.is_file():
        raise BenchError(f"{path} does not exist.")
    path = path.resolve()
    name, scope = f"bench_plugin_{digest(str(path))[:12]}", ImportScope(path)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    with blamed(f"{path} could not be imported: "), scope.active():
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module, scope


def load_from_file(path: Path, attribute: str) -> tuple[object, str, ImportScope]:
    """The object, the hash of its file, and the scope in which to run it."""
    module, scope = import_file(path)
    if not hasattr(module, attribute):
        own = [name for name, value in vars(module).items() if callable(value) and name[0] != "_"]
        raise BenchError(f"{path}: {unknown_name('name', attribute, own)}")
    return getattr(module, attribute), digest(file_digest(path), attribute), scope


def load_from_package(entry: metadata.EntryPoint) -> tuple[object, str]:
    """The object, and the hash of its module as this process imported it."""
    target = load_entry(entry)
    source = file_digest(Path(sys.modules[entry.module].__file__ or ""))
    code_hash = digest(entry.value, entry.dist.version if entry.dist else "", source)
    return target, _package_hashes.setdefault(entry.value, code_hash)
