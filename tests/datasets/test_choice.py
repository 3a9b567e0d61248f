"""Choosing and weighting the fixations that are scored."""

from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.datasets.support import METRICS, scores, scores_of_rows


@pytest.mark.parametrize(
    ("choice", "query", "words"),
    [
        ({"fixations": "2:4"}, "2 <= place <= 4", "fixations 2:4"),
        ({"fixations": ":2"}, "place <= 2", "fixations 1:2"),
        ({"fixations": (5, None)}, "place >= 5", "fixations 5:"),
        ({"time": "250:750"}, "250 <= onset < 750", "onsets 250:750 ms"),
        ({"group": "old", "time": "500:"}, "group == 'old' and onset >= 500", "group old"),
    ],
)
def test_a_choice_scores_like_a_table_of_those_rows(study, table, choice, query, words):
    chosen = scores(study, **choice)
    assert words in chosen.title()
    np.testing.assert_allclose(chosen.scores[METRICS], scores_of_rows(study, table.query(query)))


def test_weights_score_like_repeated_rows(study, table):
    metrics = ["auc", "sauc", "nss", "cc", "sim", "kl"]
    weighted = scores(study, metrics, weight="duration", protocol="tuebingen").scores[metrics]
    repeated = table.loc[table.index.repeat(table.duration // 100)]
    (study.folder / "dataset.toml").write_text('sigma = 4\nrows = "fixations"')
    expected = scores_of_rows(study, repeated, metrics, protocol="tuebingen")
    np.testing.assert_allclose(weighted, expected, atol=1e-6)


def test_a_dropped_fixation_keeps_its_place(study, table):
    table.loc[table.place == 1, "x"] = -4
    table.to_csv(study.table, index=False)
    chosen = scores(study, ["nss"], fixations="2:2").scores[["nss"]]
    np.testing.assert_allclose(chosen, scores_of_rows(study, table.query("place == 2"), ["nss"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--weight", "duration"], "tuebingen"),
        (["--group", "olds"], "Did you mean 'old'"),
        (["--fixations", "0:3"], "from 1"),
        (["--fixations", "3"], "FROM:TO"),
        (["--fixations", "40:"], "No fixation"),
        (["--time", "5:5"], "before it ends"),
        (["--by", "region"], "regions.csv"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(bench, study, table, options, cause):
    assert cause in bench("run", "-m", "gaussian", "-d", study.folder, *options, code=2).err


def test_a_bad_column_matters_only_when_it_is_asked_for(study, table):
    clean = scores(study).values
    table.astype({"onset": str}).replace({"onset": {"250": "soon"}}).to_csv(study.table)
    assert scores(study).values == clean
    with pytest.raises(sb.BenchError, match="onset = 'soon' is not a number"):
        scores(study, time="0:500")


def test_results_of_other_fixations_never_share_a_table(bench, study, table):
    bench("run", "-m", "gaussian", "-d", study.folder, "--out", "all")
    bench("run", "-m", "uniform", "-d", study.folder, "--out", "early", "--fixations", ":2")
    bench("report", "all", "early", "--out", "both")
    tables = [path.read_text() for path in Path("both").rglob("*-scores.tex")]
    assert any("Uniform" in text for text in tables)
    assert not any("Uniform" in text and "Gaussian" in text for text in tables)
    assert "fixations 1:2" in bench("compare", "all", "early", code=2).err


def test_a_fit_learns_from_the_chosen_fixations(bench, study, table):
    bench("fit", "-m", "center-bias", "-d", study.folder, "--group", "old", "--out", "chosen")
    table.query("group == 'old'").to_csv(study.table, index=False)
    bench("fit", "-m", "center-bias", "-d", study.folder, "--out", "cut")
    first, second = (
        sb.evaluate(name, "demo", ["nss"], limit=2).scores.nss for name in ("chosen", "cut")
    )
    np.testing.assert_allclose(first, second)
