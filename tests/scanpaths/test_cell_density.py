import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare

import saliency_bench as sb
from saliency_bench.scanpaths import CellDensity
from tests.scanpaths.support import random_paths


@pytest.mark.parametrize("grid", [(37, 53), (5, 7), (37, 2), (1, 1)])
def test_scores_are_those_of_the_full_size_density(grid):
    generator = np.random.RandomState(0)
    density = CellDensity(generator.randint(0, 9, grid).astype(np.float32) + 800, (37, 53))
    p = np.exp(density.log_density())
    assert p.shape == (37, 53)
    assert p.sum() == pytest.approx(1)
    for x, y, _ in [*random_paths(0, [30], (37, 53))[0], (0, 0, 0), (52.99, 36.99, 0), (7, 7, 0)]:
        own = p[int(y), int(x)]
        nss = (own - p.mean()) / p.std() if np.ptp(p) else 0
        expected = np.log2(own * p.size), np.mean(p < own) + np.mean(p == own) / 2, nss
        assert density.score(x, y) == pytest.approx(expected, abs=1e-9)


def test_draws_follow_the_density_of_each_pixel():
    logits = np.array([[0, 1, -np.inf], [0.5, -1, 0]])
    density, generator = CellDensity(logits, (3, 7)), np.random.RandomState(1)
    x, y = np.transpose([density.draw(generator) for _ in range(4000)])
    counts, p = np.histogram2d(y, x, (range(4), range(8)))[0], np.exp(density.log_density())
    assert counts[p == 0].sum() == 0
    assert chisquare(counts[p > 0], 4000 * p[p > 0]).pvalue > 0.01


LOGS = np.random.RandomState(2).normal(size=(6, 8))
LOGS -= logsumexp(LOGS)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (np.exp(LOGS), "normalised natural-log"),
        (LOGS / np.log(2), "normalised natural-log"),
        (LOGS + 0.01, "log-sum-exp is 0.0100"),
        (np.where(LOGS > -3, np.nan, LOGS), "NaN"),
        (np.full((6, 8), -np.inf), "no finite value"),
        (LOGS.ravel(), r"shape \(48,\)"),
        (None, "2-D array"),
    ],
)
def test_anything_but_a_log_density_is_refused(output, message):
    with pytest.raises(sb.BenchError, match=message):
        CellDensity.of_pixels(output)
