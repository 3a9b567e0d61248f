"""Every kind of row. A source gets the first kind that suits it."""

from saliency_bench.predictors.source import Source
from saliency_bench.scoring.rows.base import Row, RowSetup
from saliency_bench.scoring.rows.ceiling import CeilingRow
from saliency_bench.scoring.rows.converted import ConvertedRow
from saliency_bench.scoring.rows.density import DensityRow
from saliency_bench.scoring.rows.humans import HumanRow
from saliency_bench.scoring.rows.maps import MapRow
from saliency_bench.scoring.rows.next_fixation import NextFixationRow
from saliency_bench.scoring.rows.scanpaths import ScanpathRow

ROW_KINDS: tuple[type[Row], ...] = (
    *(ScanpathRow, NextFixationRow),
    *(CeilingRow, HumanRow, DensityRow, ConvertedRow, MapRow),
)


def make_row(source: Source, setup: RowSetup) -> Row:
    return next(kind for kind in ROW_KINDS if kind.suits(source, setup))(source, setup)
