"""The batched metrics against their definitions, written out by brute force."""

import tracemalloc
from functools import cache
from itertools import combinations

import numpy as np
import pytest

import saliency_bench as sb
from saliency_bench.scanpaths import METRICS, score_images, score_pairs
from tests.scanpaths.support import random_paths

SIZE = (480, 700)


@cache
def alignments(n, m):
    if min(n, m) < 1:
        return []
    before = alignments(n - 1, m) + alignments(n, m - 1) + alignments(n - 1, m - 1)
    return [[*steps, (n - 1, m - 1)] for steps in before or [[]]]


def distances(a, b):
    return np.linalg.norm(a[:, None, :2] - b[None, :, :2], axis=2)


def best_match(rewards):
    n, m = rewards.shape
    return max(
        rewards[list(rows), list(columns)].sum()
        for count in range(min(n, m) + 1)
        for rows in combinations(range(n), count)
        for columns in combinations(range(m), count)
    ) / max(n, m)


def edits(a, b):
    if not a or not b:
        return len(a) + len(b)
    return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + (a[0] != b[0]))


def multimatch(a, b):
    if min(len(a), len(b)) < 3:
        return [np.nan] * 5
    u, v = (np.diff(path[:, 0] + 1j * path[:, 1]) for path in (a, b))
    best = min(alignments(len(u), len(v)), key=lambda s: sum(abs(u[i] - v[j]) for i, j in s))
    (i, j), diagonal = np.transpose(best), np.hypot(*SIZE)
    differences = [
        abs(u[i] - v[j]) / (2 * diagonal),
        abs(np.angle(u[i] / v[j])) / np.pi,
        abs(abs(u[i]) - abs(v[j])) / diagonal,
        distances(a, b)[i, j] / diagonal,
        abs(a[i, 2] - b[j, 2]) / np.maximum(a[i, 2], b[j, 2]),
    ]
    return 1 - np.median(differences, axis=1)


def by_definition(a, b, centres):
    apart = distances(a, b)
    along = [[apart[step] for step in steps] for steps in alignments(len(a), len(b))]
    cells = [np.floor(path[:, :2]) // (700 / 16, 480 / 12) for path in (a, b)]
    letters = [(path[:, :2] // (140, 96)).tolist() for path in (a, b)]
    labels = [distances(path, centres).argmin(axis=1) for path in (a, b)]
    delays = [
        np.mean(
            [
                min(apart[i : i + k, j : j + k].trace() / k for i in range(len(a) - k + 1))
                for j in range(len(b) - k + 1)
            ]
        )
        for k in range(1, min(len(a), len(b)) + 1)
    ]
    return dict(zip(METRICS[:5], multimatch(a, b), strict=True)) | {
        "scanmatch": best_match(1 - distances(*cells) / 3.5),
        "sed": edits(*letters),
        "stde": np.exp(-np.divide(delays, 700)).mean(),
        "sequence_score": best_match(labels[0][:, None] == labels[1]),
        "dtw": min(map(sum, along)),
        "frechet": min(map(max, along)),
    }


@pytest.mark.parametrize("spread", [1, 0.3])
def test_every_metric_equals_its_definition(spread):
    paths = random_paths(1, [5, 1, 3, 6, 2, 4, 6, 1, 2, 3, 5], np.multiply(SIZE, spread))
    human, predicted = paths[:6], paths[6:]
    found, centres = score_pairs(human, predicted, SIZE), sb.scanpaths.clusters(human)
    for i, j in np.ndindex(6, 5):
        expected = by_definition(human[i], predicted[j], centres)
        own = {name: found[name][i, j] for name in expected}
        assert own == pytest.approx(expected, abs=1e-10, nan_ok=True)


def test_scanmatch_with_durations_repeats_each_fixation():
    human, predicted = random_paths(2, [5, 5], (200, 200))
    human[:, 2], predicted[:, 2] = (25, 26, 75, 125, 175), (50, 100, 0, 74, 310)
    repeated = human.repeat((0, 1, 2, 2, 4), axis=0), predicted.repeat((1, 2, 0, 1, 6), axis=0)
    found = sb.scanpaths.scanmatch(human, predicted, SIZE, duration=True)
    assert found == sb.scanpaths.scanmatch(*repeated, SIZE) > 0


def test_a_score_does_not_depend_on_the_other_images():
    generator = np.random.RandomState(3)
    images = []
    for seed in range(40):
        size = tuple(generator.randint(50, 900, 2))
        paths = random_paths(seed, generator.randint(0, 16, generator.randint(20, 30)), size)
        images.append((paths[: seed % 20], paths[seed % 20 :], size))
    for image, together in zip(images, score_images(images), strict=True):
        for name, alone in score_pairs(*image).items():
            assert alone.shape == (len(image[0]), len(image[1]))
            np.testing.assert_allclose(together[name], alone, rtol=0, atol=1e-12)


def test_undefined_scores_are_nan_and_no_others():
    whole, short, timeless, brief = random_paths(4, [5, 2, 5, 5])
    brief[:, 2] = 0
    predicted = [whole, [], short, timeless[:, :2], brief]
    scores = score_pairs([whole], predicted, SIZE)
    undefined = {name: np.flatnonzero(np.isnan(scores[name])).tolist() for name in METRICS}
    assert (
        undefined
        == (
            dict.fromkeys(METRICS, [1])  # noqa: RUF024
            | dict.fromkeys(METRICS[:4], [1, 2])  # noqa: RUF024
            | {"mm_duration": [1, 2, 3], "scanmatch_duration": [1, 3]}
        )
    )
    assert scores["scanmatch_duration"][0, 4] == scores["mm_duration"][0, 4] == 0
    assert all(np.isnan(one).all() for one in score_pairs([[]], [[]], SIZE).values())
    assert score_pairs([], [], SIZE)["dtw"].shape == (0, 0)


def test_a_fixation_off_the_image_counts_as_the_nearest_cell():
    off, edge = [(-30, 200), (900, 10), (300, 480)], [(0, 200), (699, 10), (300, 479)]
    assert sb.scanpaths.scanmatch(edge, off, SIZE) == 1
    assert sb.scanpaths.sed(edge, off, SIZE) == 0


def test_sed_rounds_the_size_of_a_cell_down():
    # A fifth of 1024 is 204.8, and the second cell begins at 204.
    assert sb.scanpaths.sed([(204.2, 0)], [(300, 0)], (768, 1024)) == 0


def test_long_trials_need_little_memory():
    paths = random_paths(5, [200] * 6 + [8] * 50)
    tracemalloc.start()
    scores = score_pairs(paths, paths, SIZE, ["mm_vector", "stde", "dtw", "scanmatch"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # One table of all pairs, padded to the longest, would take 1 GB.
    assert (scores["dtw"].diagonal() == 0).all()
    assert (scores["stde"].diagonal() == 1).all()


@pytest.mark.parametrize(
    ("path", "size", "message"),
    [
        ([], SIZE, "no fixations"),
        ([1, 2, 3], SIZE, r"shape \(3,\)"),
        (np.ones((3, 9)), SIZE, r"shape \(3, 9\)"),
        ([(1, 2), (1, 2, 3)], SIZE, "array of numbers"),
        ([(1, np.nan, 3)], SIZE, "NaN or infinite coordinate"),
        ([(1, 2, -3)], SIZE, "negative or infinite duration"),
        ([(1, 2)], SIZE, "every fixation's duration"),
        ([(1, 2, 1e9)], SIZE, "over an hour"),
        (np.ones((5001, 3)), SIZE, "limit is 5000"),
        ([(1, 2, 3)], (480, 700, 3), r"\(height, width\)"),
        ([(1, 2, 3)], (0, 700), r"\(height, width\)"),
    ],
)
def test_bad_input_is_refused(path, size, message):
    with pytest.raises(sb.BenchError, match=message):
        sb.scanpaths.scanmatch([(5, 5, 200)], path, size, duration=True)


def test_an_unknown_metric_is_refused():
    with pytest.raises(sb.BenchError, match="Did you mean 'frechet'"):
        score_pairs([], [], SIZE, ["freschet"])
