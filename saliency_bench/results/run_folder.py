"""The `--out` folder of a run, which holds one result, or a subfolder for each of several."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from saliency_bench.core.files import file_digest, write_atomically
from saliency_bench.core.outputs import spare_users_files
from saliency_bench.core.progress import notice
from saliency_bench.results.result import Result
from saliency_bench.results.storage import RECORD, TABLE, our_files

_LIST = ".saliency-bench-run.json"
"""The subfolders that a run wrote, each with the checksum of its `run.json`."""


def outdated_results(out: Path, folders: Sequence[Path]) -> list[Path]:
    """The results of the last run into `out` that a run into `folders` would not overwrite.

    Results that other runs saved below `out`, each with an `--out` of its own, are not among them.
    """
    listed = {}
    with suppress(FileNotFoundError, ValueError):
        listed = json.loads((out / _LIST).read_bytes())
    earlier = [out] if (out / RECORD).is_file() else []
    earlier += [
        path.parent
        for path in out.glob(f"*/{RECORD}")
        if listed.get(path.parent.name) == file_digest(path)
    ]
    outdated = [folder for folder in earlier if folder not in folders]
    for folder in outdated:
        spare_users_files(folder, [RECORD, TABLE], our_files(folder))
    return outdated


def save_run(out: Path, folders: Sequence[Path], results: Sequence[Result]) -> None:
    """Replace the last run's results wholly, so that no report can show an outdated one."""
    outdated = outdated_results(out, folders)
    for folder, result in zip(folders, results, strict=True):
        result.save(folder)
    for folder in outdated:
        notice(f"Deleted the result in {folder}, which an earlier run with this --out wrote.")
        for name in our_files(folder):
            (folder / name).unlink()
        with suppress(OSError):
            folder.rmdir()
    if listed := {f.name: file_digest(f / RECORD) for f in folders if f != out}:
        write_atomically(out / _LIST, json.dumps(listed))
    else:
        (out / _LIST).unlink(missing_ok=True)
