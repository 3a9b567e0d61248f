"""The ranks that the AUC metrics are computed from."""

import numpy as np
import pytest
from scipy import stats

from saliency_bench.metrics import location
from saliency_bench.metrics.prepared import EqualisedMap, PreparedMap
from saliency_bench.metrics.ranks import Ranks


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["uint8", "uint16", "int64", "float32", "peaky", "tiny"])
def test_ranks_equal_plain_counting(kind, weighted):
    stream = np.random.RandomState(3)
    base = stream.rand(10_003).round(4)
    values = {
        "uint8": (base * 255).astype(np.uint8),
        "uint16": (base * 60_000).astype(np.uint16),
        "int64": (base * 1e6 - 5e5).astype(np.int64),
        "float32": base.astype(np.float32) - 0.3,
        "peaky": base**60,
        "tiny": base * 1e-305,
    }[kind]
    weights = stream.randint(1, 4, len(values)) if weighted else None
    near = values[:40].astype(np.float64)
    levels = np.r_[near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf), -1e9, 1e9]
    counted = np.ones(len(values)) if weights is None else weights
    expected = [(values < levels[:, None]) @ counted, (values <= levels[:, None]) @ counted]
    np.testing.assert_array_equal(Ranks(values, weights).around(levels), expected)


@pytest.mark.parametrize("seed", range(12))
def test_moved_thresholds_equal_a_map_of_mid_ranks(seed):
    stream = np.random.RandomState(seed)
    plane = np.maximum(stream.normal(seed % 3 - 1, 1, (20, 30)), 0).round([0, 1, 6][seed // 4])
    plane, pixels = plane.astype(("f4", "f8")[seed % 2]), stream.choice(600, 40, replace=False)
    ranked = PreparedMap(stats.rankdata(plane).reshape(plane.shape))
    for negatives in (None, location.Negatives(stream.randint(600, size=200))):
        ours = location.threshold_auc(EqualisedMap(PreparedMap(plane)), pixels, negatives)
        assert ours == pytest.approx(location.threshold_auc(ranked, pixels, negatives), abs=1e-12)
