"""The outcome of one run."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from saliency_bench.results.storage import Scores, read_result, table_rows, write_result
from saliency_bench.results.text import aligned, csv_text

if TYPE_CHECKING:
    import pandas as pd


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

        header, *rows = table_rows(self.record, self.values, self.categories)
        table = pd.DataFrame(rows, columns=header)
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
        parts.append("1 image" if count == 1 else f"{count} images")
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
        """Write `scores.csv` and `run.json`, in place of an earlier result but of nothing else."""
        table = csv_text(table_rows(self.record, self.values, self.categories))
        write_result(Path(folder).expanduser(), self.to_json(), table, self.thumbnails)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """From a folder that `save` or `--out` wrote, or from either file in it."""
        given = Path(folder).expanduser()
        return cls(*read_result(given.parent if given.is_file() else given))


def heading(metric: Mapping[str, Any]) -> str:
    return f"{metric['label']} {'↑' if metric['higher_is_better'] else '↓'}"


def number_text(value: float | None) -> str:
    return "-" if value is None else f"{value:z.3f}"
