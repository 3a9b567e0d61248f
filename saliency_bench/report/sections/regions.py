"""Which regions do the models miss?"""

from saliency_bench.report.board import Board
from saliency_bench.report.page import Section
from saliency_bench.report.sections.findings import interval_of, items_of
from saliency_bench.report.tables.supplement import (
    MODEL,
    share_cell,
)
from saliency_bench.report.tables.typesetting import Cell, Column, Table


def regions_section(name: str, board: Board) -> Section | None:
    if not (found := items_of(board, lambda result: result.record.get("regions", ()), "region")):
        return None
    rows = [
        [
            *(cell, Cell(one["region"]), Cell(str(one["images"]), one["images"])),
            *(share_cell(one[key]) for key in ("model_share", "fixation_share", "area_share")),
            share_cell(one["model_share"] - one["fixation_share"], interval_of(one)),
        ]
        for cell, one in found
    ]
    columns = [
        *(MODEL, Column("Region", name="region"), Column("Images", name="images")),
        Column("Predicted share", name="model_share"),
        Column("Fixation share", name="fixation_share"),
        Column("Area share", name="area_share"),
        Column("Predicted minus fixated", name="difference"),
    ]
    caption = (
        "The share of each model's map, of the fixations and of the image that lies in each "
        f"region, on {board.description}."
    )
    legend = [
        "Each share is a mean over the images that have the region. A negative difference means "
        "that the model predicts fewer fixations there than people made. The brackets hold 95 % "
        "intervals, by Student's t over the images."
    ]
    table = Table(name, caption, columns, rows, origin=f"measured: {board.title}", legend=legend)
    return Section("Which regions do the models miss?", tables=[table])
