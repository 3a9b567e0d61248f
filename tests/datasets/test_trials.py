"""Trials in the data model, and the hash that covers them."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import DATA, read_rows, save_image


@pytest.fixture
def dataset_of(tmp_path):
    image = sb.Stimulus.from_file("a", save_image(tmp_path / "a.png", np.zeros((20, 30), np.uint8)))
    return lambda points, **more: sb.Dataset("made", [image], {"a": points}, **more)


def scanpaths(dataset):
    points = dataset.fixations["a"]
    return [(points.x[one].tolist(), points.index[one].tolist()) for one in points.trials()]


def test_trials_come_back_in_order_from_shuffled_rows():
    subject, trial, index = np.indices((3, 2, 5)).reshape(3, -1)
    points = sb.Fixations(np.arange(30), np.zeros(30), subject, index + 1, trial=trial)
    shuffled = points[np.random.RandomState(0).permutation(30)]
    assert np.array_equal([shuffled.x[one] for one in shuffled.trials()], points.x.reshape(6, 5))


def test_a_dropped_fixation_keeps_its_index(dataset_of):
    dataset = dataset_of(sb.Fixations([1, 2, -5, 4, 5], [1] * 5, list("pqppq")))
    assert scanpaths(dataset) == [([1, 4], [1, 3]), ([2, 5], [1, 2])]


def test_each_stated_trial_counts_from_one(dataset_of):
    dataset = dataset_of(sb.Fixations([1, 2, 3], [1] * 3, list("ppp"), trial=[7, 9, 7]))
    assert scanpaths(dataset) == [([1, 3], [1, 2]), ([2], [1])]


def test_no_trials_are_invented(dataset_of):
    seen_twice = sb.Fixations([1, 2, 3], [1] * 3, list("ppp"), index=[1, 2, 1])
    for points in (seen_twice, sb.Fixations([1, 2], [1, 1])):
        with pytest.raises(sb.BenchError, match="A scanpath needs each fixation's trial"):
            dataset_of(points).column("trial", "A scanpath")
        with pytest.raises(sb.BenchError, match="trial and index"):
            dataset_of(points).fixations["a"].trials()


def test_the_demo_has_trials_and_no_times():
    demo = sb.load_dataset("demo")
    assert {len(points.trials()) for points in demo.fixations.values()} == {12}
    with pytest.raises(sb.BenchError, match="onset"):
        demo.column("onset", "--time")


COLUMNS = [column.name for column in fields(sb.Fixations)]


@pytest.mark.parametrize("name", COLUMNS)
def test_the_hash_covers_every_column(dataset_of, name):
    points = sb.Fixations(**{column: [1, 2, 2, 3] for column in COLUMNS})
    hashes = {
        dataset_of(replace(points, **{name: values})).content_hash
        for values in ([1, 2, 2, 3], [1, 2, 3, 3], [1, 2, 2, 4])
    }
    assert len(hashes) == 3


def test_the_hash_covers_the_starting_points_and_not_the_types(dataset_of):
    points = sb.Fixations([1, 2], [1, 2], [2, 10])
    plain = dataset_of(points).content_hash
    assert dataset_of(points, starting_points={"a": points[:1]}).content_hash != plain
    assert dataset_of(replace(points, subject=["2", "10"])).content_hash == plain


def test_results_that_differ_in_one_column_do_not_compare(dataset_of):
    first, second = (
        sb.evaluate("gaussian", dataset_of(sb.Fixations([1, 9], [1, 9], duration=times)), "nss")
        for times in ([100, 200], [100, 300])
    )
    with pytest.raises(sb.BenchError, match="differ in content"):
        sb.testing.assert_scores_unchanged(first, second)


def test_a_result_of_the_first_release_shares_a_table_with_a_new_one(bench):
    bench("run", "--model", "uniform", "--dataset", "demo", "--limit", "2", "--out", "new")
    bench("report", DATA / "formats" / "result-1", "new", "--out", "report")
    (table,) = Path("report").rglob("*-scores.csv")
    assert len(read_rows(table)) == 2
