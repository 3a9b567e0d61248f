"""A size-capped store of derived values, safe to share between processes and to delete."""

import io
import json
import os
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from saliency_bench.core import __version__, settings
from saliency_bench.core.files import digest, path_digest, write_atomically

Reads = Mapping[str, str]
"""Files that a value was computed from, as path to SHA-256, where the key cannot know them."""

_NO_READS: Reads = {}
_Value = TypeVar("_Value")


@dataclass
class Cache:
    """An entry is a checksum, a line of JSON and a payload. A damaged entry counts as absent.

    A value is an array, bytes or anything that JSON holds. Nothing is kept without a root, under
    the key None, or where the reads are None.
    """

    root: Path | None = None
    limit_bytes: int = 0
    _written_since_trim: int = field(default=0, repr=False, compare=False)
    _file_hashes: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def default(cls) -> Self:
        return cls(settings.cache_dir() / "entries", settings.cache_limit_bytes())

    def get(self, key: object) -> tuple[Any, Reads] | None:
        """The value under a key, with the files it rests on."""
        if self.root is None or key is None:
            return None
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        if content[:8] != _checksum(memoryview(content)[8:]):
            return None
        header_end = content.index(b"\n")
        header = json.loads(content[8:header_end])
        if any(self._hash_of(name) != known for name, known in header["reads"].items()):
            return None
        with suppress(OSError):
            os.utime(path)  # Trimming removes the least recently used.
        payload = content[header_end + 1 :]
        is_array = header.keys().isdisjoint({"value", "is_bytes"})
        value = np.load(io.BytesIO(payload)) if is_array else header.get("value", payload)
        return value, header["reads"]

    def may_hold(self, key: object) -> bool:
        """A quick look, which neither reads nor checks the entry."""
        return self.root is not None and key is not None and self._path(key).exists()

    def put(self, key: object, value: object, reads: Reads | None = _NO_READS) -> None:
        if self.root is None or key is None or reads is None:
            return
        header: dict[str, object] = {"reads": dict(reads)}
        payload = io.BytesIO()
        if isinstance(value, np.ndarray):
            np.save(payload, value, allow_pickle=False)
        elif isinstance(value, bytes):
            header["is_bytes"] = True
            payload.write(value)
        else:
            header["value"] = value
        content = json.dumps(header).encode() + b"\n" + payload.getvalue()
        write_atomically(self._path(key), _checksum(content) + content)
        self._written_since_trim += len(content)
        if self._written_since_trim > self.limit_bytes / 50:
            self.trim()

    def remember(self, key: object, compute: Callable[[], _Value]) -> _Value:
        """The value under a key, computed and stored if it is not there."""
        found = self.get(key)
        value: _Value = compute() if found is None else found[0]
        if found is None:
            self.put(key, value)
        return value

    def expect_other_writers(self) -> None:
        """Workers store through their own copies, so `finish` must not skip its scan."""
        self._written_since_trim += self.limit_bytes // 500

    def finish(self) -> None:
        """Enforce the cap after a job, unless it stored too little to be worth the scan."""
        if self._written_since_trim > min(self.limit_bytes / 1000, 5e6):
            self.trim()

    def trim(self) -> None:
        self._written_since_trim = 0
        entries = self.entries()
        excess = sum(status.st_size for status in entries.values()) - self.limit_bytes
        # Scores are tiny and stand for a whole prediction, so the large arrays go first.
        for path in sorted(entries, key=lambda p: (entries[p].st_size < 4096, entries[p].st_mtime)):
            if excess <= 0:
                break
            path.unlink(missing_ok=True)
            excess -= entries[path].st_size

    def entries(self) -> dict[Path, os.stat_result]:
        found = {}
        for path in self.root.glob("*/[!.]*") if self.root else ():
            with suppress(FileNotFoundError):  # Another run may trim at the same time.
                found[path] = path.stat()
        return found

    def _path(self, key: object) -> Path:
        assert self.root is not None
        name = digest(__version__, key)
        return self.root / name[:2] / name[2:42]

    def _hash_of(self, name: str) -> str:
        if name not in self._file_hashes:
            self._file_hashes[name] = path_digest(Path(name))
        return self._file_hashes[name]


def _checksum(content: bytes | memoryview) -> bytes:
    return b"%08x" % zlib.crc32(content)
