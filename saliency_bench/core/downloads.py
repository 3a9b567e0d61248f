"""Checked downloads that survive dropped connections, and safe unpacking."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from saliency_bench.core import settings
from saliency_bench.core.archives import open_zip, reading_archive, safe_members
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.core.progress import notice, progress

PAUSES = (0.25, 0.5, 1, 2, 4)
"""Seconds between attempts that bring nothing new. One that does starts the list again."""


@dataclass(frozen=True)
class Download:
    url: str
    name: str
    checksum: str | None = None
    """`md5:...` or `sha256:...`; None where the publisher gives none."""

    def mismatch(self, path: Path) -> str | None:
        algorithm, _, expected = (self.checksum or "").partition(":")
        if not expected or (found := file_digest(path, algorithm)) == expected:
            return None
        return f"its checksum is {algorithm}:{found}, where {self.checksum} is expected"


def download(file: Download, folder: Path, by_hand: str) -> Path:
    """The file in `folder`, fetched unless it is there. `by_hand` tells how to do without us."""
    from filelock import FileLock

    target, part = folder / file.name, folder / f".{file.name}.part"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f".{file.name}.lock"):
        if target.is_file() and not file.mismatch(target):
            return target
        notice(f"Downloading {file.url}")
        if (fault := _transfer(file.url, part)) is None and (fault := file.mismatch(part)):
            part.unlink()
        if fault:
            raise BenchError(f"Could not download {file.url}: {fault}. Try again, or {by_hand}")
        return part.replace(target)


def authors_file(file: Download, folder: Path | None) -> Path:
    """A model's published weights: from the user's folder, or downloaded once."""
    if folder is None:
        kept = settings.cache_dir() / "downloads" / file.name
        if kept.is_file() and not file.mismatch(kept):
            return kept
        by_hand = f"put {file.name} in a folder: --set weights=DIR"
        return download(file, settings.writable_cache_dir() / "downloads", by_hand)
    path = folder.expanduser() / file.name
    if fault := file.mismatch(path) if path.is_file() else "it is missing":
        raise BenchError(f"{path} is not the authors' file: {fault}.")
    return path


def _transfer(url: str, part: Path) -> str | None:
    """Complete `part`, or say why not. It is kept only if a later try can go on from it."""
    import requests
    import urllib3
    from tqdm import tqdm

    part.touch()
    furthest, stalls, resumable = part.stat().st_size, 0, part.stat().st_size > 0
    with tqdm(desc=part.stem[1:], unit="B", unit_scale=True, leave=False, delay=0.3) as bar:
        while True:
            size = part.stat().st_size
            headers = {"Accept-Encoding": "identity"} | (
                {"Range": f"bytes={size}-"} if size else {}
            )
            try:
                with requests.get(url, headers=headers, stream=True, timeout=30) as answer:
                    if answer.status_code == 416 and size:  # Our part is not of this file.
                        part.write_bytes(b"")
                        continue
                    answer.raise_for_status()
                    continued = answer.headers.get("Content-Range", "").startswith(f"bytes {size}-")
                    resumable = continued or answer.headers.get("Accept-Ranges") == "bytes"
                    bar.n = size if continued else 0
                    bar.total = bar.n + int(answer.headers.get("Content-Length", 0)) or None
                    with part.open("ab" if continued else "wb") as file:
                        # Whatever has arrived, since a full block may never come.
                        while block := answer.raw.read1(1 << 18, decode_content=True):
                            bar.update(file.write(block))
                return None
            except requests.HTTPError:
                status = answer.status_code
                fault, hopeless = f"HTTP {status}", status < 500 and status not in (408, 429)
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                fault = f"the connection failed or broke off ({type(error).__name__})"
                hopeless = False
            if part.stat().st_size > furthest:
                furthest, stalls = part.stat().st_size, 0
            elif hopeless or stalls == len(PAUSES):
                if not (resumable and furthest):
                    part.unlink()
                return fault
            else:
                time.sleep(PAUSES[stalls])
                stalls += 1


def unpack(path: Path, folder: Path) -> None:
    with open_zip(path) as archive, reading_archive(path, "zip"):
        members = safe_members(archive)
        for name, info in progress(members, f"Unpacking {path.name}", len(members)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(info) as source, (folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)
