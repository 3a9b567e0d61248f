"""A folder or zip archive of maps, read in the same way."""

import hashlib
import os
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO

from saliency_bench.core.archives import open_zip, safe_members
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import files_under


class MapFiles:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.given = Path(path).expanduser()
        self.path = self.given.absolute()
        self._archive: zipfile.ZipFile | None = None
        if self.path.is_dir():
            self.names = [p.relative_to(self.path).as_posix() for p in files_under(self.path)]
        elif self.path.is_file():
            self._archive = open_zip(self.path)
            members = safe_members(self._archive)
            self.names = [str(name) for name, _ in members]
            self._members = [info for _, info in members]
        else:
            raise BenchError(f"{self.given} does not exist.")

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return MapFiles, (self.path,)

    def place(self, index: int) -> str:
        return f"{self.given}{':' if self._archive else os.sep}{self.names[index]}"

    def suffix(self, index: int) -> str:
        return PurePosixPath(self.names[index]).suffix.lower()

    def open(self, index: int) -> IO[bytes]:
        if self._archive:
            return self._archive.open(self._members[index])
        return (self.path / self.names[index]).open("rb")

    def read(self, index: int) -> bytes:
        with self.open(index) as file:
            return file.read()

    def content_hash(self, index: int) -> str:
        return hashlib.sha256(self.read(index)).hexdigest()
