"""Opening zip archives that other people made."""

import zipfile
from pathlib import Path, PurePosixPath, PureWindowsPath

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import is_junk

MAX_UNPACKED_BYTES = 50 * 10**9
MAX_MEMBER_BYTES = 10**9
"""Enough for a map of 100 megapixels in double precision."""


def open_zip(path: Path) -> zipfile.ZipFile:
    try:
        # macOS and Linux write UTF-8 names without saying so.
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise BenchError(f"{path} is truncated or not a zip archive.") from None


def safe_members(archive: zipfile.ZipFile) -> list[tuple[PurePosixPath, zipfile.ZipInfo]]:
    """The files of an archive, less the junk, once it is known to be safe to unpack."""
    members = []
    for info in archive.infolist():
        name = PurePosixPath(info.filename.replace("\\", "/"))
        if ".." in name.parts or PureWindowsPath(info.filename).anchor:
            raise BenchError(f"{archive.filename}: '{info.filename}' lies outside its folder.")
        if info.file_size > MAX_MEMBER_BYTES:
            raise BenchError(
                f"{archive.filename}: '{info.filename}' unpacks to more than the limit of "
                f"{MAX_MEMBER_BYTES // 10**9} GB for one file."
            )
        if not info.filename.endswith(("/", "\\")) and not is_junk(name):
            members.append((name, info))
    if sum(info.file_size for _, info in members) > MAX_UNPACKED_BYTES:
        raise BenchError(
            f"{archive.filename} unpacks to more than the limit of "
            f"{MAX_UNPACKED_BYTES // 10**9} GB."
        )
    return members
