"""Named datasets: where they come from, and how a copy gets into the data folder."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from saliency_bench.core.downloads import Download, download, unpack
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import files_under
from saliency_bench.core.progress import notice, progress
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.copies import find_part


@dataclass(frozen=True)
class DatasetSource:
    """A named dataset: how to get its files, and how to read them.

    A plug-in can add one under the entry-point group `saliency_bench.datasets`.

    Parameters
    ----------
    name : str
        The name for `--dataset`.
    description : str
        One line for `bench list`.
    read : callable
        `read(folder)` returns the `Dataset` in the dataset's folder. It must raise `BenchError` if
        the copy there is incomplete.
    parts : tuple of str, optional
        The top-level folders and files of the official layout. Leave it empty if there is nothing
        to fetch.
    archives : tuple of Download, optional
        The files to download, each a `saliency_bench.core.downloads.Download(url, name, checksum)`.
        Without any, users must fetch the files by hand.
    folder : str, optional
        The dataset's folder within the data directory. By default it is the name.
    withheld : bool, default False
        Whether the fixations are kept secret, as those of a test set are.
    optional_parts : tuple of str, optional
        Top-level folders and files that a complete copy may lack.
    locate : callable, optional
        `locate(folder)` returns the path of each part that it finds in a folder. Give it if the
        parts cannot be found by their names.
    """

    name: str
    description: str
    read: Callable[[Path], Dataset]
    parts: tuple[str, ...] = ()
    archives: tuple[Download, ...] = ()
    folder: str = ""
    withheld: bool = False
    optional_parts: tuple[str, ...] = ()
    locate: Callable[[Path], Mapping[str, Path]] | None = None

    def location(self, data_dir: Path) -> Path:
        """Return the dataset's folder within the data directory `data_dir`."""
        return data_dir / (self.folder or self.name)

    def is_present(self, data_dir: Path) -> bool:
        """Return whether `data_dir` holds a copy of the dataset, which may be incomplete."""
        return not self.parts or bool(
            self._parts_in(self.location(data_dir)).keys() - set(self.optional_parts)
        )

    def load(self, data_dir: Path) -> Dataset:
        """Read the dataset, and download it first if it is not there.

        Parameters
        ----------
        data_dir : Path
            The data directory.

        Returns
        -------
        Dataset
            What `read` returns.

        Raises
        ------
        BenchError
            If the copy is incomplete, or the download fails.
        """
        if self.is_present(data_dir):
            return self.read(self.location(data_dir))
        return self.fetch(data_dir)

    def fetch(self, data_dir: Path, origins: Sequence[Path] = ()) -> Dataset:
        """Install the dataset in the data directory, unless a complete copy is there.

        Parameters
        ----------
        data_dir : Path
            The data directory.
        origins : sequence of Path, optional
            Archives or folders to install from. By default the publisher's files are downloaded.

        Returns
        -------
        Dataset
            What `read` returns for the installed copy.

        Raises
        ------
        BenchError
            If the files cannot be obtained or are incomplete, or the data directory is read-only.
        """
        from filelock import FileLock

        if dataset := self._complete_copy(data_dir):
            for origin in origins:
                for part, path in self._parts_in(origin).items():
                    if (
                        part in self.optional_parts
                        and not (self.location(data_dir) / part).exists()
                    ):
                        _copy(path, self.location(data_dir) / part)
            return dataset
        data_dir.mkdir(parents=True, exist_ok=True)
        if not os.access(data_dir, os.W_OK):
            raise BenchError(
                f"{self.name} is not in {data_dir}, which is read-only. Choose another folder "
                "with --data-dir or SALIENCY_BENCH_DATA."
            )
        with FileLock(data_dir / f".{self.location(data_dir).name}.lock"):
            if dataset := self._complete_copy(data_dir):  # Another process was quicker.
                return dataset
            self._install(data_dir, origins)
        return self.read(self.location(data_dir))

    def _parts_in(self, folder: Path) -> Mapping[str, Path]:
        if self.locate:
            return self.locate(folder)
        found = {part: find_part(folder, part) for part in (*self.parts, *self.optional_parts)}
        return {part: path for part, path in found.items() if path.exists()}

    def _complete_copy(self, data_dir: Path) -> Dataset | None:
        try:
            return self.read(self.location(data_dir)) if self.is_present(data_dir) else None
        except BenchError:
            if not self.parts:
                raise
            return None

    def _install(self, data_dir: Path, origins: Sequence[Path]) -> None:
        home = self.location(data_dir)
        staging, downloads = (data_dir / f".{self.name}.{use}" for use in ("staging", "downloads"))
        shutil.rmtree(staging, ignore_errors=True)
        (staging / "layout").mkdir(parents=True)
        try:
            sources = self._local_sources(origins) if origins else self._download(home, downloads)
            try:
                self._stage(sources, staging)
                self.read(staging / "layout")
            except BenchError as error:
                shutil.rmtree(downloads, ignore_errors=True)
                where = ", ".join(str(source) for source in sources)
                raise BenchError(str(error).replace(str(staging / "layout"), where)) from None
            self._move_in(staging / "layout", home)
            shutil.rmtree(downloads, ignore_errors=True)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _download(self, home: Path, downloads: Path) -> list[Path]:
        if not self.archives:
            raise BenchError(
                f"{self.name} cannot be downloaded by a program. Get its archives by hand, and "
                f"run: bench fetch {self.name} --from FILE --from FILE"
            )
        names = " and ".join(archive.name for archive in self.archives)
        by_hand = (
            f"get {names} another way and put the file(s) in {home}, or run: "
            f"bench fetch {self.name} --from PATH"
        )
        return [
            home / file.name if (home / file.name).is_file() else download(file, downloads, by_hand)
            for file in self.archives
        ]

    def _local_sources(self, origins: Sequence[Path]) -> list[Path]:
        sources = []
        for origin in origins:
            if not origin.exists():
                raise BenchError(f"{origin} does not exist.")
            if origin.is_dir() and self._parts_in(origin).keys() >= set(self.parts):
                sources.append(origin)
                continue
            # The dataset's other archives usually lie beside the one that was named.
            folder = origin if origin.is_dir() else origin.parent
            official = [folder / a.name for a in self.archives if (folder / a.name).is_file()]
            sources += [origin, *official] if origin.is_dir() or origin in official else [origin]
        return list(dict.fromkeys(sources))

    def _stage(self, sources: Iterable[Path], staging: Path) -> None:
        for number, source in enumerate(sources):
            named = (a.mismatch(source) for a in self.archives if a.name == source.name)
            if source.is_file() and (fault := next(named, None)):
                notice(f"{source} is not the published file: {fault}. Checking its contents.")
            is_archive = source.is_file() and source.name not in (*self.parts, *self.optional_parts)
            if is_archive:
                unpack(source, staging / str(number))
            found = self._parts_in(staging / str(number) if is_archive else source)
            for part, path in found.items():
                if not (target := staging / "layout" / part).exists():
                    target.parent.mkdir(exist_ok=True)
                    # Two kinds of file may share one folder, which is then wanted twice.
                    if is_archive and list(found.values()).count(path) == 1:
                        path.rename(target)
                    else:
                        _copy(path, target)

    def _move_in(self, layout: Path, home: Path) -> None:
        if not home.exists():
            layout.rename(home)
            return
        for part in (path.name for path in list(layout.iterdir())):
            if (home / part).exists():
                names = (home / f"{part}.incomplete-{number}" for number in range(1, 1000))
                aside = (home / part).rename(next(name for name in names if not name.exists()))
                notice(f"Moved the incomplete copy to {aside}")
            (layout / part).rename(home / part)


def _copy(folder: Path, target: Path) -> None:
    # Not copytree, which would carry over the permissions of a read-only source.
    files = files_under(folder) if folder.is_dir() else [folder]
    for path in progress(files, f"Copying {folder.name}", len(files)):
        copy = target / path.relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
