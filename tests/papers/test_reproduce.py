"""`bench reproduce` makes the papers' tables and figures."""

from pathlib import Path

import pytest

from saliency_bench.models.parts.pretrained import DETR, VGG16
from tests.support import make_study, needs_weights, read_rows


@pytest.mark.parametrize(
    ("paper", "files"),
    [
        (
            "iseel",
            "similar-pairs.csv figure-3-retrieval.png "
            "figure-5-prior.pdf figure-6-ensemble.png control-tests.csv "
            "figure-7-models.pdf figure-8-categories.png table-1-measured.tex "
            "published-iseel-cat2000.md",
        ),
        (
            "edn",
            "networks-scores.tex published-edn-networks.csv benchmark-1-scores.md "
            "published-edn-mit300.csv",
        ),
    ],
)
def test_reproduce_makes_every_table_and_figure(bench, tmp_path, paper, files):
    needs_weights(VGG16, DETR)
    study = make_study(tmp_path / "s", ids=("a/1", "a/2", "b/1"))
    bench("reproduce", paper, "-d", study.folder, "--out", "out")
    assert set(files.split()) <= {path.name for path in Path("out").iterdir()}
    assert "| Human ceiling |" in Path("out/report.md").read_text(encoding="utf-8")
    for table in Path("out").glob("*.csv"):
        origins = {row["origin"].partition(":")[0] for row in read_rows(table)}
        assert origins == {"published" if table.name.startswith("published") else "measured"}
