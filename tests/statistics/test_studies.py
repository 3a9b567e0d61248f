"""The tests of a study hold their level. study_designs.py has the full simulations."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from saliency_bench.statistics.crossed import Scores
from saliency_bench.statistics.groups import (
    compare_groups,
    design_of,
    equal_counts,
)
from tests.statistics import study_designs as simulated


@pytest.mark.parametrize("design", simulated.DESIGNS)
def test_every_design_keeps_its_false_alarms_down_and_finds_a_real_difference(design):
    # Both observers and images differ in their effects, so ignoring either gives 15 % or more.
    population = simulated.Population(0.3, 0.3, 0.1, 0.3, 0.4)
    assert simulated.group_alarms(design, population, (14, 20), 400, missing=0.2) <= 0.07
    assert simulated.group_alarms(design, population, (14, 20), 40, missing=0.2, effect=1.5) > 0.9


def test_the_trend_keeps_its_false_alarms_down_and_finds_a_real_slope():
    assert simulated.trend_alarms(simulated.timed_trials, (8, 15), 200).max() <= 0.07
    assert simulated.trend_alarms(simulated.timed_trials, (8, 15), 20, slope=0.3).min() > 0.9


def test_the_end_of_a_trial_makes_no_trend_in_a_large_study():
    """With the last fixations, or with onsets in place of middles, most such studies show one."""
    trials = partial(simulated.timed_trials, own_slopes=0)
    assert simulated.trend_alarms(trials, (30, 500), 8).max() <= 0.25


def test_the_slope_is_that_of_a_regression_with_an_intercept_for_each_trial():
    scores = np.random.RandomState(0).randn(4, 5, 6)
    scores[0, :, 4:] = scores[2, 1:3, 3:] = np.nan
    course = simulated.course_of(scores, np.arange(1, 7))
    kept = np.roll(course.trials, -1) == course.trials
    design = np.c_[course.starts, np.eye(20)[course.trials]][kept]
    assert course.slope().mean == pytest.approx(np.linalg.lstsq(design, course.scores[kept])[0][0])
    assert course.change(1, 2).mean == pytest.approx(np.mean(scores[..., 1] - scores[..., 0]))
    assert course.change(1, 1).p() is course.change(1, 6).p() is None


def test_the_design_is_named_from_what_the_groups_share():
    def design(name):
        seen = simulated.DESIGNS[name](*simulated.halves(6, 10))
        return design_of(*(Scores(np.ones(one.sum()), *one.nonzero()) for one in seen))

    assert design("Groups of observers") == "different observers, the same images"
    assert design("Groups of images") == "the same observers, different images"
    assert design("Conditions within trials") == "the same observers, the same images"
    assert design("Counterbalanced") == "the same observers, the same images, counterbalanced"
    assert design("Some observers in both groups").startswith("partly the same observers")


def test_a_group_of_one_observer_gets_no_test():
    table = np.random.RandomState(0).rand(4, 6)
    estimate = compare_groups(Scores.of_table(table[:1]), Scores.of_table(table[1:], first_unit=1))
    assert estimate.p() is None
    assert "one observer" in estimate.method


def test_thinning_gives_groups_of_any_size_the_same_counts():
    random = np.random.RandomState(0)
    groups = [1 + random.poisson(9, 900), random.randint(1, 15, 300)]
    kept = equal_counts(groups, random)
    assert all(
        (new >= 1).all() and (new <= old).all() for new, old in zip(kept, groups, strict=True)
    )
    assert stats.ks_2samp(*kept).statistic < 0.01
    assert (equal_counts([groups[0], groups[0][::-1]], random)[0] == groups[0]).all()


def test_explained_information_has_a_valid_interval_or_none():
    given, wrong = simulated.ratio_coverage(20, 1.5, 150)
    assert given == 1
    assert wrong <= 0.07
    assert simulated.ratio_coverage(20, 0.01, 150)[0] < 0.07
