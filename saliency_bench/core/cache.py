"""A size-capped store of derived values, safe to share between processes and to delete."""

import errno
import io
import json
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from saliency_bench.core import __version__, release, settings
from saliency_bench.core.files import digest, write_atomically
from saliency_bench.core.lazy import lazy
from saliency_bench.core.progress import notice

_Value = TypeVar("_Value")
_ENTRY_NAME = re.compile(r"[0-9a-f]{40}|\.[0-9a-f]{12}\.part")
_ENTRY_START = re.compile(rb'[0-9a-f]{8}\{"')


@dataclass
class Cache:
    """An entry is a checksum, a line of JSON and a payload. A damaged entry counts as absent.

    A value is an array, bytes or anything that JSON holds. Nothing is kept without a root, or
    under the key None. Every key includes this package's source and its libraries' versions.
    """

    root: Path | None = None
    limit_bytes: int = 2**62
    _written_since_trim: int = field(default=0, repr=False, compare=False)

    @classmethod
    def default(cls) -> Self:
        if release.source_digest() != release.IMPORTED_SOURCE:
            notice("saliency-bench has changed since it was imported; restart to use the cache.")
            return cls()
        return cls(settings.cache_dir() / "entries", settings.cache_limit_bytes())

    def get(self, key: object) -> Any:
        """The value under a key, or None."""
        if self.root is None or key is None:
            return None
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        if content[:8] != _checksum(memoryview(content)[8:]):
            return None
        with suppress(OSError):
            os.utime(path)  # Trimming removes the least recently used.
        header_end = content.index(b"\n")
        header, payload = json.loads(content[8:header_end]), content[header_end + 1 :]
        return np.load(io.BytesIO(payload)) if "array" in header else header.get("value", payload)

    def may_hold(self, key: object) -> bool:
        """Whether the entry's file exists. It is neither read nor checked."""
        return self.root is not None and key is not None and os.access(self._path(key), os.R_OK)

    def put(self, key: object, value: object) -> None:
        if self.root is None or key is None:
            return
        header: dict[str, object] = {"value": value}
        payload = io.BytesIO()
        if isinstance(value, np.ndarray):
            header = {"array": True}
            np.save(payload, value, allow_pickle=False)
        elif isinstance(value, bytes):
            header = {"bytes": True}
            payload.write(value)
        content = json.dumps(header).encode() + b"\n" + payload.getvalue()
        with _if_allowed():
            write_atomically(self._path(key), _checksum(content) + content)
            self._written_since_trim += len(content)
        if self._written_since_trim > self.limit_bytes / 50:
            self.trim()

    def remember(self, key: object, compute: Callable[[], _Value]) -> _Value:
        """The value under a key, computed and stored if it is not there."""
        value: _Value | None = self.get(key)
        if value is None:
            self.put(key, value := compute())
        return value

    def expect_other_writers(self) -> None:
        """Make `finish` check the cap, since workers write through their own copies of this."""
        self._written_since_trim += self.limit_bytes // 500

    def finish(self) -> None:
        """Enforce the cap after a job, unless it stored too little to be worth the scan."""
        if self._written_since_trim > min(self.limit_bytes / 1000, 5e6):
            self.trim()

    def trim(self) -> None:
        self._written_since_trim = 0
        entries = self.entries()
        excess = sum(status.st_size for status in entries.values()) - self.limit_bytes
        # A cached score is tiny and saves a whole prediction, so large arrays are deleted first.
        for path in sorted(entries, key=lambda p: (entries[p].st_size < 4096, entries[p].st_mtime)):
            if excess <= 0:
                break
            # A hidden file is still being written.
            if not path.name.startswith(".") and delete_entry(path):
                excess -= entries[path].st_size

    def entries(self) -> dict[Path, os.stat_result]:
        found = {}
        for path in self.root.glob("[0-9a-f][0-9a-f]/*") if self.root else ():
            if _ENTRY_NAME.fullmatch(path.name):
                with _if_allowed():
                    found[path] = path.stat()
        return found

    @lazy
    def _installation(self) -> str:
        return digest(__version__, release.IMPORTED_SOURCE, release.library_versions())

    def _path(self, key: object) -> Path:
        assert self.root is not None
        name = digest(self._installation, key)
        return self.root / name[:2] / name[2:42]


def delete_entry(path: Path) -> bool:
    """Delete a file if its content shows it to be a cache entry, and not one of the user's."""
    with _if_allowed(), suppress(IsADirectoryError):
        with path.open("rb") as file:
            ours = _ENTRY_START.match(file.read(10))
        if ours:
            path.unlink()
            return True
    return False


@contextmanager
def _if_allowed() -> Iterator[None]:
    """Ignore a read-only cache, and entries that another run has deleted or holds open."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT):
            raise


def _checksum(content: bytes | memoryview) -> bytes:
    return b"%08x" % zlib.crc32(content)
