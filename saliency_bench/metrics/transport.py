"""Exact optimal transport on a grid."""

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError


def transport_cost(surplus: Array) -> float:
    import ot
    from scipy.spatial.distance import cdist

    a, b = np.argwhere(surplus > 0), np.argwhere(surplus < 0)
    if not len(a) or not len(b):
        return 0.0
    return float(ot.emd2(surplus[surplus > 0], -surplus[surplus < 0], cdist(a, b), numItermax=10**9))
