"""Figures drawn at their printed size, in colours and markers that need no colour vision."""

import io
import itertools
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from saliency_bench.core.arrays import Array
from saliency_bench.report.board import Board
from saliency_bench.report.statistics import Statistics
from saliency_bench.results.result import heading

COLUMN_INCHES, PAGE_INCHES = 3.5, 7.0
# Okabe and Ito's palette, each colour with its own marker.
_STYLES = (
    *(("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "D")),
    *(("#E69F00", "v"), ("#56B4E9", "P"), ("#000000", "X")),
)
_MOST_MODELS_BY_CATEGORY = 5
_SETTINGS: Any = {
    "font.size": 7,
    "axes.titlesize": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1,
    "lines.markersize": 3.2,
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "text.parse_math": False,  # A dollar sign in a name is text.
    "text.usetex": False,
}


@dataclass
class Drawing:
    name: str
    caption: str
    inches: float
    files: dict[str, bytes] = field(default_factory=dict)
    """By format."""


@contextmanager
def canvas(drawing: Drawing, height: float, footer: str = "") -> Iterator[Figure]:
    """The footer says what was measured, since a figure travels without its page."""
    with matplotlib.rc_context(_SETTINGS):
        figure = Figure((drawing.inches, height), layout="constrained")
        yield figure
        if footer:
            lines = textwrap.fill(footer, int(drawing.inches * 20))
            figure.supxlabel(lines, fontsize=6, color="#444444")
        for file_format, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
            content = io.BytesIO()
            figure.savefig(content, format=file_format, dpi=250, metadata=metadata)
            drawing.files[file_format] = content.getvalue()


def headline_metrics(board: Board) -> list[str]:
    """The paper's three, or others where the data allow none of them."""
    if len(board.metrics) <= 3:
        return list(board.metrics)
    preferred: list[str] = [
        name for name in ("sauc", "sim", "nss", "cc", "kl") if name in board.metrics
    ]
    return preferred[:3] or list(board.metrics)[:3]


def models_figure(
    name: str, board: Board, statistics: Statistics, metrics: Sequence[str]
) -> Drawing:
    """Models by metric, with the Gaussian as a dashed line: the layout of iSEEL's figure 7."""
    gaussians = [entry for entry in board.entries if entry.is_gaussian]
    dashed = gaussians[0] if len(gaussians) == 1 < len(board.entries) else None
    entries = [entry for entry in board.entries if entry is not dashed]
    columns = len(metrics) if len(metrics) <= 5 else math.ceil(len(metrics) / 2)
    lines = math.ceil(len(metrics) / columns)
    key = "Means with 95 % intervals over images."
    if dashed:
        key += f" Dashed: {dashed.label}."
    drawing = Drawing(name, key, COLUMN_INCHES if columns <= 3 else PAGE_INCHES)
    labels = [textwrap.fill(entry.label, 22) for entry in entries]
    pitch = 0.05 + 0.11 * max(label.count("\n") + 1 for label in labels)
    with canvas(
        drawing, lines * (0.5 + pitch * len(entries)) + 0.4, f"{board.title}. {key}"
    ) as figure:
        panels = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel()
        for axes, metric in itertools.zip_longest(panels, metrics):
            if metric is None:
                axes.set_visible(False)
                continue
            for place, entry in enumerate(entries):
                colour, marker = _STYLES[0] if entry.competes else ("#666666", "D")
                if estimate := statistics.estimate(entry.label, metric):
                    axes.plot(estimate.mean, place, marker, color=colour, markersize=2.4)
                    if estimate.low is not None and estimate.high is not None:
                        # A tall band, since a line would often hide behind the marker.
                        width = estimate.high - estimate.low
                        axes.barh(place, width, 0.6, estimate.low, color=colour, alpha=0.35)
            if dashed and metric in dashed.scores:
                axes.axvline(dashed.scores[metric].mean(), color=_STYLES[1][0], linestyle="--")
            _finish_panel(axes, board.metrics[metric], labels)
    return drawing


def categories_figure(name: str, board: Board) -> Drawing:
    """Categories by metric, one marker for each model: the layout of iSEEL's figure 8."""
    models = [entry for entry in board.entries if entry.record["kind"] != "human"] or board.entries
    shown, metrics, of_image = (
        models[:_MOST_MODELS_BY_CATEGORY],
        headline_metrics(board),
        board.categories,
    )
    categories = list(dict.fromkeys(of_image.tolist()))
    key = "Means by category."
    if shown != models:
        key += f" The best {len(shown)} of {len(models)} models."
    drawing = Drawing(name, key, COLUMN_INCHES)
    labels = [textwrap.fill(category or "all images", 18) for category in categories]
    pitch = max(0.2, 0.06 * len(shown), 0.11 * max(label.count("\n") + 1 for label in labels))
    height = min(60, 1.1 + 0.13 * math.ceil(len(shown) / 2) + pitch * len(categories))
    with canvas(drawing, height, f"{board.title}. {key}") as figure:
        handles = {}
        for axes, metric in zip(
            figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0], metrics, strict=True
        ):
            for place in range(0, len(categories), 2):
                axes.axhspan(place - 0.5, place + 0.5, color="#f1f1f1", linewidth=0, zorder=0)
            for index, (entry, (colour, marker)) in enumerate(zip(shown, _STYLES, strict=False)):
                if metric in entry.scores:
                    means = [entry.scores[metric][of_image == c].mean() for c in categories]
                    places = np.arange(len(categories)) + 0.8 * ((index + 0.5) / len(shown) - 0.5)
                    handles[entry.label] = axes.plot(
                        means, places, marker, color=colour, markersize=2.8
                    )[0]
            _finish_panel(axes, board.metrics[metric], labels)
            axes.grid(False, axis="y")
        names = [textwrap.fill(label, 30) for label in handles]
        figure.legend(handles.values(), names, loc="outside upper center", ncols=2)
    return drawing


def _finish_panel(axes: Any, metric: Mapping[str, Any], labels: Sequence[str]) -> None:
    axes.set_title(heading(metric))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.use_sticky_edges = False
    axes.margins(x=0.1)
    axes.grid(True)
    axes.set_axisbelow(True)


def curves_figure(
    name: str,
    caption: str,
    footer: str,
    sizes: Sequence[int],
    panels: Mapping[str, Mapping[str, Sequence[float]]],
) -> Drawing:
    """Scores against ensemble size: for each panel's axis label, each curve's values."""
    drawing = Drawing(name, caption, COLUMN_INCHES)
    with canvas(drawing, 0.9 + 1.3 * len(panels), footer) as figure:
        grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (quantity, curves) in zip(grid, panels.items(), strict=True):
            for (label, values), (colour, marker) in zip(curves.items(), _STYLES, strict=False):
                axes.plot(sizes, values, marker=marker, color=colour, label=label)
            axes.set(ylabel=quantity, xscale="log")
            axes.set_xticks(sizes, map(str, sizes))
            axes.minorticks_off()
            axes.grid(True)
        grid[-1].set_xlabel("units in the ensemble, n")
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return drawing


def images_figure(
    name: str, caption: str, footer: str, rows: Sequence[Sequence[tuple[str, Array]]]
) -> Drawing:
    """Titled images in a grid. A 2-D array is drawn in colour, with a scale."""
    drawing = Drawing(name, caption, COLUMN_INCHES)
    height = 0.45 + len(rows) * (0.2 + 0.7 * COLUMN_INCHES / len(rows[0]))
    with canvas(drawing, height, footer) as figure:
        grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
        for axes, (title, image) in zip(grid.ravel(), itertools.chain(*rows), strict=True):
            shown = axes.imshow(image, cmap="inferno")
            axes.set_title(textwrap.fill(title, 60 // len(rows[0])), fontsize=7)
            axes.set_axis_off()
            if image.ndim == 2:
                figure.colorbar(shown, shrink=0.8)
    return drawing
