"""Entry points and plug-in files. Built-in models and datasets register like anyone's."""

import copy
import importlib.util
import sys
import traceback
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.core.files import digest, file_digest
from saliency_bench.core.watch import ReadFiles, is_library_file

_package_reads: dict[str, ReadFiles] = {}
_package_hashes: dict[str, str] = {}


class Code(NamedTuple):
    """A plug-in's object, and all that its cached predictions depend on."""

    target: object
    hash: str | None
    reads: ReadFiles
    place: str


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


def import_file(path: Path) -> tuple[ModuleType, ReadFiles]:
    """Run a user's file afresh. It may import the modules beside it, as a script would."""
    if not path.is_file():
        raise BenchError(f"{path} does not exist.")
    path = path.resolve()
    name, reads = f"bench_plugin_{digest(str(path))[:12]}", ReadFiles(path)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        with reads.watching():
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise BenchError(f"{path} could not be imported: {describe(error)}") from error
    return module, reads


def load_from_file(path: Path, attribute: str) -> Code:
    module, reads = import_file(path)
    if not hasattr(module, attribute):
        own = [name for name, value in vars(module).items() if callable(value) and name[0] != "_"]
        raise BenchError(f"{path}: {unknown_name('name', attribute, own)}")
    code_hash = digest(file_digest(path), attribute)
    return Code(getattr(module, attribute), code_hash, reads, _place(path))


def load_from_package(entry: metadata.EntryPoint) -> Code:
    """The hash covers the whole package, which may be edited in place."""
    # A module is imported once, so what it read then still counts in later runs of this process.
    on_import = _package_reads.setdefault(entry.value, ReadFiles())
    with on_import.watching():
        target = load_entry(entry)
    reads = copy.deepcopy(on_import)
    spec = importlib.util.find_spec(entry.module.partition(".")[0])
    assert spec is not None
    folders = spec.submodule_search_locations
    sources = (
        sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
        if folders
        else [Path(spec.origin or "")]
    )
    for source in sources:
        reads.add_named_in(source)
    version = entry.dist.version if entry.dist else ""
    code_hash = digest(entry.value, version, [file_digest(path) for path in sources])
    # After an edit, nobody knows which version of the code this process runs.
    unchanged = _package_hashes.setdefault(entry.value, code_hash) == code_hash
    return Code(target, code_hash if unchanged else None, reads, _place(sources[0]))


def _place(source: Path) -> str:
    """The same code finds other files if it lies elsewhere, or is run from elsewhere."""
    return digest(str(source.resolve()), str(Path.cwd()))
