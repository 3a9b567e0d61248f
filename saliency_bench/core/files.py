"""Hashing, listing, reading and atomic writing of files."""

import hashlib
import json
import os
import re
import time
import tomllib
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any

from saliency_bench.core.errors import BenchError

MAX_NESTING = 50
_JUNK = {"__macosx", "thumbs.db", "desktop.ini"}


def digest(*parts: object) -> str:
    """SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def content_digest(path: Path) -> str:
    """The SHA-256 of a file, or of the names and contents of all files below a folder."""
    if not path.is_dir():
        return file_digest(path)
    return digest({p.relative_to(path).as_posix(): file_digest(p) for p in files_under(path)})


def stamps(paths: Iterable[Path]) -> str | None:
    """A hash of the files' sizes and times, for sets that are too large to read on every run.

    None if a file was written so recently that another write could still get the same time.
    """
    each = [(str(p), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p in paths for s in [p.stat()]]
    settled = all(abs(time.time_ns() - changed) > 50_000_000 for *_, changed in each)
    return digest(each) if settled else None


def is_junk(relative: PurePath) -> bool:
    """Whether an operating system, not the user, left this in a folder or archive."""
    return any(part.startswith(".") or part.lower() in _JUNK for part in relative.parts)


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A sort key that puts 2 before 10."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def files_under(folder: Path) -> list[Path]:
    """All of the user's files below a folder, in natural order."""
    found: list[Path] = []
    visited = {folder.resolve()}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [
            name
            for name in folders
            if not is_junk(PurePath(name)) and Path(parent, name).resolve() not in visited
        ]
        visited.add(Path(parent).resolve())
        found += [Path(parent, name) for name in names if not is_junk(PurePath(name))]
    return sorted(found, key=lambda path: natural_order(path.as_posix()))


def parse_shallow(parse: Callable[[Any], Any], text: str | bytes) -> Any:
    """Parse JSON or TOML, and refuse nesting that would exhaust the stack here or later."""
    with suppress(RecursionError):
        level: list[Any] = [[value := parse(text)]]
        for _ in range(MAX_NESTING + 1):
            children = (one.values() if isinstance(one, dict) else one for one in level)
            level = [one for one in chain.from_iterable(children) if isinstance(one, dict | list)]
        if not level:
            return value
    raise BenchError(f"it is nested more than the limit of {MAX_NESTING} levels deep")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return dict(parse_shallow(tomllib.loads, path.read_text(encoding="utf-8-sig")))
    except ValueError as error:
        raise BenchError(f"{path} is not valid UTF-8 TOML: {error}") from None


def read_versioned_json(path: Path, newest: int) -> dict[str, Any]:
    """Read one of our stored formats, refusing those that a later release wrote."""
    try:
        record: dict[str, Any] = parse_shallow(json.loads, path.read_bytes())
        version = int(record["format_version"])
    except FileNotFoundError:
        raise BenchError(f"{path} is missing.") from None
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise BenchError(f"{path} is damaged or was not written by bench: {error!r}") from None
    if version > newest:
        raise BenchError(
            f"{path} has format version {version}, and this release reads up to {newest}. "
            "Upgrade saliency-bench."
        )
    return record


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the target's place only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}.part{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        # Name the target, since the temporary file's name would mean nothing to the user.
        if error.filename in (None, str(draft)):
            error.filename, error.filename2 = str(target), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(target: Path, content: str | bytes) -> None:
    with atomic_path(target) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def without_paths(value: Any) -> Any:
    """Shorten absolute paths to file names, since people publish their `run.json`."""
    if isinstance(value, dict):
        return {key: without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_paths(item) for item in value]
    for flavour in (PurePosixPath, PureWindowsPath):
        if isinstance(value, str) and flavour(value).is_absolute():
            return flavour(value).name
    return value
