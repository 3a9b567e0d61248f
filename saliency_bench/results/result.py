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
from saliency_bench.results.storage import (
    Scores,
    read_result,
    result_folder,
    table_rows,
    write_result,
)
from saliency_bench.results.terminal import cost_notes, result_text
from saliency_bench.results.text import csv_name, csv_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Result:
    """The scores of some models on one dataset, and the record of how they were made.

    `evaluate` returns a result, and `Result.load` reads a stored one. Print it to see the means.

    Attributes
    ----------
    record : mapping
        The contents of ``run.json``: the protocol, the dataset, and each model's settings.
    values : dict
        Every score, as ``values[model][image][metric]``.
    categories : mapping
        The category of each scored image, in the dataset's order.
    thumbnails : sequence of bytes
        Small JPEG pictures for the report. It is empty if the run made no gallery.
    details : mapping
        The text of the CSV files that ``by`` and ``per_fixation`` add. `table` reads them.

    Examples
    --------
    >>> import saliency_bench as sb
    >>> result = sb.evaluate("gaussian", "demo", metrics=["nss", "cc"], limit=3)
    >>> result.scores.shape, result.summary().shape
    ((3, 6), (1, 2))
    """

    record: Mapping[str, Any]
    values: Scores
    categories: Mapping[str, str]
    thumbnails: Sequence[bytes] = ()
    details: Mapping[str, str] = field(default_factory=dict)

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that were scored, such as ``"nss"``."""
        return [metric["name"] for metric in self.record["metrics"]]

    @property
    def scores(self) -> "pd.DataFrame":
        """A pandas table with one row for each model and image, as in ``scores.csv``.

        Its columns are ``model``, ``dataset``, ``image``, ``category`` and the metrics. A metric
        that does not apply to a model is NaN.
        """
        import pandas as pd

        header, *rows = table_rows(self.record, self.values, self.categories)
        table = pd.DataFrame(rows, columns=header)
        return table.astype(dict.fromkeys(self.metrics, float))

    def table(self, name: str) -> "pd.DataFrame":
        """Read one of the tables that ``by`` and ``per_fixation`` add.

        Parameters
        ----------
        name : str
            The name of the table's file without ``.csv``, such as ``"by-region"``,
            ``"group-tests"`` or ``"per-fixation"``.

        Returns
        -------
        pandas.DataFrame
            The table. Names stay text, so the image ``007`` does not become 7.

        Raises
        ------
        BenchError
            If the result has no such table. The message lists those that it has.
        """
        import pandas as pd

        if name not in self.details:
            raise unknown_name("table of this result", name, self.details)
        names = ("model", "image", "subject", "group", "region", "first", "second")
        as_text: Any = dict.fromkeys(names, csv_name)
        return pd.read_csv(io.StringIO(self.details[name]), converters=as_text)

    def summary(self) -> "pd.DataFrame":
        """Average each model's scores over the images.

        Returns
        -------
        pandas.DataFrame
            One row for each model, and one column for each metric.
        """
        return self.scores.groupby("model", sort=False)[self.metrics].mean()

    def by_category(self) -> "pd.DataFrame":
        """Average each model's scores over the images of each category.

        Returns
        -------
        pandas.DataFrame
            One row for each model and category, and one column for each metric.
        """
        return self.scores.groupby(["model", "category"], sort=False)[self.metrics].mean()

    def means(self) -> dict[str, dict[str, float]]:
        """Give the numbers of `summary` without pandas.

        Returns
        -------
        dict
            ``means[model][metric]``. A metric that does not apply to a model is absent.
        """
        return {
            model: {
                metric: math.fsum(scores[metric] for scores in images.values()) / len(images)
                for metric in self.metrics
                if all(metric in scores for scores in images.values())
            }
            for model, images in self.values.items()
        }

    def title(self) -> str:
        """Say what was scored.

        Returns
        -------
        str
            The dataset, the number of images, any choice of fixations, and the protocol.
        """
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
        """List every note on how the scores were made.

        Printing the result shows only the notes that change how its table is read.

        Returns
        -------
        list of str
            The notes on each model, then those on the dataset.
        """
        of_rows = [f"{m['label']}: {note}" for m in self.record["models"] for note in m["notes"]]
        return [*of_rows, *cost_notes(self.record), *self.record["notes"]]

    def __repr__(self) -> str:
        return result_text(self.title(), self.record, self.means())

    def to_json(self) -> str:
        """Give the record and the means as JSON.

        Returns
        -------
        str
            The text of ``run.json``, which ``bench run --json`` prints too.
        """
        record = {**self.record, "summary": self.means()}
        if self.details:
            record["details"] = {name: digest(text) for name, text in self.details.items()}
        return json.dumps(record, indent=1, allow_nan=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write ``scores.csv``, ``run.json``, and any gallery and added tables.

        Parameters
        ----------
        folder : str or path
            It is created if needed. An earlier result in it is replaced.

        Raises
        ------
        BenchError
            If the folder is read-only, or if saving would replace a file that saliency-bench did
            not write or that was changed since.
        """
        table = csv_text(table_rows(self.record, self.values, self.categories))
        write_result(
            Path(folder).expanduser(), self.to_json(), table, self.thumbnails, self.details
        )

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        """Read a stored result, also one that an earlier release wrote.

        Parameters
        ----------
        folder : str or path
            A folder that `save` or ``--out`` wrote, or a file in it.

        Returns
        -------
        Result

        Raises
        ------
        BenchError
            If ``run.json`` or ``scores.csv`` is missing or damaged, if they disagree, or if a
            later release wrote them.
        """
        return cls(*read_result(result_folder(folder)))
