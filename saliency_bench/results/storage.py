"""A result's folder: `run.json`, `scores.csv` and `gallery.zip`."""

import csv
import io
import math
import os
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from saliency_bench.core.archives import open_zip, safe_members
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest, read_versioned_json
from saliency_bench.core.outputs import (
    check_writable,
    draft_of,
    move_in,
    sole_writer,
    spare_users_files,
)
from saliency_bench.core.validation import validated
from saliency_bench.results.record import FORMAT_VERSION, RunRecord
from saliency_bench.results.text import csv_name, csv_text

Scores = dict[str, dict[str, dict[str, float]]]
"""By model, image and metric. A metric that does not apply to a model is absent."""

RECORD, TABLE, GALLERY = "run.json", "scores.csv", "gallery.zip"
EXAMPLE_PATHS = "example-scanpaths"
"""A few paths of each row, and of the observers under an empty name, for the report's pictures."""
_DETAILS = (
    EXAMPLE_PATHS,
    *("by-observer", "by-group", "group-tests", "by-region", "per-fixation"),
    *("by-index", "by-time", "curves", "trend-tests"),
)
_KEY_COLUMNS = ["model", "dataset", "image", "category"]
_SPREADSHEET_ROUNDING = 1e-6
_RESAVED = "Was it edited, saved again by a spreadsheet, or written by another run?"


def table_rows(
    record: Mapping[str, Any], values: Scores, categories: Mapping[str, str]
) -> Iterator[list[Any]]:
    """The header, then one row for each model and image."""
    dataset, metrics = record["dataset"]["name"], [metric["name"] for metric in record["metrics"]]
    yield _KEY_COLUMNS + metrics
    for model, images in values.items():
        for image, scores in images.items():
            yield [model, dataset, image, categories[image], *map(scores.get, metrics)]


def check_result_folder(folder: Path, details: Sequence[str], *, gallery: bool) -> None:
    check_writable(folder)
    names = [RECORD, TABLE, GALLERY] if gallery else [RECORD, TABLE]
    names += [f"{name}.csv" for name in details]
    if folder.is_dir():
        with sole_writer(folder):  # Another run may be halfway through saving.
            spare_users_files(folder, names, our_files(folder))


def write_result(
    folder: Path, record: str, table: str, thumbnails: Sequence[bytes], details: Mapping[str, str]
) -> None:
    names = [RECORD, TABLE, GALLERY] if thumbnails else [RECORD, TABLE]
    with draft_of(folder) as draft:
        (draft / RECORD).write_bytes(record.encode() + b"\n")
        (draft / TABLE).write_bytes(table.encode())
        for name, text in details.items():
            names.append(f"{name}.csv")
            (draft / names[-1]).write_bytes(text.encode())
        with zipfile.ZipFile(draft / GALLERY, "w") as archive:
            for number, content in enumerate(thumbnails):
                archive.writestr(zipfile.ZipInfo(f"{number}.jpg"), content)
        with sole_writer(folder):
            ours = our_files(folder)
            spare_users_files(folder, names, ours)
            move_in(draft, folder, names, [name for name in ours if name != RECORD])


def result_folder(given: str | os.PathLike[str]) -> Path:
    path = Path(given).expanduser()
    return path.parent if path.is_file() else path


def read_result(
    folder: Path, *, gallery: bool = True
) -> tuple[dict[str, Any], Scores, dict[str, str], list[bytes], dict[str, str]]:
    record = _read_record(folder)
    return (
        record,
        *_read_scores(folder / TABLE, record),
        _read_gallery(folder, record) if gallery else [],
        _read_details(folder, record),
    )


def our_files(folder: Path) -> list[str]:
    """The files in the folder that saliency-bench wrote, and that are unchanged."""
    ours = []
    with suppress(BenchError, OSError):
        record = _read_record(folder)
        ours += [RECORD, *(f"{name}.csv" for name in _read_details(folder, record))]
        table = csv_text(table_rows(record, *_read_scores(folder / TABLE, record))).encode()
        if table in (stored := (folder / TABLE).read_bytes(), stored.replace(b"\r\n", b"\n")):
            ours.append(TABLE)
    with suppress(BenchError, OSError), open_zip(folder / GALLERY) as archive:
        members = [(info.filename, info.date_time) for info in archive.infolist()]
        if members and members == [
            (f"{n}.jpg", (1980, 1, 1, 0, 0, 0)) for n in range(len(members))
        ]:
            ours.append(GALLERY)
    return ours


def _read_record(folder: Path) -> dict[str, Any]:
    record = read_versioned_json(folder / RECORD, FORMAT_VERSION)
    validated(RunRecord, record, f"{folder / RECORD} is damaged")
    return record


def _read_details(folder: Path, record: Mapping[str, Any]) -> dict[str, str]:
    """The added tables that are present and unchanged. A result also opens without them."""
    found: dict[str, str] = {}
    for name, known in record.get("details", {}).items():
        with suppress(FileNotFoundError, UnicodeDecodeError):
            text = (folder / f"{name}.csv").read_bytes().decode() if name in _DETAILS else ""
            for one in (text, text.replace("\r\n", "\n")):
                if digest(one) == known:
                    found[name] = one
    return found


def _read_gallery(folder: Path, record: Mapping[str, Any]) -> list[bytes]:
    """The thumbnails, or none if their file is missing or damaged."""
    count = len(record.get("gallery", ()))
    if (models := record.get("thumbnails")) is not None:
        count = (2 + len(models) if models else 1) * record["dataset"]["images"]
    try:
        with open_zip(folder / GALLERY) as archive:
            members = {name.stem: info for name, info in safe_members(archive)}
            return [archive.read(members[str(n)]) for n in range(count)]
    except (FileNotFoundError, BenchError, KeyError, zipfile.BadZipFile):
        return []


def _read_scores(path: Path, record: Mapping[str, Any]) -> tuple[Scores, dict[str, str]]:
    values: Scores = {model["label"]: {} for model in record["models"]}
    metrics = {model["label"]: model["metrics"] for model in record["models"]}
    categories: dict[str, str] = {}
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        raise BenchError(f"{path} is missing.") from None
    except UnicodeDecodeError:
        raise BenchError(f"{path} is not in UTF-8. {_RESAVED}") from None
    separator = re.match(r'"?model"?([;\t])', text)
    rows = csv.DictReader(
        io.StringIO(text, newline=""), delimiter=separator[1] if separator else ","
    )
    try:
        for row in rows:
            if not any(row.values()):
                continue
            model, image = csv_name(row["model"]), csv_name(row["image"])
            scores = {metric: float(row[metric].replace(",", ".")) for metric in metrics[model]}
            if image in values[model] or not all(map(math.isfinite, scores.values())):
                raise ValueError("a repeated row, or a score that is not finite")
            values[model][image], categories[image] = scores, csv_name(row["category"])
    except (KeyError, ValueError, TypeError, AttributeError, csv.Error) as error:
        raise BenchError(
            f"{path}, line {rows.line_num}, does not fit run.json beside it ({error!r}). {_RESAVED}"
        ) from None
    if fault := _mismatch(record, values, categories):
        raise BenchError(f"{path} does not hold {fault}, as run.json says. {_RESAVED}")
    return values, categories


def _mismatch(record: Mapping[str, Any], values: Scores, categories: Mapping[str, str]) -> str:
    count, names = record["dataset"]["images"], digest(sorted(categories.items()))
    if any(len(images) != count for images in values.values()) or len(categories) != count:
        return f"{count} images for each model"
    if record["dataset"].get("image_names_hash", names) != names:
        return "the same image names (a spreadsheet turns 007 into 7)"
    for model, means in record.get("summary", {}).items():
        for metric, mean in means.items():
            total = math.fsum(
                scores.get(metric, math.nan) for scores in values.get(model, {}).values()
            )
            if not abs(total / count - mean) <= _SPREADSHEET_ROUNDING * max(1, abs(mean)):
                return f"a mean {metric} of {mean:.6f} for {model}"
    return ""
