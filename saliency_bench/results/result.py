"""The outcome of one run."""

import io
import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from saliency_bench.core.errors import unknown_name
from saliency_bench.core.files import digest
from saliency_bench.results.storage import Scores, read_result, table_rows, write_result
from saliency_bench.results.text import aligned, csv_name, csv_text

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
    details: Mapping[str, str] = field(default_factory=dict)
    """The text of the CSV files that `by` and `per_fixation` add, by their stems."""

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

    def table(self, name: str) -> "pd.DataFrame":
        """`by-observer`, `by-group`, `group-tests`, `by-region` or `per-fixation`."""
        import pandas as pd

        if name not in self.details:
            raise unknown_name("table of this result", name, self.details)
        names = ("model", "image", "subject", "group", "region", "first", "second")
        as_text: Any = dict.fromkeys(names, csv_name)
        return pd.read_csv(io.StringIO(self.details[name]), converters=as_text)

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
        if dataset.get("choice"):
            parts.append(dataset["choice"])
        return ", ".join([*parts, f"protocol {self.record['protocol']['name']}"])

    def notes(self) -> list[str]:
        """Everything that a reader of the means should know."""
        of_rows = [f"{m['label']}: {note}" for m in self.record["models"] for note in m["notes"]]
        of_rows += [
            f"{m['label']}: {1000 * cost['seconds']:.1f} ms for an image on {cost['measured_on']}"
            + (f"; {cost['parameters']:,} parameters" if cost["parameters"] else "")
            for m in self.record["models"]
            if (cost := m.get("cost"))
        ]
        return [*of_rows, *self.record["notes"]]

    def __repr__(self) -> str:
        header = ["model", *(heading(metric) for metric in self.record["metrics"])]
        rows = [
            [model, *(number_text(means.get(metric)) for metric in self.metrics)]
            for model, means in self.means().items()
        ]
        return "\n\n".join(
            filter(
                None,
                [
                    self.title(),
                    aligned([header, *rows]),
                    _regions_text(self.record),
                    _groups_text(self.record),
                    "\n".join(self.notes()),
                ],
            )
        )

    def to_json(self) -> str:
        record = {**self.record, "summary": self.means()}
        if self.details:
            record["details"] = {name: digest(text) for name, text in self.details.items()}
        return json.dumps(record, indent=1, allow_nan=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `scores.csv` and `run.json`, in place of an earlier result but of nothing else."""
        table = csv_text(table_rows(self.record, self.values, self.categories))
        write_result(
            Path(folder).expanduser(), self.to_json(), table, self.thumbnails, self.details
        )

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """From a folder that `save` or `--out` wrote, or from either file in it."""
        given = Path(folder).expanduser()
        return cls(*read_result(given.parent if given.is_file() else given))


def heading(metric: Mapping[str, Any]) -> str:
    return f"{metric['label']} {'↑' if metric['higher_is_better'] else '↓'}"


def number_text(value: float | None) -> str:
    return "-" if value is None else f"{value:z.3f}"


def _regions_text(record: Mapping[str, Any]) -> str:
    header = ["model", "region", "images", "of its mass", "of the fixations", "of the area"]
    shares = "model_share", "fixation_share", "area_share"
    rows = [
        [r["model"], r["region"], str(r["images"]), *(f"{r[share]:.1%}" for share in shares)]
        for r in record.get("regions", ())
    ]
    return aligned([header, *rows], text_columns=2) if rows else ""


def _groups_text(record: Mapping[str, Any]) -> str:
    header = ["model", "metric", "group (observers)", "against", "test", "mean", "other mean", "p"]
    rows = [
        [
            t["model"],
            t["metric"],
            *(f"{t[side]} ({t[f'{side}_observers']})" for side in ("first", "second")),
            t["test"],
            number_text(t["first_mean"]),
            number_text(t["second_mean"]),
            "-" if t["p"] is None else f"{t['p_holm']:.2g}",
        ]
        for t in record.get("group_tests", ())
    ]
    method = "A sample is an observer's mean over the images; p is Holm-corrected over this table."
    return f"{aligned([header, *rows], text_columns=5)}\n{method}" if rows else ""
