"""Checked downloads and safe unpacking."""

import shutil
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from saliency_bench.core.archives import open_zip, safe_members
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.core.progress import notice, progress


@dataclass(frozen=True)
class Download:
    url: str
    name: str
    checksum: str | None = None
    """`md5:...` or `sha256:...`; None where the publisher gives none."""

    def matches(self, path: Path) -> bool:
        algorithm, _, expected = (self.checksum or "").partition(":")
        return not expected or file_digest(path, algorithm) == expected


def download(file: Download, folder: Path, by_hand: str) -> Path:
    """The file in `folder`, fetched unless it is there. `by_hand` tells how to do without us."""
    target = folder / file.name
    if target.is_file() and file.matches(target):
        return target
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    notice(f"Downloading {file.url}")
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 18, timeout=30)
    try:
        return Path(pooch.retrieve(file.url, file.checksum, file.name, folder, None, downloader))
    except requests.RequestException as error:
        status = error.response is not None and f"HTTP {error.response.status_code}"
        cause = status or f"the connection failed or broke off ({type(error).__name__})"
    except ValueError:
        cause = f"its checksum is not {file.checksum}"
    raise BenchError(f"Could not download {file.url}: {cause}. Try again, or {by_hand}")


def unpack(path: Path, folder: Path) -> None:
    with open_zip(path) as archive:
        members = safe_members(archive)
        for name, info in progress(members, f"Unpacking {path.name}", len(members)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                with archive.open(info) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
                raise BenchError(f"{path}: '{name}' cannot be unpacked ({error}).") from None
