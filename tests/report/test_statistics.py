"""The intervals and tests that a report prints. tests/statistics/ checks the methods."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import saliency_bench as sb
from saliency_bench.report import figures
from saliency_bench.report.board import boards_of
from saliency_bench.report.comparisons import neighbour_comparisons, planned_comparisons
from saliency_bench.report.sections.ceiling import Scale
from saliency_bench.report.selection import Selection
from tests.report.support import made_result, noisy, numbers
from tests.support import read_rows

SEEDS = [f"{label}{n}={name}" for label, name in (("s", "Ours"), ("b", "Base")) for n in range(3)]


@pytest.fixture
def report(monkeypatch):
    """Writes a report without its figures, which take most of the time."""
    monkeypatch.setattr(figures, "models_figures", lambda *_: [])
    monkeypatch.setattr(figures, "categories_figures", lambda *_: [])

    def write(results, **options):
        return sb.write_report(results, "out", **options).read_text("utf-8")

    return write


def rows_of(table):
    return read_rows(f"out/study-mit-{table}.csv")


def board_of(rows, models=(), against=None):
    boards = boards_of([made_result(rows)])
    return Selection.of(boards, models, (), against).apply(boards)[0]


def students(values, level=0.95):
    return [np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval(level)]


def test_means_and_intervals_are_of_each_categorys_own_images(report, monkeypatch):
    low, high = np.array([0.8, 1.0, 1.2, 0.9, 1.1]), np.array([4.0, 5.0, 6.0])
    result = made_result({"a": {"nss": [*low, *high]}}, categories=["low"] * 5 + ["high"] * 3)
    report(result)
    found = [numbers(row, "nss", "nss_low", "nss_high") for row in rows_of("categories")]
    np.testing.assert_allclose(found, [students(low), students(high)], rtol=1e-6)

    monkeypatch.undo()
    drawn = []
    monkeypatch.setattr("matplotlib.axes.Axes.hlines", lambda _, *ends, **__: drawn.append(ends))
    figures.categories_figures("figure", boards_of([result])[0])
    np.testing.assert_allclose(np.transpose(drawn[0][1:3]), np.array(found)[:, 1:])


def test_an_interval_stays_within_the_metrics_range(report):
    page = report(made_result({"a": {"cc": [0.7, 0.99, 0.9], "kl": [0.1, 0.2, 0.9]}}))
    assert numbers(rows_of("scores")[0], "cc_high", "kl_low") == [1, 0]
    assert "Student&#39;s t over the images" in page
    assert "fewer than five images" in page


def test_one_image_gets_no_interval_and_no_test_but_the_reason(report):
    page = report(made_result({"a": {"nss": [2]}, "b": {"nss": [1]}}))
    assert "nss_low" not in rows_of("scores")[0]
    assert not list(Path("out").glob("*-pairs.csv"))
    assert "because a test takes two or more images" in page


def test_each_table_is_corrected_over_its_own_tests_and_agrees_with_itself(report):
    means = {"a": 1.5, "b": 1.2, "c": 1.08, "d": 1.05, "human-one": 1.3}
    report(made_result(noisy(means)))
    for table, count in (("steps", 3), ("pairs", 6)):
        rows = sorted(rows_of(table), key=lambda row: float(row["p_uncorrected"]))
        raw, p, low, high = np.transpose(
            [numbers(r, "p_uncorrected", "p", "Difference_low", "Difference_high") for r in rows]
        )
        holm = np.minimum(1, np.maximum.accumulate(raw * np.arange(count, 0, -1)))
        np.testing.assert_allclose(p, holm)
        assert list(low * high > 0) == list(p < 0.05)
        assert any((raw < 0.05) & (p > 0.05)), "no case in which a plain interval would disagree"


def test_sorting_equally_good_models_does_not_make_neighbours_differ():
    def any_differs(table):
        board = board_of({f"m{n}": {"nss": scores} for n, scores in enumerate(table)})
        return any(test.differs for test in neighbour_comparisons(board))

    scales = np.array([[0.1], [0.1], [1], [3]])
    tables = np.random.RandomState(0).normal(size=(300, 4, 12)) * scales
    assert np.mean([any_differs(table) for table in tables]) <= 0.07


def test_rows_of_one_name_are_one_row_with_a_deviation(report):
    means = {"s0": 2.0, "s1": 2.1, "s2": 2.5, "b0": 1.9, "b1": 2.0, "b2": 2.1, "gaussian": 1.0}
    results = [made_result({label: own}) for label, own in noisy(means, 200, noise=0.01).items()]
    page = report(results, models=[*SEEDS, "gaussian"], against="Ours")
    ours, _, gaussian = rows = rows_of("scores")
    assert [(row["model"], row["runs"]) for row in rows] == [
        ("Ours", "3"),
        ("Base", "3"),
        ("gaussian", "1"),
    ]
    assert numbers(ours, "nss", "nss_sd") == pytest.approx([2.2, np.std([2, 2.1, 2.5], ddof=1)])
    assert float(ours["nss_low"]) == pytest.approx(students([2, 2.1, 2.5])[1], abs=0.01)
    assert gaussian["nss_sd"] == ""
    latex = Path("out/study-mit-scores.tex").read_text("utf-8")
    assert r"Ours & \textbf{2.200} $\pm$ 0.265 \\" in latex
    assert re.findall(r"(?m)^(\w+) & .*\\rlap", latex) == ["Gaussian"]
    # Images hardly matter here, so these are the t-tests of the runs' means.
    welch = stats.ttest_ind([2, 2.1, 2.5], [1.9, 2, 2.1], equal_var=False).pvalue
    against_fixed = stats.ttest_1samp([2, 2.1, 2.5], 1).pvalue
    found = [float(row["p_uncorrected"]) for row in rows_of("pairs")]
    assert found == pytest.approx([welch, against_fixed], rel=0.02)
    assert "These images and runs do not show that it differs from the next, Base" in page


def test_seeds_of_one_method_rarely_differ_from_more_seeds_of_it():
    random = np.random.RandomState(0)

    def differs(models):
        labels = [text.partition("=")[0] for text in models]
        rows = noisy({label: random.normal(2, 0.1) for label in labels}, 40, random.randint(9999))
        return planned_comparisons(board_of(rows, models, "Ours"))[0].differs

    assert np.mean([differs(SEEDS) for _ in range(200)]) <= 0.07
    assert np.mean([differs(SEEDS[:4]) for _ in range(200)]) <= 0.07


def test_runs_are_joined_on_every_dataset_and_must_be_alike(report):
    first, second = noisy({"s0": 1, "s1": 2, "human-one": 3}), noisy({"s0": 4})
    results = [made_result(first), made_result(second, "other")]
    report(results, models=SEEDS[:2])
    (row,) = read_rows("out/datasets-mit.csv")
    assert numbers(row, "study: nss", "other: nss") == pytest.approx([1.5, 4])
    report(made_result(noisy({"a": 1, "b": 2, "c": 7})), models=["a=c", "b=c", "c=Other"])
    assert [float(row["nss"]) for row in rows_of("scores")] == pytest.approx([1.5, 7])
    with pytest.raises(sb.BenchError, match="different kinds"):
        report(results, models=["s0=Ours", "human-one=Ours"])


def test_a_share_of_the_way_to_the_ceiling(report):
    rows = noisy({"center-bias": 1.0, "a": 2.5, "b": 1.5, "human-ceiling": 3.0})
    rows = {label: own | {"kl": 4 - own["nss"]} for label, own in rows.items()}
    page = report(made_result(rows))
    shares = [numbers(row, "nss", "kl") for row in rows_of("ceiling")]
    np.testing.assert_allclose(shares, [[0.75, 0.75], [0.25, 0.25]])
    summary = re.search(r'<p class="summary">(.*?)</p>', page)[1]
    assert summary.endswith(
        "a has the best NSS of 3 models: 2.500. Its lead over the next, b at 1.500, is reliable "
        "across images (p &lt; 0.0001). A perfect model would reach about 3.000 in NSS against "
        "these observers; a is 75% of the way there from the centre bias."
    )


def test_a_shares_interval_covers_it_or_is_withheld():
    random, covered = np.random.RandomState(0), []

    def share(way):
        truth = {"center-bias": 1, "a": 1 + 0.6 * way, "human-ceiling": 1 + way}
        scale = random.lognormal(0, 0.4, 5)
        board = board_of({k: {"nss": scale * random.normal(v, 0.15, 5)} for k, v in truth.items()})
        return Scale.of(board).share(board.row_of("a"), "nss")

    covered = [one.interval[0] <= 0.6 <= one.interval[1] for _ in range(400) if (one := share(2))]
    assert len(covered) > 250
    assert np.mean(covered) >= 0.93
    assert np.mean([share(0) is None for _ in range(40)]) > 0.85


def test_the_opening_says_where_the_best_model_is_not_the_best(report):
    rows = {label: own | {"kl": own["nss"]} for label, own in noisy({"a": 2, "b": 1}).items()}
    assert "a has the best NSS of 2 models: 2.000 (but not the best KL)." in report(
        made_result(rows)
    )
    assert "b has the best KL of 2 models: 1.000." in report(made_result(rows), metrics="kl")


def test_a_built_in_model_without_training_has_no_runs_to_vary_between(study):
    models = {"mine": study.maps_folder, "gaussian": "gaussian", "center-bias": "center-bias"}
    (board,) = boards_of([sb.evaluate(models, study.folder, ["nss"])])
    assert [entry.label for entry in board.entries if entry.may_be_trained] == ["mine"]


def test_kl_gets_the_wider_interval_of_a_long_tail(report):
    scores = [2.0, 2.2, 2.4, 2.6, 2.8, 3.0, 3.2]
    report(made_result({"a": {"nss": scores, "kl": scores}}))
    nss, kl = numbers(rows_of("scores")[0], "nss_high", "kl_high")
    assert kl > nss + 0.1
    assert nss == pytest.approx(students(scores)[2])


def test_the_error_of_the_ceiling_widens_its_interval_and_the_shares(report):
    rows = noisy({"center-bias": 1.0, "a": 2.0, "human-ceiling": 3.0}, noise=1e-6)
    result = made_result(rows)
    report(result)
    plain = float(rows_of("scores")[0]["nss_high"])
    result.record["models"][2]["method_error"] = {"nss": 0.5}
    report(result)
    assert float(rows_of("scores")[0]["nss_high"]) == pytest.approx(plain + 0.5)
    found = numbers(rows_of("ceiling")[0], "nss_low", "nss_high")
    assert found == pytest.approx([1 / 2.5, 1 / 1.5], abs=1e-4)
