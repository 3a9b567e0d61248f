"""Writing into a folder that may hold the user's files. Only our own earlier output is replaced."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.files import file_digest, parse_shallow

_LOCK_SECONDS = 60


def check_writable(folder: Path) -> Path:
    """Refuse an unwritable folder before any work. Returns the nearest folder that exists."""
    home = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not home.is_dir():
        raise BenchError(f"{home} is a file, where a folder is needed.")
    if not os.access(home, os.W_OK):
        raise BenchError(f"{home} is read-only; choose another --out.")
    return home


def spare_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    def file_id(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    read = {file_id(path) for path in inputs if path.exists()}
    refuse(
        "This would replace the command's own input; choose another --out",
        [str(path) for path in targets if path.exists() and file_id(path) in read],
    )


def spare_users_files(folder: Path, names: Iterable[str], ours: Collection[str]) -> None:
    refuse(
        "This would replace files that bench did not write, or that were changed since. Move "
        "them, or choose another --out",
        [str(folder / n) for n in names if n not in ours and os.path.lexists(folder / n)],
    )


@contextmanager
def draft_of(folder: Path) -> Iterator[Path]:
    """A temporary folder on the same disk to write into, so that a failure leaves nothing."""
    draft = check_writable(folder) / f".{uuid.uuid4().hex[:12]}.part"
    draft.mkdir()
    try:
        yield draft
    except OSError as error:
        error.filename = str(error.filename or draft).replace(str(draft), str(folder))
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    from filelock import SoftFileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / ".saliency-bench.lock"
    try:
        with SoftFileLock(lock, _LOCK_SECONDS):
            yield
    except Timeout:
        raise BenchError(f"Another command is writing to {folder}. If not, delete {lock}") from None


def move_in(draft: Path, folder: Path, names: Iterable[str], outdated: Iterable[str]) -> None:
    """Delete the outdated files, then move in the new, so that a crash leaves no mixture."""
    for name in outdated:
        (folder / name).unlink()
        if "/" in name:
            with suppress(OSError):
                (folder / name).parent.rmdir()
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)


class ListedOutput:
    """A command's files in a folder, which are recognised by a hidden list of their checksums."""

    def __init__(self, folder: Path, command: str) -> None:
        self.folder, self._list = folder, f".saliency-bench-{command}.json"

    def check(self, names: Iterable[str]) -> None:
        check_writable(self.folder)
        spare_users_files(self.folder, names, self._unchanged())

    def listed(self) -> tuple[str, dict[str, str]]:
        """The maker of the earlier output, and the checksum of each of its files that is left."""
        try:
            listing = parse_shallow(json.loads, (self.folder / self._list).read_bytes())
            maker, files = listing["maker"], dict(listing["files"])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return "", {}
        home = self.folder.resolve()
        return maker, {
            name: known
            for name, known in files.items()
            if (path := (home / name).resolve()).is_relative_to(home) and path.is_file()
        }

    @contextmanager
    def writing(
        self, maker: str = "", check_addition: Callable[[dict[str, str]], None] | None = None
    ) -> Iterator[Path]:
        """Yield a folder to fill, whose files then replace all of the earlier output.

        With `check_addition`, they are added to it instead. That function gets their checksums
        while no other command can write here, and may refuse them.
        """
        with draft_of(self.folder) as draft:
            yield draft
            new = {
                p.relative_to(draft).as_posix(): file_digest(p)
                for p in draft.rglob("*.*")
                if p.is_file()
            }
            with sole_writer(self.folder):
                spare_users_files(self.folder, new, ours := self._unchanged())
                kept: dict[str, str] = {}
                if check_addition:
                    check_addition(new)
                    kept = self.listed()[1]
                listing = {"maker": maker, "files": dict(sorted((kept | new).items()))}
                (draft / self._list).write_text(json.dumps(listing, indent=1) + "\n")
                move_in(draft, self.folder, [self._list, *new], ours - kept.keys())

    def _unchanged(self) -> set[str]:
        files = self.listed()[1]
        return {name for name in files if file_digest(self.folder / name) == files[name]}
