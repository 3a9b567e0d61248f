"""Checked downloads that survive dropped connections, and safe unpacking."""

import re
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saliency_bench.core import settings
from saliency_bench.core.archives import open_zip, reading_archive, safe_members
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import file_digest
from saliency_bench.core.progress import notice, progress

PAUSES = (0.25, 0.5, 1, 2, 4)
"""Seconds to wait after attempts that bring no new bytes. Any progress starts the list again."""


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
    """The file in `folder`, downloaded if needed. `by_hand` is the advice given on a failure."""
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
    """Complete the partial file, or return why not. It is kept only if it can be resumed."""
    import requests
    import urllib3
    from tqdm import tqdm

    part.touch()
    version_file = part.with_suffix(".version")
    furthest, stalls, resumable = part.stat().st_size, 0, part.stat().st_size > 0
    with tqdm(desc=part.stem[1:], unit="B", unit_scale=True, leave=False, delay=0.3) as bar:
        while True:
            size, (validator, _) = part.stat().st_size, _read_version(version_file)
            headers = {"Accept-Encoding": "identity"}
            if size:
                headers["Range"] = f"bytes={size}-"
            if size and validator:
                headers["If-Range"] = validator
            fault, hopeless = "the server sent only a part of the file", False
            try:
                with requests.get(url, headers=headers, stream=True, timeout=30) as answer:
                    if answer.status_code == 416 and size:  # The file has become shorter.
                        part.write_bytes(b"")
                        continue
                    answer.raise_for_status()
                    partial = answer.status_code == 206
                    resumable = partial or answer.headers.get("Accept-Ranges") == "bytes"
                    if _receive(answer, part, version_file, bar):
                        version_file.unlink(missing_ok=True)
                        return None
            except requests.HTTPError:
                status = answer.status_code
                fault, hopeless = f"HTTP {status}", status < 500 and status not in (408, 429)
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                fault = f"the connection failed or broke off ({type(error).__name__})"
            if part.stat().st_size > furthest:
                furthest, stalls = part.stat().st_size, 0
            elif hopeless or stalls == len(PAUSES):
                if not (resumable and part.stat().st_size):
                    part.unlink()
                    version_file.unlink(missing_ok=True)
                return fault
            else:
                time.sleep(PAUSES[stalls])
                stalls += 1


def _receive(answer: Any, part: Path, version_file: Path, bar: Any) -> bool:
    """Write an answer's body at its place in the partial file. Returns whether that is complete."""
    tag = answer.headers.get("ETag", "W/")  # If-Range does not accept a weak tag.
    validator = answer.headers.get("Last-Modified", "") if tag.startswith("W/") else tag
    start, length = 0, answer.headers.get("Content-Length", "")
    if answer.status_code == 206:
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d*)\*?", answer.headers.get("Content-Range", ""))
        start, length = (int(span[1]), span[2]) if span else (-1, "")
    if start == 0:
        version_file.write_text(f"{validator}\n{length}", encoding="utf-8")
    # Some servers ignore If-Range, so the versions are compared here too.
    known = _read_version(version_file)
    changed = any(a and b and a != b for a, b in zip(known, (validator, length), strict=True))
    if changed or not 0 <= start <= part.stat().st_size:
        part.write_bytes(b"")
        return False
    total = int(length or known[1] or 0) or None
    bar.n, bar.total = start, total
    with part.open("ab") as file:
        file.truncate(start)
        # Whatever has arrived, since a full block may never come.
        while block := answer.raw.read1(1 << 18, decode_content=True):
            bar.update(file.write(block))
    return bool(answer.status_code != 206 or part.stat().st_size == total)


def _read_version(path: Path) -> tuple[str, str]:
    """The ETag or date, and the length, of the file being downloaded; empty where unknown."""
    validator, _, length = (path.read_text("utf-8") if path.exists() else "").partition("\n")
    return validator, length


def unpack(path: Path, folder: Path) -> None:
    with open_zip(path) as archive, reading_archive(path, "zip"):
        members = safe_members(archive)
        for name, info in progress(members, f"Unpacking {path.name}", len(members)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(info) as source, (folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)
