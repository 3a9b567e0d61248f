"""The tables of `bench regions`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from saliency_bench.results.text import aligned, csv_text

PREDICTED = "predicted_share:"
"""A model's column is named by this and the model's label."""
_COLUMNS = {
    "group": ("group", "s"),
    "image": ("image", "s"),
    "region": ("region", "s"),
    "images": ("images", ".0f"),
    "observers": ("observers", ".0f"),
    "share_looked": ("looked", ".1%"),
    "fixations": ("fixations", ".2f"),
    "dwell": ("dwell (ms)", ".0f"),
    "first_onset": ("first onset (ms)", ".0f"),
    "visits": ("visits", ".2f"),
    "area_share": ("area share", ".1%"),
    "fixation_share": ("fixation share", ".1%"),
}
"""The heading and the number format of each column that is shown."""
_MOST_IMAGE_ROWS = 20


@dataclass(frozen=True)
class RegionResult:
    """What `regions` found. Times are in milliseconds, and shares run from 0 to 1.

    Attributes
    ----------
    title : str
        The dataset and the chosen fixations.
    by_trial : pandas.DataFrame or None
        One row for each trial and region. It is None if the dataset has no trials.
    summary : pandas.DataFrame
        One row for each image and region, with the means over the observers, and the shares.
    overall : pandas.DataFrame
        One row for each region, with the means over the images. The rows whose
        `group` is empty are of all fixations.
    notes : list of str
        Why a column is empty, and what else to know when reading the tables.
    """

    title: str
    by_trial: pd.DataFrame | None
    summary: pd.DataFrame
    overall: pd.DataFrame
    notes: Sequence[str]

    def __str__(self) -> str:
        tables = [self.overall]
        if self.summary["image"].nunique() > 1 and len(self.summary) <= _MOST_IMAGE_ROWS:
            tables.append(self.summary)
        return "\n\n".join([self.title, *map(_as_text, tables), "\n".join(self.notes)]).rstrip()

    def files(self) -> dict[str, str]:
        """Return the text of each CSV file, by the file's name."""
        tables = {"by-trial": self.by_trial, "summary": self.summary, "overall": self.overall}
        return {
            f"{name}.csv": csv_text([table.columns, *(row.values() for row in records(table))])
            for name, table in tables.items()
            if table is not None
        }


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """The rows, with None for what is not known."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def shown_columns(table: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """The heading and the number format of each column that holds anything."""
    models = {
        name: (f"predicted by {name.removeprefix(PREDICTED)}", ".1%")
        for name in table.columns
        if name.startswith(PREDICTED)
    }
    return {
        name: look
        for name, look in (_COLUMNS | models).items()
        if name in table and (table[name].dropna() != "").any()
    }


def cell_text(row: Mapping[str, Any], name: str, form: str) -> str:
    if name == "group" and not row[name]:
        return "(all)"
    return "-" if row.get(name) is None else format(row[name], form)


def _as_text(table: pd.DataFrame) -> str:
    columns = shown_columns(table)
    rows = [[cell_text(row, n, form) for n, (_, form) in columns.items()] for row in records(table)]
    names = sum(form == "s" for _, form in columns.values())
    return aligned([[heading for heading, _ in columns.values()], *rows], text_columns=names)
