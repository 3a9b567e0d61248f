"""The sparse transport problem behind the earth mover's distance."""

import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import saliency_bench as sb
from saliency_bench import metrics
from saliency_bench.metrics import transport
from tests.metrics.support import seeds
from tests.support import blob


@given(seeds, st.integers(1, 14), st.integers(2, 20), st.booleans())
def test_sparse_transport_equals_the_full_problem(seed, height, width, smooth):
    stream = np.random.RandomState(seed)
    a, b = (
        blob((height, width), *stream.rand(2) * (height, width), 3)
        if smooth
        else stream.rand(height, width) ** 3
        for _ in range(2)
    )
    a, b = a / a.sum(), b / b.sum()
    cells = np.argwhere(np.ones(a.shape))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transport, "_DENSE_ARCS", 20)
        patch.setattr(transport, "_ARCS_PER_CELL", 2)
        cost = transport.transport_cost(a - b)
    assert cost == pytest.approx(ot.emd2(a.ravel(), b.ravel(), cdist(cells, cells)), abs=1e-8)


@pytest.mark.filterwarnings("ignore:numItermax")
def test_an_unfinished_transport_is_an_error(monkeypatch):
    monkeypatch.setattr(transport, "_MOST_PIVOTS", 3)
    with pytest.raises(sb.BenchError, match="not solved"):
        metrics.emd(blob((320, 320), 50, 50, 60), blob((320, 320), 250, 250, 60))
