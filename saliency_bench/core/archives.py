"""Opening archives that other people made."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath

from saliency_bench.core.errors import BenchError, is_disk_full
from saliency_bench.core.files import is_junk

MAX_UNPACKED_BYTES = 50 * 10**9
MAX_MEMBER_BYTES = 10**9
"""Enough for a map of 100 megapixels in double precision."""


@contextmanager
def reading_archive(path: Path, kind: str) -> Iterator[None]:
    """Report whatever a decompressor raises as damage to the archive."""
    try:
        yield
    except Exception as error:
        if isinstance(error, BenchError) or is_disk_full(error) or getattr(error, "filename", None):
            raise
        raise BenchError(
            f"{path} is damaged, truncated or not a {kind} archive ({error})."
        ) from None


def open_zip(path: Path) -> zipfile.ZipFile:
    with reading_archive(path, "zip"):
        try:
            # macOS and Linux write UTF-8 names without saying so.
            return zipfile.ZipFile(path, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            return zipfile.ZipFile(path)


def safe_members(archive: zipfile.ZipFile) -> list[tuple[PurePosixPath, zipfile.ZipInfo]]:
    """The user's files in an archive. An archive that is unsafe to unpack is refused."""
    members, total = [], 0
    for info in archive.infolist():
        total += info.file_size
        name = safe_name(archive.filename, info.filename, info.file_size, total)
        if not info.filename.endswith(("/", "\\")) and not is_junk(name):
            members.append((name, info))
    return members


def safe_name(archive: object, member: str, size: int, size_so_far: int) -> PurePosixPath:
    name = PurePosixPath(member.replace("\\", "/"))
    if ".." in name.parts or PureWindowsPath(member).anchor:
        raise BenchError(f"{archive}: '{member}' lies outside its folder.")
    if size > MAX_MEMBER_BYTES:
        raise BenchError(
            f"{archive}: '{member}' unpacks to more than the limit of "
            f"{MAX_MEMBER_BYTES // 10**9} GB for one file."
        )
    if size_so_far > MAX_UNPACKED_BYTES:
        raise BenchError(
            f"{archive} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**9} GB."
        )
    return name
