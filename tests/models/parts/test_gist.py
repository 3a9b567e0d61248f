"""The GIST descriptor, against the original program."""

import numpy as np
import pytest

from saliency_bench.imaging.read import read_rgb
from saliency_bench.models.parts.gist import gist
from tests.support import shared


@pytest.mark.parametrize("image", ["1001", "1002", "1003"])
def test_gist_equals_lmgist(image):
    expected = np.loadtxt(shared(f"reference/models/gist/{image}.csv"), delimiter=",", skiprows=1)[
        :, 0
    ]
    np.testing.assert_allclose(
        gist(read_rgb(shared(f"data/osie/data/stimuli/{image}.jpg"))), expected, atol=1e-4
    )
