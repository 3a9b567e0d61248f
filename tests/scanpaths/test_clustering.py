import numpy as np

import saliency_bench as sb
from saliency_bench.scanpaths import clustering


def with_scikit_learn(paths):
    from sklearn.cluster import MeanShift, estimate_bandwidth

    points = np.concatenate(paths)

    def merit(fit):
        changes = np.concatenate([np.diff(fit.predict(path)) != 0 for path in paths])
        return (changes.sum() - (~changes).sum()) / len(fit.cluster_centers_)

    bandwidths = np.multiply((0.2, 0.5, 0.8, 1, 1.2, 1.5, 1.8), estimate_bandwidth(points))
    fits = [MeanShift(bandwidth=bandwidth).fit(points) for bandwidth in bandwidths]
    return max(fits, key=merit).cluster_centers_


def test_clusters_equal_scikit_learns_mean_shift(monkeypatch):
    generator = np.random.RandomState(0)
    objects = generator.uniform(0, 600, (6, 2))
    paths = [generator.normal(objects[generator.randint(6, size=n)], 25) for n in (8, 9, 1, 6)]
    expected = with_scikit_learn(paths)
    np.testing.assert_allclose(sb.scanpaths.clusters(paths), expected)
    monkeypatch.setattr(clustering, "_MOST_DISTANCES", 100)
    np.testing.assert_allclose(sb.scanpaths.clusters(paths), expected)


def test_a_few_fixations_are_their_own_clusters():
    assert sb.scanpaths.clusters([[(1, 2), (8, 9)], [(1, 2)]]).tolist() == [[1, 2], [8, 9]]
    assert sb.scanpaths.clusters([[(0.1, 0.7)] * 30]).tolist() == [[0.1, 0.7]]
