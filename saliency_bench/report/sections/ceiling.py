"""How close is each model to the best possible?"""

from dataclasses import dataclass, replace
from typing import Self

from saliency_bench.report.board import Board
from saliency_bench.report.entry import Entry
from saliency_bench.report.page import Section
from saliency_bench.report.statistics import Mean, estimate_of, method_error
from saliency_bench.report.tables.supplement import MODEL, name_cell, named_runs, share_cell
from saliency_bench.report.tables.typesetting import Cell, Column, Table
from saliency_bench.statistics.estimate import Estimate
from saliency_bench.statistics.ratio import ratio_interval


@dataclass(frozen=True)
class Scale:
    """From a centre bias, at 0 %, to the ceiling, at 100 %."""

    board: Board
    floor: Entry
    ceiling: Entry

    @classmethod
    def of(cls, board: Board) -> Self | None:
        floor = board.row_of("center-bias") or board.row_of("gaussian")
        ceiling = board.row_of("human-ceiling")
        return cls(board, floor, ceiling) if floor and ceiling else None

    @property
    def floor_text(self) -> str:
        return "the centre bias" if self.floor.is_model("center-bias") else "the central Gaussian"

    def share(self, entry: Entry, metric: str) -> Mean | None:
        """None unless the ceiling is reliably better than the floor."""
        if any(metric not in row.scores for row in (entry, self.floor, self.ceiling)):
            return None
        gain = entry.table(metric) - self.floor.scores[metric]
        way = self.ceiling.scores[metric] - self.floor.scores[metric]
        if self.board.direction(metric) * way.mean() <= 0:
            return None

        def remainder(share: float) -> Estimate:
            error = abs(share) * method_error(self.ceiling, metric)
            return replace(estimate_of(gain - share * way, metric), method_error=error)

        share = float(gain.mean() / way.mean())
        interval = ratio_interval(share, remainder)
        return Mean(share, interval) if interval else None


def ceiling_section(name: str, board: Board) -> Section | None:
    section, scale = Section("How close are the models to the best possible?"), Scale.of(board)
    if scale:
        section.tables += _share_tables(f"{name}-ceiling", scale)
    elif board.row_of("human-ceiling"):
        section.text.append(
            "Add the row center-bias to see each model as a share of the way from the centre bias "
            "to the ceiling."
        )
    if "ig" in board.metrics:
        section.tables += _information_tables(f"{name}-information", board)
    return section if section.tables or section.text else None


def _share_tables(name: str, scale: Scale) -> list[Table]:
    board = scale.board
    models = [e for e in board.entries if not e.is_human and e is not scale.floor]
    metrics = [m for m in board.metrics if m in scale.ceiling.scores and m in scale.floor.scores]
    if not (models and metrics):
        return []
    shares = [[scale.share(entry, metric) for metric in metrics] for entry in models]
    rows = [
        [name_cell(entry), *(share_cell(s.value, s.interval) if s else Cell("-") for s in own)]
        for entry, own in zip(models, shares, strict=True)
    ]
    legend = [
        "The ceiling estimates what a perfect model would score against these observers. The "
        "95 % intervals use Fieller's method, and include the error of that estimate."
    ]
    if any(None in own for own in shares):
        legend.append(
            "- No share: the model lacks this metric, or these images do not show that the "
            f"ceiling is better than {scale.floor_text}."
        )
    caption = (
        f"Each model as a share of the way from {scale.floor_text} (0 %) to the human ceiling "
        f"(100 %), on {board.description}."
    )
    columns = [MODEL, *(Column(board.metrics[m]["label"], name=m) for m in metrics)]
    return [Table(name, caption, columns, rows, origin=f"measured: {board.title}", legend=legend)]


def _information_tables(name: str, board: Board) -> list[Table]:
    rows = [
        [cell, share_cell(share, tuple(run.record.get("explained_interval") or ()) or None)]
        for cell, run in named_runs(board)
        if (share := run.record.get("explained_information")) is not None
    ]
    caption = f"Share of the explainable information, on {board.description}."
    legend = [
        "A model's information gain is divided by that of a gold standard, which predicts each "
        "observer from the others. A good model can pass 100 %. The brackets hold 95 % intervals."
    ]
    columns = [MODEL, Column("Explained", name="explained_information")]
    origin = f"measured: {board.title}"
    return [Table(name, caption, columns, rows, origin=origin, legend=legend)] if rows else []
