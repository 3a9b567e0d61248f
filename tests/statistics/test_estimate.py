import numpy as np
import pytest
from scipy import optimize, stats

from saliency_bench.statistics.estimate import estimate_mean
from saliency_bench.statistics.significance import holm, holm_alpha
from tests.statistics.simulations import POPULATIONS, coverage, family_false_alarms, paired_power


@pytest.mark.parametrize("images", [3, 5, 10, 30])
@pytest.mark.parametrize("name", POPULATIONS)
def test_intervals_cover_the_true_mean(name, images):
    assert (0.93 if images >= 5 else 0.91) <= coverage(POPULATIONS[name], images, 3000) <= 0.98


@pytest.mark.parametrize("images", [5, 10, 20])
def test_a_long_tail_is_covered_where_it_is_expected(images):
    """Like the KL of a map that is 0 in places: one image in twenty scores far worse."""
    random = np.random.RandomState(0)
    scores = random.gamma(6, 0.25, 5000) + (random.rand(5000) < 0.05) * random.gamma(3, 1.1, 5000)
    assert coverage(scores, images, 2000, long_tailed=True) >= 0.93


def test_the_paired_test_finds_what_is_there_and_no_more():
    assert paired_power(30, 3 / 30**0.5, 1000) > 0.77
    assert family_false_alarms(3, 10, 500) <= 0.07


def test_without_skew_it_is_students_t():
    values = np.array([0.1, 0.4, 0.5, 0.6, 0.9, 0.5])
    expected, found = stats.ttest_1samp(values, 0), estimate_mean(values)
    assert found.p() == pytest.approx(expected.pvalue)
    assert found.interval() == pytest.approx(expected.confidence_interval())


def test_the_side_of_the_tail_follows_halls_transformation():
    values = np.random.RandomState(0).exponential(size=25)
    skew = stats.skew(values, bias=False) / 5

    def transformed(mean):
        t = (values.mean() - mean) / stats.sem(values)
        return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6

    high = optimize.brentq(lambda mean: transformed(mean) - stats.t.ppf(0.025, 24), 0, 10)
    low = stats.ttest_1samp(values, 0).confidence_interval().low
    assert estimate_mean(values).interval() == pytest.approx((low, high))
    assert estimate_mean(-values).interval() == pytest.approx((-high, -low))


def test_what_cannot_be_tested():
    lone = estimate_mean(np.array([1.0]))
    assert (lone.interval(), lone.p(), lone.method) == (
        None,
        None,
        "none: it takes two or more images",
    )
    assert estimate_mean(np.full(9, 1e-13)).p() == 1
    assert estimate_mean(np.full(2, 0.5)).p() < 1e-9


def test_holm_by_hand():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_intervals_at_holms_level_agree_with_the_corrected_p():
    random = np.random.RandomState(0)
    for _ in range(60):
        estimates = [estimate_mean(random.gamma(3, 1, 12) - random.uniform(1, 4)) for _ in range(6)]
        p = np.array([estimate.p() for estimate in estimates])
        ends = np.array([estimate.interval(holm_alpha(p)) for estimate in estimates])
        assert list(ends.prod(axis=1) > 0) == list(holm(p) < 0.05)
