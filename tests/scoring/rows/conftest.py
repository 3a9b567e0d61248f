"""A simulated study whose true densities are known."""

import numpy as np
import pytest

from tests.scoring.support import SHAPE, normalised, sample
from tests.support import blob, make_study


@pytest.fixture
def known(tmp_path):
    """A study whose fixations are drawn from known densities."""
    stream = np.random.RandomState(0)
    study = make_study(tmp_path / "known", ids=[f"i{n}" for n in range(10)])
    centre = blob(SHAPE, 32, 48, 25)
    study.truth = {
        id: normalised((plane / 255 + 0.03) * centre) for id, plane in study.maps.items()
    }
    study.rows = [
        (id, f"s{n % 10}", x, y)
        for id, density in study.truth.items()
        for n, (x, y) in enumerate(sample(density, 400, stream).tolist())
    ]
    study.write_table(study.rows)
    return study
