"""The calibration that turns logits into a density."""

import numpy as np
import pytest
from scipy import ndimage

from saliency_bench.models.builtin.dino.ensemble import calibration as viewing


def test_a_viewing_recovers_the_gain_and_blur_of_simulated_viewers():
    stream, shape = np.random.RandomState(0), (300, 400)
    logits = [8 * ndimage.gaussian_filter(stream.normal(size=(30, 40)), 1.5) for _ in range(30)]
    # A cell is 10 px, or half a degree.
    looks = [ndimage.gaussian_filter(np.exp(1.6 * one), 2) for one in logits]
    images = [viewing.Seen(one.astype(np.float32), shape, 20) for one in logits]
    found = viewing.fit_viewing(viewing.USUAL, images, [one / one.sum() for one in looks])
    gain, _, degrees, *_ = np.exp(found.numbers)
    assert (gain, degrees, found.span) == pytest.approx((1.6, 1, 20), rel=0.2)
    assert found.density(images[0]).sum() == pytest.approx(1, abs=1e-5)
