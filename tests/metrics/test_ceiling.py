"""The ceiling against observers whose true density is known."""

from dataclasses import replace

import numpy as np
import pytest

from saliency_bench.core.fixations import Fixations
from saliency_bench.metrics import ceiling
from tests.metrics import simulated_observers as simulated
from tests.metrics.simulated_observers import SCENES, SHAPE, SIGMA


@pytest.mark.parametrize(("observers", "lifelike"), [(6, False), (24, True)])
def test_each_estimate_is_within_its_stated_error(observers, lifelike):
    scene = SCENES["objects of all sizes"]
    found = simulated.true_and_estimated(scene, observers, 7, 50, lifelike=lifelike)
    assert abs(simulated.error("cc", *found["cc"])) < 0.03
    assert abs(simulated.error("auc", *found["auc"])) < 0.02
    for metric, (true, estimated) in found.items():
        allowed = ceiling.method_error(metric, true.mean(), 7 * observers)
        chance = 2 * np.std(estimated - true) / np.sqrt(len(true))
        assert estimated.mean() == pytest.approx(true.mean(), abs=allowed + chance), metric
        assert simulated.coverage(metric, true, estimated, 7 * observers, 5, 200) >= 0.93, metric


def estimates(points):
    best = ceiling.Ceiling(points, SHAPE, SIGMA, mirror=True)
    return best.cc(), best.sim(), best.emd(), best.auc()


def test_a_weight_of_two_is_a_repeated_fixation():
    random = np.random.RandomState(0)
    points = simulated.look(SCENES["objects of all sizes"](random), np.zeros(8), 6, random)
    weights = random.randint(1, 3, len(points))
    repeated = points[np.repeat(np.arange(len(points)), weights)]
    assert estimates(replace(points, weight=weights)) == pytest.approx(estimates(repeated))


def test_observers_who_agree_fully_can_be_predicted_fully():
    same = Fixations([30, 100, 200] * 6, [40, 150, 90] * 6, np.repeat(np.arange(6), 3))
    assert estimates(same) == pytest.approx((1, 1, 0, 1), abs=0.002)


def test_observers_who_look_anywhere_leave_nothing_to_predict():
    random, flat = np.random.RandomState(0), np.ones(SHAPE)
    found = [estimates(simulated.look(flat, np.zeros(15), 10, random)) for _ in range(20)]
    cc, *_, auc = np.mean(found, axis=0)
    assert cc < 0.15
    assert auc == pytest.approx(0.5, abs=0.04)
