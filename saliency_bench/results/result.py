"""The outcome of one run."""

import csv
import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from saliency_bench.core.archives import open_zip, safe_members
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import atomic_path, read_versioned_json
from saliency_bench.results.text import aligned, csv_name, csv_text

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
_KEY_COLUMNS = ["model", "dataset", "image", "category"]

Scores = dict[str, dict[str, dict[str, float]]]
"""By model, image and metric. A metric that does not apply to a model is absent."""


@dataclass(frozen=True, repr=False)
class Result:
    record: Mapping[str, Any]
    """The contents of `run.json`."""
    values: Scores
    categories: Mapping[str, str]
    """Of each scored image, in the dataset's order."""
    thumbnails: Sequence[bytes] = ()
    """One JPEG for each entry of the record's `gallery`."""

    @property
    def metrics(self) -> list[str]:
        return [metric["name"] for metric in self.record["metrics"]]

    @property
    def scores(self) -> "pd.DataFrame":
        """One row for each model and image, as in `scores.csv`."""
        import pandas as pd

        table = pd.DataFrame(self._rows(), columns=_KEY_COLUMNS + self.metrics)
        return table.astype(dict.fromkeys(self.metrics, float))

    def summary(self) -> "pd.DataFrame":
        """Each model's mean over the images."""
        return self.scores.groupby("model", sort=False)[self.metrics].mean()

    def by_category(self) -> "pd.DataFrame":
        return self.scores.groupby(["model", "category"], sort=False)[self.metrics].mean()

    def means(self) -> dict[str, dict[str, float]]:
        """The summary, without pandas."""
        return {
            model: {
                metric: math.fsum(scores[metric] for scores in images.values()) / len(images)
                for metric in self.metrics
                if all(metric in scores for scores in images.values())
            }
            for model, images in self.values.items()
        }

    def title(self) -> str:
        dataset = self.record["dataset"]
        count = len(self.categories)
        parts = [dataset["name"] + (" (simulated observers)" if dataset["simulated"] else "")]
        if dataset["split"]:
            parts.append(f"{dataset['split']} split")
        parts.append(f"{count} image{'s' * (count != 1)}")
        if dataset["partial"]:
            parts[-1] += f" of {dataset['images_in_split']} (partial run)"
        return ", ".join([*parts, f"protocol {self.record['protocol']['name']}"])

    def notes(self) -> list[str]:
        """Everything that a reader of the means should know."""
        of_rows = [f"{m['label']}: {note}" for m in self.record["models"] for note in m["notes"]]
        return [*of_rows, *self.record["notes"]]

    def __repr__(self) -> str:
        header = ["model", *(heading(metric) for metric in self.record["metrics"])]
        rows = [
            [model, *(number_text(means.get(metric)) for metric in self.metrics)]
            for model, means in self.means().items()
        ]
        return "\n\n".join(
            filter(None, [self.title(), aligned([header, *rows]), "\n".join(self.notes())])
        )

    def to_json(self) -> str:
        return json.dumps({**self.record, "summary": self.means()}, indent=1, allow_nan=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `scores.csv` and `run.json`. Nothing is replaced until all is on disk."""
        folder = Path(folder).expanduser()
        table = csv_text([_KEY_COLUMNS + self.metrics, *self._rows()])
        with (
            atomic_path(Path(folder, "run.json")) as record,
            atomic_path(Path(folder, "scores.csv")) as scores,
            atomic_path(Path(folder, "gallery.zip"))
            if self.thumbnails
            else nullcontext() as gallery,
        ):
            record.write_bytes(self.to_json().encode() + b"\n")
            scores.write_bytes(table.encode())
            if gallery:
                with zipfile.ZipFile(gallery, "w") as archive:
                    for number, content in enumerate(self.thumbnails):
                        archive.writestr(zipfile.ZipInfo(f"{number}.jpg"), content)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """From a folder that `save` or `--out` wrote, or from either file in it."""
        given = Path(folder).expanduser()
        folder = given.parent if given.is_file() else given
        record = read_versioned_json(folder / "run.json", FORMAT_VERSION)
        try:
            result = cls(
                record, *_read_scores(folder / "scores.csv", record), _read_gallery(folder, record)
            )
            result.title(), result.notes()
        except (KeyError, TypeError) as error:
            raise BenchError(f"{folder / 'run.json'} is damaged: {error!r}") from None
        return result

    def _rows(self) -> Iterator[list[object]]:
        dataset = self.record["dataset"]["name"]
        for model, images in self.values.items():
            for image, scores in images.items():
                yield [
                    model,
                    dataset,
                    image,
                    self.categories[image],
                    *map(scores.get, self.metrics),
                ]


def heading(metric: Mapping[str, Any]) -> str:
    return f"{metric['label']} {'↑' if metric['higher_is_better'] else '↓'}"


def number_text(value: float | None) -> str:
    return "-" if value is None else f"{value:z.3f}"


def _read_gallery(folder: Path, record: Mapping[str, Any]) -> list[bytes]:
    """The thumbnails may have been left behind; the scores are whole without them."""
    try:
        with open_zip(folder / "gallery.zip") as archive:
            members = {name.stem: info for name, info in safe_members(archive)}
            return [archive.read(members[str(n)]) for n in range(len(record.get("gallery", ())))]
    except (FileNotFoundError, BenchError, KeyError, zipfile.BadZipFile):
        return []


def _read_scores(path: Path, record: Mapping[str, Any]) -> tuple[Scores, dict[str, str]]:
    values: Scores = {model["label"]: {} for model in record["models"]}
    metrics = {model["label"]: model["metrics"] for model in record["models"]}
    categories: dict[str, str] = {}
    if not path.is_file():
        raise BenchError(f"{path} is missing.")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        try:
            for row in rows:
                model, image = csv_name(row["model"]), csv_name(row["image"])
                scores = {metric: float(row[metric]) for metric in metrics[model]}
                if image in values[model] or not all(map(math.isfinite, scores.values())):
                    raise ValueError("a repeated row, or a score that is not finite")
                values[model][image], categories[image] = scores, csv_name(row["category"])
        except (KeyError, ValueError, TypeError, AttributeError, csv.Error) as error:
            raise BenchError(
                f"{path}, line {rows.line_num}, does not fit run.json beside it ({error!r}). "
                "Was it edited, or saved again by a spreadsheet?"
            ) from None
    expected = record["dataset"]["images"]
    if any(len(images) != expected for images in values.values()) or len(categories) != expected:
        raise BenchError(
            f"{path} does not hold {expected} images for each model, as run.json says."
        )
    return values, categories
