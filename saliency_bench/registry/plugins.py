"""Entry points and plug-in files. Built-in models and datasets register like anyone's."""

import importlib.util
import re
import sys
import traceback
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import digest, file_digest
from saliency_bench.core.watch import NATIVE_SUFFIXES, ReadFiles, is_library_file

_QUOTED = re.compile(r"""["']([^"'\n]+)["']""")


@cache
def _all_entry_points() -> metadata.EntryPoints:
    return metadata.entry_points()  # type: ignore[return-value, unused-ignore]


def entry_points(kind: str) -> dict[str, metadata.EntryPoint]:
    """By name, for `models`, `datasets` or `metrics`. No plug-in can replace a built-in one."""
    found = _all_entry_points().select(group=f"saliency_bench.{kind}")
    return {entry.name: entry for entry in sorted(found, key=is_built_in)}


def is_built_in(entry: metadata.EntryPoint) -> bool:
    return entry.module.startswith("saliency_bench.")


def load_entry(entry: metadata.EntryPoint) -> object:
    try:
        return entry.load()
    except (Exception, SystemExit) as error:
        raise BenchError(f"The plug-in '{entry.name}' is broken: {describe(error)}") from error


def describe(error: BaseException) -> str:
    """An exception from someone else's code, with the last line of theirs that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not is_library_file(f.filename) and f.filename[0] != "<"]
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def import_file(path: Path) -> ModuleType:
    """Run a user's file afresh. It may import the modules beside it, as a script would."""
    if not path.is_file():
        raise BenchError(f"{path} does not exist.")
    path = path.resolve()
    name = f"bench_plugin_{digest(str(path))[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        # Not through the import system, whose bytecode cache misses two edits in one second.
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise BenchError(f"{path} could not be imported: {describe(error)}") from error
    return module


def load_from_file(path: Path, attribute: str, reads: ReadFiles) -> tuple[object, str]:
    """An object from a user's file, and a hash of the file's code."""
    with reads.watching():
        module = import_file(path)
    if not hasattr(module, attribute):
        own = [name for name, value in vars(module).items() if callable(value) and name[0] != "_"]
        raise BenchError(f"{path}: {unknown_name('name', attribute, own)}")
    # Modules that this process had already imported are not opened again.
    folder = str(path.resolve().parent)
    for other in list(sys.modules.values()):
        file = getattr(other, "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.startswith(folder) and other.__name__ != "__main__":
            reads.add(Path(file))
    _add_named_weights(path, reads)
    return getattr(module, attribute), digest(file_digest(path), attribute)


def load_from_package(entry: metadata.EntryPoint, reads: ReadFiles) -> tuple[object, str]:
    """An installed plug-in, and a hash of its package's code, which may be edited in place."""
    with reads.watching():
        target = load_entry(entry)
    spec = importlib.util.find_spec(entry.module.partition(".")[0])
    assert spec is not None
    folders = spec.submodule_search_locations
    sources = (
        sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
        if folders
        else [Path(spec.origin or "")]
    )
    for source in sources:
        _add_named_weights(source, reads)
    version = entry.dist.version if entry.dist else ""
    return target, digest(entry.value, version, [file_digest(path) for path in sources])


def _add_named_weights(source: Path, reads: ReadFiles) -> None:
    for text in _QUOTED.findall(source.read_text(errors="replace")):
        if text.endswith(NATIVE_SUFFIXES):
            reads.add(Path(text).expanduser())
            for nearby in (source.parent / text, *source.parent.glob(f"*/{Path(text).name}")):
                reads.add(nearby)
