"""Scores against the fixation index, or against time."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from saliency_bench.report.board import Board
from saliency_bench.report.figures import COLUMN_INCHES, PAGE_INCHES, STYLES, Drawing, canvas, pages
from saliency_bench.results.text import heading

_AXES = {"index": "fixation index", "time": "start of the time bin (ms)"}


def level_figures(
    name: str, board: Board, by: str, curves: Sequence[tuple[str, Mapping[str, Any]]]
) -> list[Drawing]:
    """One panel for each metric. `curves` are those of `run.json`, each with its row's name."""
    metrics = [m for m in board.metrics if any(curve["metric"] == m for _, curve in curves)]
    columns = len(metrics) if len(metrics) <= 3 else min(4, math.ceil(len(metrics) / 2))
    lines, inches = math.ceil(len(metrics) / columns), PAGE_INCHES if columns > 1 else COLUMN_INCHES
    caption = f"Means with 95 % intervals, on {board.description}."
    methods = (level.get("interval", "none") for _, curve in curves for level in curve["levels"])
    if named := dict.fromkeys(method for method in methods if not method.startswith("none")):
        caption += f" The intervals use {'; or '.join(named)}."
    if any(len(_drawn(curve)) < len(curve["levels"]) for _, curve in curves):
        caption += " Points with under 5 % of the fixations of the fullest point are left out."
    models, drawings = list(dict.fromkeys(model for model, _ in curves)), []
    for drawing, some in pages(name, caption, inches, models, len(STYLES)):
        with canvas(drawing, 0.5 + 1.8 * lines) as figure:
            panels = {m: figure.add_subplot(lines, columns, n) for n, m in enumerate(metrics, 1)}
            handles = {}
            for model, curve in (one for one in curves if one[0] in some):
                axes, (colour, marker) = panels[curve["metric"]], STYLES[some.index(model)]
                levels, means, lows, highs = (
                    np.array([level[key] for level in _drawn(curve)], float)
                    for key in ("level", "mean", "low", "high")
                )
                axes.fill_between(levels, lows, highs, color=colour, alpha=0.18, linewidth=0)
                (handles[model],) = axes.plot(levels, means, marker=marker, color=colour)
            for metric, axes in panels.items():
                axes.set(title=heading(board.metrics[metric]), xlabel=_AXES[by])
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
                axes.grid(True)
            names = [textwrap.fill(model, 24) for model in handles]
            across = 2 if columns == 1 else 4
            figure.legend(handles.values(), names, loc="outside upper center", ncols=across)
        drawings.append(drawing)
    return drawings


def _drawn(curve: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Few trials reach the last levels, whose wide intervals would flatten the whole curve."""
    most = max(level["fixations"] for level in curve["levels"])
    return [level for level in curve["levels"] if level["fixations"] >= 0.05 * most]
