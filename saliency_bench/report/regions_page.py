"""The page of `bench regions`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.regions import Regions, region_mask
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.report.figures import PAGE_INCHES, STYLES, Drawing, canvas
from saliency_bench.report.fixation_figures import small_picture
from saliency_bench.report.page import Section, write_page
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.results.regions import (
    PREDICTED,
    RegionResult,
    cell_text,
    records,
    shown_columns,
)

FILES = ("index.html", "by-trial.csv", "summary.csv", "overall.csv")
_SAMPLES, _MOST_REGIONS, _MOST_POINTS, _MOST_OPEN_ROWS = 6, 20, 300, 40
_MEANINGS = {
    "share_looked": "Looked is the share of the observers with a fixation in the region.",
    "fixations": (
        "Fixations, dwell time and visits are means for one trial, and count 0 for a trial without "
        "a look. A visit is a run of consecutive fixations in the region."
    ),
    "first_onset": "First onset is the time to the first fixation, among those who looked.",
}


def write_regions_page(
    folder: Path, result: RegionResult, dataset: Dataset, regions: Regions
) -> None:
    shown = set(result.summary["image"])
    stimuli = [stimulus for stimulus in dataset.stimuli if stimulus.id in shown]
    sample = np.linspace(0, len(stimuli) - 1, min(_SAMPLES, len(stimuli))).astype(int)
    overall = result.overall
    measures = ["observers", "share_looked", "fixations", "dwell", "first_onset", "visits"]
    shares = [name for name in overall.columns if _is_share(name)]
    tables = [
        _table(
            "shares",
            "Each region's shares, as means over the images that have it.",
            overall.drop(columns=measures, errors="ignore"),
        )
    ]
    if result.by_trial is not None:
        caption = "What the observers did, as means over the images that have each region."
        looks = _table("looks", caption, overall.drop(columns=shares))
        legend = [text for name, text in _MEANINGS.items() if overall[name].notna().any()]
        tables.insert(0, replace(looks, legend=legend))
    tables[-1] = replace(tables[-1], legend=result.notes)
    each = _table("summary", "The same for each image.", result.summary)
    sections = [
        Section("Who looked at what?", tables=tables, figures=[_shares_figure(result)]),
        Section(
            "Do the regions lie where they should?",
            figures=[_outlines_figure([stimuli[n] for n in sample], dataset, regions)],
        ),
        Section("Each image", tables=[replace(each, folded=len(each.rows) > _MOST_OPEN_ROWS)]),
    ]
    write_page(folder, result.title, sections, "regions", beside=result.files())


def _is_share(column: str) -> bool:
    return column.endswith("_share") or column.startswith(PREDICTED)


def _table(name: str, caption: str, table: pd.DataFrame) -> Table:
    columns = shown_columns(table)
    rows = [
        [
            Cell(cell_text(row, key, form), None if form == "s" else row[key])
            for key, (_, form) in columns.items()
        ]
        for row in records(table)
    ]
    headings = [Column(heading[0].upper() + heading[1:]) for heading, _ in columns.values()]
    return Table(name, caption, headings, rows)


def _shares_figure(result: RegionResult) -> Drawing:
    """For a few images, such as two designs, each image's own shares."""
    if len(result.summary) <= _MOST_REGIONS and result.summary["image"].nunique() > 1:
        table = result.summary.sort_values("region", kind="stable")
        names = (table["region"] + " in " + table["image"]).tolist()
    else:
        table = result.overall[result.overall["group"] == ""].head(_MOST_REGIONS)
        names = table["region"].tolist()
    shares = {key: heading for key, (heading, _) in shown_columns(table).items() if _is_share(key)}
    caption = (
        "A region draws attention where its share of the fixations exceeds its share of the area."
    )
    drawing = Drawing("shares", caption, 0.75 * PAGE_INCHES)
    with canvas(drawing, 0.8 + 0.08 * len(names) * (len(shares) + 1), ["png"]) as figure:
        axes, height = figure.subplots(), 1 / (len(shares) + 1)
        for number, (key, heading) in enumerate(shares.items()):
            colour = STYLES[(number - 1) % len(STYLES)][0] if number else "#bbbbbb"
            places = np.arange(len(names)) + (number - (len(shares) - 1) / 2) * height
            axes.barh(places, table[key], height, color=colour, label=heading)
        axes.set_yticks(range(len(names)), [name[-40:] for name in names])
        axes.invert_yaxis()
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        figure.legend(loc="outside upper center", ncols=3)
    return drawing


def _outlines_figure(stimuli: Sequence[Stimulus], dataset: Dataset, regions: Regions) -> Drawing:
    names = list(dict.fromkeys(name for one in stimuli for name in regions[one.id]))
    colours = {name: STYLES[number % (len(STYLES) - 1)][0] for number, name in enumerate(names)}
    caption = "Evenly spaced images with their regions' outlines, and any fixations as dots."
    drawing, columns = Drawing("outlines", caption, PAGE_INCHES), min(3, len(stimuli))
    rows = math.ceil(len(stimuli) / columns)
    with canvas(drawing, 0.3 + rows * (0.2 + 0.72 * PAGE_INCHES / columns), ["png"]) as figure:
        for number, stimulus in enumerate(stimuli, 1):
            axes, (height, width) = figure.add_subplot(rows, columns, number), stimulus.shape
            axes.imshow(small_picture(stimulus), extent=(0, width, height, 0))
            if points := (dataset.fixations or {}).get(stimulus.id):
                some = points[np.arange(0, len(points), 1 + len(points) // _MOST_POINTS)]
                axes.scatter(some.x, some.y, 3, "#F0E442", edgecolors="black", linewidths=0.2)
            # The frame of zeros closes the outline of a region that touches the border.
            x, y = np.arange(width + 2) - 0.5, np.arange(height + 2) - 0.5
            for name, parts in regions[stimulus.id].items():
                mask = np.pad(region_mask(parts, stimulus), 1)
                axes.contour(x, y, mask, [0.5], colors=colours[name], linewidths=0.9)
            axes.set_title(stimulus.id[-40:])
            axes.set_axis_off()
        if len(names) < len(STYLES):  # Otherwise several regions share a colour.
            lines = [Line2D([], [], color=colours[name]) for name in names]
            figure.legend(lines, names, loc="outside upper center", ncols=len(names))
    return drawing
