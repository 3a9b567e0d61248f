import numpy as np
import pytest
from scipy import stats

from saliency_bench.statistics.crossed import Scores, estimate_crossed
from tests.statistics.simulations import Runs


@pytest.mark.parametrize(
    "design",
    [
        Runs(3, 3, 50),
        Runs(3, 3, 5),
        Runs(2, 0, 50),
        Runs(3, 1, 50, image_deviation=0.5),
        Runs(2, 8, 50, (1, 0.3), image_deviation=0.5, noise=0.5),
        Runs(5, 5, 30, (0, 0)),
    ],
    ids=str,
)
def test_equally_good_methods_rarely_differ(design):
    assert design.alarms(1000) <= 0.07


def test_a_real_gain_is_found_and_a_mean_is_covered():
    assert Runs(3, 3, 200).alarms(300, effect=4) > 0.8
    assert Runs(5, 0, 10).coverage(1000) >= 0.93


def test_a_complete_table_gives_the_mean_squares_of_its_analysis_of_variance():
    table = np.random.RandomState(0).normal(size=(4, 9)) + np.arange(4)[:, None] + np.arange(9)
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    estimate = estimate_crossed(Scores.of_table(table))
    images, units = estimate.spreads
    assert (images.error, images.freedom) == pytest.approx((stats.sem(table.mean(axis=0)), 8))
    assert (units.error, units.freedom) == pytest.approx((stats.sem(table.mean(axis=1)), 3))
    assert estimate.counted_twice == pytest.approx(np.sum(residuals**2) / (3 * 8) / table.size)


def test_where_images_do_not_matter_it_is_the_t_test_of_the_design():
    first, second = np.array([1.0, 1.4, 2.1, 1.2]), np.array([0.2, 0.1, 0.9, 0.5])
    a, b = (one[:, None] + np.arange(6) ** 2 for one in (first, second))
    apart = estimate_crossed(Scores.of_table(a), Scores.of_table(b, first_unit=4))
    assert apart.p() == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue)
    paired = estimate_crossed(Scores.of_table(a), Scores.of_table(b))
    assert paired.p() == pytest.approx(stats.ttest_rel(first, second).pvalue)
    lone = estimate_crossed(Scores.of_table(a), Scores.of_table(b[:1], first_unit=4))
    assert lone.p() == pytest.approx(stats.ttest_ind(first, second[:1]).pvalue)


def test_one_image_or_one_unit_gives_no_test():
    for shape, reason in (((3, 1), "images"), ((1, 3), "runs")):
        estimate = estimate_crossed(Scores.of_table(np.ones(shape)), units="runs")
        assert (estimate.p(), estimate.method) == (None, f"none: it takes two or more {reason}")
