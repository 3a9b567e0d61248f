"""Figures drawn at their printed size, in colours and markers that need no colour vision."""

import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from saliency_bench.core.arrays import Array
from saliency_bench.report.board import Board
from saliency_bench.report.fonts import DEFAULT_FONT, choose_fonts
from saliency_bench.report.statistics import Mean, mean_of
from saliency_bench.results.text import heading

COLUMN_INCHES, PAGE_INCHES = 3.5, 7.0
# Okabe and Ito's palette, each colour with its own marker.
STYLES = (
    *(("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "D")),
    *(("#E69F00", "v"), ("#56B4E9", "P"), ("#000000", "X")),
)
_MOST_MODELS_BY_CATEGORY = 5
_MODELS_ON_A_PAGE, _CATEGORIES_ON_A_PAGE = 24, 20
_NO_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_Item = TypeVar("_Item")
_SETTINGS: Any = {
    "font.family": DEFAULT_FONT,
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
    """The content of each file, by its format."""
    lacking: set[str] = field(default_factory=set)
    """Characters that no font has."""


@contextmanager
def canvas(
    drawing: Drawing, height: float, formats: Sequence[str] = ("pdf", "png"), dpi: int = 250
) -> Iterator[Figure]:
    """The caption goes into the files' metadata, since a figure travels without its page."""
    with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((drawing.inches, height), layout="constrained")
        yield figure
        drawing.lacking = choose_fonts(figure)
        for file_format in formats:
            content = io.BytesIO()
            metadata = {"Title": drawing.caption, **_NO_DATE.get(file_format, {})}
            figure.savefig(content, format=file_format, dpi=dpi, metadata=metadata)
            drawing.files[file_format] = content.getvalue()
            figure.set_layout_engine("none")  # It is laid out now.


def pages(
    name: str, caption: str, inches: float, items: Sequence[_Item], most: int
) -> Iterator[tuple[Drawing, Sequence[_Item]]]:
    count = math.ceil(len(items) / most)
    step = math.ceil(len(items) / count)
    for page in range(count):
        text = f"{caption} Part {page + 1} of {count}." if count > 1 else caption
        drawing = Drawing(f"{name}-{page + 1}" if page else name, text, inches)
        yield drawing, items[page * step : (page + 1) * step]


def headline_metrics(board: Board) -> list[str]:
    """The three metrics of the iSEEL paper's figures, or others if those were not scored."""
    if len(board.metrics) <= 3:
        return list(board.metrics)
    usual: Sequence[str] = (
        "sauc",
        "sim",
        "nss",
        "cc",
        "kl",
        "scanmatch",
        "sed",
        "stde",
    )
    usual = ("ig", "auc", "nss") if "ll" in board.metrics else usual
    preferred = [name for name in usual if name in board.metrics]
    return preferred[:3] or list(board.metrics)[:3]


def models_figures(name: str, board: Board, metrics: Sequence[str]) -> list[Drawing]:
    """Models by metric, with the Gaussian as a dashed line: the layout of iSEEL's figure 7."""
    drawings = []
    gaussians = [entry for entry in board.entries if entry.is_model("gaussian")]
    dashed = gaussians[0] if len(gaussians) == 1 < len(board.entries) else None
    entries = [entry for entry in board.entries if entry is not dashed]
    columns = len(metrics) if len(metrics) <= 5 else math.ceil(len(metrics) / 2)
    lines, inches = (
        math.ceil(len(metrics) / columns),
        COLUMN_INCHES if columns <= 3 else PAGE_INCHES,
    )
    means = {(e.label, metric): mean_of(e, metric) for e in entries for metric in metrics}
    caption = f"Means with 95 % intervals, on {board.description}."
    for drawing, some in pages(name, caption, inches, entries, _MODELS_ON_A_PAGE):
        labels = [textwrap.fill(entry.name, 22) for entry in some]
        pitch = 0.05 + 0.11 * max(label.count("\n") + 1 for label in labels)
        with canvas(drawing, lines * (0.5 + pitch * len(some)) + 0.2) as figure:
            panels, key = figure.subplots(lines, columns, sharey=True, squeeze=False).ravel(), None
            for axes, metric in itertools.zip_longest(panels, metrics):
                if metric is None:
                    axes.set_visible(False)
                    continue
                for place, entry in enumerate(some):
                    colour, marker = STYLES[0] if entry.competes else ("#666666", "D")
                    if mean := means[entry.label, metric]:
                        axes.plot(mean.value, place, marker, color=colour, markersize=2.4)
                        if mean.interval:
                            # A tall band, since a line would often hide behind the marker.
                            low, high = mean.interval
                            axes.barh(place, high - low, 0.6, low, color=colour, alpha=0.35)
                if dashed and metric in dashed.scores:
                    level = dashed.scores[metric].mean()
                    key = axes.axvline(level, color=STYLES[1][0], linestyle="--")
                everyone = [means[entry.label, metric] for entry in entries]
                _finish_panel(axes, board.metrics[metric], labels, everyone)
            if dashed and key:
                figure.legend([key], [dashed.name], loc="outside upper right")
        drawings.append(drawing)
    return drawings


def categories_figures(name: str, board: Board) -> list[Drawing]:
    """Categories by metric, one marker for each model: the layout of iSEEL's figure 8."""
    drawings = []
    models = [entry for entry in board.entries if not entry.is_human] or board.entries
    shown, metrics = models[:_MOST_MODELS_BY_CATEGORY], headline_metrics(board)
    wanted = [(entry, m) for entry in shown for m in metrics if m in entry.scores]
    of_image = board.categories
    estimates = {
        category: {(e.label, m): mean_of(e, m, of_image == category) for e, m in wanted}
        for category in (dict.fromkeys(of_image.tolist()) if wanted else ())
    }
    caption = f"Means by category, with 95 % intervals, on {board.description}."
    if len(shown) < len(models):
        caption += f" The first {len(shown)} of {len(models)} models."
    parts = pages(name, caption, COLUMN_INCHES, list(estimates), _CATEGORIES_ON_A_PAGE)
    for drawing, categories in parts if wanted else ():
        labels = [textwrap.fill(category or "all images", 18) for category in categories]
        pitch = max(0.2, 0.06 * len(shown), 0.11 * max(label.count("\n") + 1 for label in labels))
        with canvas(drawing, 0.7 + 0.07 * len(shown) + pitch * len(categories)) as figure:
            panels, handles = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0], {}
            for axes, metric in zip(panels, metrics, strict=True):
                for place in range(0, len(categories), 2):
                    axes.axhspan(place - 0.5, place + 0.5, color="#f1f1f1", linewidth=0, zorder=0)
                for index, (entry, (colour, marker)) in enumerate(zip(shown, STYLES, strict=False)):
                    if metric in entry.scores:
                        own = [estimates[c][entry.label, metric] for c in categories]
                        means, lows, highs = np.array([_numbers(one) for one in own]).T
                        places = np.arange(len(own)) + 0.8 * ((index + 0.5) / len(shown) - 0.5)
                        axes.hlines(places, lows, highs, colour, linewidth=0.7)
                        (handles[entry.name],) = axes.plot(
                            means, places, marker, color=colour, markersize=2.8
                        )
                everyone = [
                    e for one in estimates.values() for k, e in one.items() if k[1] == metric
                ]
                _finish_panel(axes, board.metrics[metric], labels, everyone)
                axes.grid(False, axis="y")
            names = [textwrap.fill(label, 30) for label in handles]
            figure.legend(handles.values(), names, loc="outside upper center", ncols=2)
        drawings.append(drawing)
    return drawings


def _numbers(mean: Mean | None) -> tuple[float, float, float]:
    """The mean and the ends of its interval, with NaN for what is missing."""
    return (mean.value if mean else math.nan, *((mean and mean.interval) or (math.nan, math.nan)))


def _finish_panel(
    axes: Any,
    metric: Mapping[str, Any],
    labels: Sequence[str],
    of_all_pages: Sequence[Mean | None],
) -> None:
    ends = [end for one in of_all_pages for end in _numbers(one) if not math.isnan(end)]
    axes.update_datalim([(end, 0) for end in ends])
    axes.set_title(heading(metric))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    # Minus signs make the labels wider, so fewer of them fit.
    axes.xaxis.set_major_locator(
        MaxNLocator(2 if min(ends, default=0) < 0 else 3, steps=[1, 2, 5, 10])
    )
    axes.use_sticky_edges = False
    axes.margins(x=0.1)
    axes.grid(True)
    axes.set_axisbelow(True)


def curves_figure(
    name: str,
    caption: str,
    sizes: Sequence[int],
    panels: Mapping[str, Mapping[str, Sequence[float]]],
) -> Drawing:
    """Scores against ensemble size: for each panel's axis label, each curve's values."""
    drawing = Drawing(name, caption, COLUMN_INCHES)
    with canvas(drawing, 0.9 + 1.3 * len(panels)) as figure:
        grid = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for axes, (quantity, curves) in zip(grid, panels.items(), strict=True):
            for (label, values), (colour, marker) in zip(curves.items(), STYLES, strict=False):
                axes.plot(sizes, values, marker=marker, color=colour, label=label)
            axes.set(ylabel=quantity, xscale="log")
            axes.set_xticks(sizes, map(str, sizes))
            axes.minorticks_off()
            axes.grid(True)
        grid[-1].set_xlabel("units in the ensemble, n")
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return drawing


def images_figure(name: str, caption: str, rows: Sequence[Sequence[tuple[str, Array]]]) -> Drawing:
    """Titled images in a grid. A 2-D array is drawn in colour, with a scale."""
    drawing = Drawing(name, caption, COLUMN_INCHES)
    height = 0.2 + len(rows) * (0.2 + 0.7 * COLUMN_INCHES / len(rows[0]))
    with canvas(drawing, height) as figure:
        grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
        for axes, (title, image) in zip(grid.ravel(), itertools.chain(*rows), strict=True):
            shown = axes.imshow(image, cmap="inferno")
            axes.set_title(textwrap.fill(title, 60 // len(rows[0])), fontsize=7)
            axes.set_axis_off()
            if image.ndim == 2:
                figure.colorbar(shown, shrink=0.8)
    return drawing
