"""The calibration that turns logits into a density."""

import numpy as np
import pytest
from scipy import ndimage

from saliency_bench.models.builtin.dino.ensemble import calibration


def test_a_calibration_recovers_the_gain_and_blur_of_simulated_viewers():
    generator, shape = np.random.RandomState(0), (300, 400)
    logits = [8 * ndimage.gaussian_filter(generator.normal(size=(30, 40)), 1.5) for _ in range(30)]
    # A cell is 10 px, or half a degree.
    looks = [ndimage.gaussian_filter(np.exp(1.6 * one), 2) for one in logits]
    images = [calibration.ImageLogits(one.astype(np.float32), shape, 20) for one in logits]
    found = calibration.fit_calibration(
        calibration.DEFAULT_PARAMETERS, images, [one / one.sum() for one in looks]
    )
    gain, _, degrees, *_ = np.exp(found.log_parameters)
    assert (gain, degrees, found.span) == pytest.approx((1.6, 1, 20), rel=0.2)
    assert found.density(images[0]).sum() == pytest.approx(1, abs=1e-5)
