"""A folder or an archive of maps, read in the same way."""

import io
import os
import shutil
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from saliency_bench.core.archives import open_zip, reading_archive, safe_members, safe_name
from saliency_bench.core.arrays import check_size
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import files_under, is_junk
from saliency_bench.imaging.read import naming, read_map_file

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")


class MapFiles:
    """The map files in a folder. Each subclass reads one kind of archive."""

    separator = os.sep

    def __init__(self, given: Path) -> None:
        self.given, self.path = given, given.absolute()
        self.members: list[str] = []
        """Every name in an archive as it is stored, including folders and system files."""
        self.names = self._list()

    def place(self, index: int) -> str:
        return f"{self.given}{self.separator}{self.names[index]}"

    def suffix(self, index: int) -> str:
        return PurePosixPath(self.names[index]).suffix.lower()

    def read(self, index: int) -> bytes:
        return read_map_file(self._file(index))

    def open(self, index: int) -> IO[bytes]:
        return self._file(index).open("rb")

    def stamp(self, index: int) -> tuple[int, int]:
        """The file's size and time, which change when it is written to."""
        status = self._file(index).stat()
        return status.st_size, status.st_mtime_ns

    def _list(self) -> list[str]:
        return [p.relative_to(self.path).as_posix() for p in files_under(self.path)]

    def _file(self, index: int) -> Path:
        return self.path / self.names[index]


class _OneFile(MapFiles):
    separator = ":"

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return type(self), (self.path,)

    def read(self, index: int) -> bytes:
        with self.open(index) as file:
            return file.read()

    def _file(self, index: int) -> Path:
        return self.path


class ZipFiles(_OneFile):
    """Also a `.npz`, which is a zip of `.npy` files."""

    def _list(self) -> list[str]:
        self._archive: zipfile.ZipFile = open_zip(self.path)
        self.members, self._files = self._archive.namelist(), safe_members(self._archive)
        return [str(name) for name, _ in self._files]

    def open(self, index: int) -> IO[bytes]:
        return self._archive.open(self._files[index][1])


class _Hdf5Files(_OneFile):
    """One dataset for each image, as pysaliency exports them."""

    def _list(self) -> list[str]:
        import h5py

        paths: list[str] = []
        with naming(self.given):
            self._archive: Any = h5py.File(self.path, locking=False)
            self._archive.visit_links(paths.append)
            return [f"{p}.npy" for p in paths if isinstance(self._archive[p], h5py.Dataset)]

    def open(self, index: int) -> IO[bytes]:
        values, content = self._archive[self.names[index].removesuffix(".npy")], io.BytesIO()
        check_size(values.shape)
        if values.dtype.kind not in "buif":
            raise BenchError(f"it holds {values.dtype.name} values, not real numbers")
        np.save(content, values[()], allow_pickle=False)
        content.seek(0)
        return content


class _TarFiles(MapFiles):
    """A tar archive. It is unpacked once, since a compressed one can be read only in order."""

    separator = ":"

    def __init__(self, given: Path, scratch: Path) -> None:
        self._unpacked = scratch
        super().__init__(given)

    def _list(self) -> list[str]:
        names: list[str] = []
        total = 0
        with reading_archive(self.given, "tar"), tarfile.open(self.path) as archive:
            for member in archive:
                self.members.append(member.name)
                total += member.size
                name = safe_name(self.given, member.name, member.size, total)
                if (member.isfile() or member.islnk()) and not is_junk(name):
                    with self._file(len(names)).open("wb") as copy:
                        shutil.copyfileobj(archive.extractfile(member), copy)  # type: ignore[arg-type]
                    names.append(str(name))
            # tarfile stops in silence at a damaged header, and before the checksum that ends a
            # compressed stream. Only zeros may follow the last member.
            while rest := archive.fileobj.read(1 << 20):
                if any(rest):
                    raise tarfile.ReadError("a member's header cannot be read")
        return names

    def _file(self, index: int) -> Path:
        return self._unpacked / str(index)


def open_maps(path: Path, scratch: Callable[[], Path]) -> MapFiles:
    if not path.exists():
        raise BenchError(f"{path} does not exist.")
    if path.is_dir():
        return MapFiles(path)
    if path.name.lower().endswith(TAR_SUFFIXES):
        return _TarFiles(path, scratch())
    return _Hdf5Files(path) if path.name.lower().endswith(HDF5_SUFFIXES) else ZipFiles(path)
