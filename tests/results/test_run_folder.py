"""A report of a run's folder shows the latest run, and no other."""

from pathlib import Path

import pytest

import saliency_bench as sb
from tests.support import make_study

pytestmark = pytest.mark.usefixtures("studies")


@pytest.fixture
def studies():
    for seed, name in enumerate("abc"):
        make_study(Path(name), ids=["1", "2"], seed=seed)


def run(model, datasets, out="R"):
    sb.evaluate(model, [*datasets] if len(datasets) > 1 else datasets, ["nss"], out=out)


def stored():
    results = map(sb.Result.load, Path("R").rglob("run.json"))
    return {(one.record["dataset"]["name"], *one.values) for one in results}


@pytest.mark.parametrize(("first", "second"), [("a", "ab"), ("abc", "ab"), ("ab", "c")])
def test_a_run_replaces_the_last_one_wholly(first, second):
    run("uniform", first)
    run("gaussian", second)
    assert stored() == {(name, "gaussian") for name in second}


def test_other_runs_results_and_the_users_files_stay():
    run("uniform", "abc")
    Path("R/c/notes.txt").write_text("mine")
    run("uniform", "a", out="R/own")
    run("center-bias", "b", out="R/b")
    run("gaussian", "a")
    assert stored() == {("a", "gaussian"), ("a", "uniform"), ("b", "center-bias")}
    assert [path.name for path in Path("R/c").iterdir()] == ["notes.txt"]


def test_an_edited_result_is_not_deleted():
    run("uniform", "abc")
    table = Path("R/c/scores.csv")
    table.write_text(table.read_text().replace(",", ";"))
    with pytest.raises(sb.BenchError, match=r"scores\.csv"):
        run("gaussian", "ab")
    assert stored() == {(name, "uniform") for name in "abc"}


def test_a_run_that_fails_on_its_last_dataset_leaves_the_earlier_run():
    run("uniform", "ab")
    make_study(Path("c"), ids=["1", "2"], shape=(40, 60))
    with pytest.raises(sb.BenchError, match="NaN"):
        run(lambda image: image[..., 0] * (1 if len(image) > 40 else float("nan")), "ac")
    assert stored() == {("a", "uniform"), ("b", "uniform")}


def test_a_report_does_not_choose_between_a_result_and_those_below_it():
    run("uniform", "a")
    run("gaussian", "a", out="R/a")
    with pytest.raises(sb.BenchError, match="one may be outdated"):
        sb.write_report("R", "report")
