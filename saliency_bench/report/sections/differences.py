"""Do the models differ?"""

from dataclasses import replace

from saliency_bench.report.board import Board
from saliency_bench.report.comparisons import (
    PairTest,
    all_comparisons,
    neighbour_comparisons,
    planned_comparisons,
)
from saliency_bench.report.page import Section
from saliency_bench.report.tables.pairs import pairs_table


def differences_section(name: str, board: Board) -> tuple[Section | None, list[PairTest]]:
    """The section, and its tests in the order in which it shows them."""
    if board.against:
        tests = planned_comparisons(board)
        families = [("pairs", f"{tests[0].first.name} against each model", tests)] if tests else []
    else:
        families = [
            ("steps", "Each model against the next", neighbour_comparisons(board)),
            ("pairs", "Every pair on every metric", all_comparisons(board)),
        ]
    tables = [
        replace(
            pairs_table(f"{name}-{suffix}", subject, board, tests),
            folded=suffix == "pairs" and not board.against,
        )
        for suffix, subject, tests in families
        if tests
    ]
    section = Section("Do the models differ?", tables=tables) if tables else None
    return section, [test for *_, tests in families for test in tests]
