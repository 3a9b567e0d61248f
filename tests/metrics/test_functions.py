"""The metric functions, on cases worked by hand and against textbook statistics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import saliency_bench as sb
from saliency_bench import metrics
from saliency_bench.metrics import transport
from tests.metrics.support import seeds
from tests.support import blob

A = np.array([[1, 2], [3, 4]])


def random_case(seed, levels=None, shape=(40, 70)):
    stream = np.random.RandomState(seed)
    saliency = stream.rand(*shape) if levels is None else stream.randint(0, levels, shape)
    points, others = (stream.rand(n, 2) * shape[::-1] for n in (25, 200))
    return saliency, points, others, stream.rand(*shape) ** 4


def all_scores(saliency, points, others, density):
    scores = [f(saliency, points) for f in (metrics.auc, metrics.auc_judd, metrics.auc_borji)]
    for protocol in ("mit", "tuebingen"):
        scores += [metrics.nss(saliency, points, protocol=protocol)]
        scores += [metrics.sauc(saliency, points, others, protocol=protocol)]
        scores += [
            f(saliency, density, protocol=protocol) for f in (metrics.cc, metrics.sim, metrics.kl)
        ]
    return [*scores, metrics.emd(saliency, density)]


def at(saliency, points):
    return saliency[points[:, 1].astype(int), points[:, 0].astype(int)]


@pytest.mark.parametrize("saliency", [A, 7 * A + 3])
def test_nss_by_hand(saliency):
    assert metrics.nss(saliency, [(1, 1)], protocol="tuebingen") == pytest.approx(
        1.341641, abs=1e-6
    )
    assert metrics.nss(saliency, [(1, 1)]) == pytest.approx(1.161895, abs=1e-6)
    repeated = [(1, 1), (1, 1), (0, 0)]
    assert metrics.nss(saliency, repeated, protocol="tuebingen") == pytest.approx(
        0.447214, abs=1e-6
    )
    assert metrics.nss(saliency, repeated) == pytest.approx(0, abs=1e-12)


def test_other_cases_by_hand():
    assert metrics.auc(A, [(0, 1)]) == 0.625
    assert metrics.auc_judd(A, [(0, 1)]) == pytest.approx(0.833333, abs=1e-6)
    assert metrics.sim(A + 10, A, protocol="tuebingen") == pytest.approx(0.84)
    assert metrics.sim(A + 10, A) == pytest.approx(1)
    assert metrics.kl([[1, 0]], [[0.5, 0.5]]) == pytest.approx(17.32868, abs=1e-5)
    assert metrics.ig([[0.5, 0.5, 0, 0]], [(0, 0)], [[0.25] * 4]) == pytest.approx(1)
    surplus = np.zeros((5, 4))
    surplus[0, 0], surplus[4, 3] = 1, -1
    assert transport.transport_cost(surplus) == pytest.approx(5)


def test_a_value_on_a_threshold_counts_as_above_it():
    # The fixation and one other pixel of four reach 0.3: the curve runs (1/4, 0) to (2/4, 1).
    assert metrics.auc_borji([[0, 2.5, 3, 10]], [(2, 0)]) == pytest.approx(0.625)
    # With a raised minimum it is the mean of that and of falling in with 2.5, which gives 0.5.
    assert metrics.auc_borji([[1, 3.5, 4, 11]], [(2, 0)]) == pytest.approx(0.5625)


@given(seeds, st.sampled_from([None, 3, 256]), st.sampled_from([1e-8, 0.37, 1e6]))
def test_scale_changes_no_score(seed, levels, factor):
    saliency, *truth = random_case(seed, levels)
    assert all_scores(saliency * factor, *truth) == pytest.approx(
        all_scores(saliency, *truth), abs=1e-8
    )


@given(seeds, st.sampled_from([np.uint8, np.uint16, np.int32, np.float32]), st.sampled_from([0, 5]))
def test_storage_type_changes_no_score(seed, dtype, floor):
    saliency, *truth = random_case(seed, 241)
    saliency += floor
    assert all_scores(saliency.astype(dtype), *truth) == pytest.approx(
        all_scores(saliency * 1.0, *truth)
    )


@given(seeds, st.sampled_from([None, 4]))
def test_scores_equal_textbook_statistics(seed, levels):
    saliency, points, others, density = random_case(seed, levels)
    for score, negatives in (
        (metrics.auc(saliency, points), saliency.ravel()),
        (metrics.sauc(saliency, points, others, protocol="tuebingen"), at(saliency, others)),
    ):
        wins = stats.mannwhitneyu(at(saliency, points), negatives).statistic
        assert score == pytest.approx(wins / (len(points) * len(negatives)))
    z = stats.zscore(saliency, axis=None)
    assert metrics.nss(saliency, points, protocol="tuebingen") == pytest.approx(
        at(z, points).mean()
    )
    assert metrics.cc(saliency, density) == pytest.approx(
        stats.pearsonr(saliency.ravel(), density.ravel())[0]
    )
    assert metrics.kl(saliency + 1, density) == pytest.approx(
        stats.entropy(density.ravel(), saliency.ravel() + 1)
    )


def test_auc_judd_is_the_mean_over_random_tie_breaks():
    saliency, points, _, _ = random_case(1, levels=3, shape=(8, 9))
    stream = np.random.RandomState(0)
    jittered = [metrics.auc_judd(saliency + stream.rand(8, 9) * 1e-6, points) for _ in range(3000)]
    assert metrics.auc_judd(saliency, points) == pytest.approx(
        np.mean(jittered), abs=4 * stats.sem(jittered)
    )


@pytest.mark.parametrize("value", [0, 0.1, -3, 255])
def test_a_constant_map_scores_chance(value):
    _, points, others, density = random_case(0)
    scores = all_scores(np.full(density.shape, value), points, others, density)
    assert scores[:6] == pytest.approx([0.5, 0.5, 0.5, 0, 0.5, 0])
    assert scores[7] == pytest.approx(stats.entropy(density.ravel(), np.ones(density.size)))


def test_negative_maps_are_shifted_up_to_zero():
    saliency, _, _, density = random_case(0)
    saliency -= saliency.min()
    for metric in (metrics.sim, metrics.kl):
        shifted = metric(saliency - 0.25, density, protocol="tuebingen")
        assert shifted == pytest.approx(metric(saliency, density, protocol="tuebingen"))


def test_every_form_of_fixations_and_tensors_agree():
    import torch

    saliency, points, _, _ = random_case(0)
    marked = np.zeros(saliency.shape, np.uint8)
    marked[points[:, 1].astype(int), points[:, 0].astype(int)] = 255
    forms = [
        points.tolist(),
        sb.Fixations(*points.T),
        marked,
        marked > 0,
        torch.tensor(marked)[None],
    ]
    tensor = torch.tensor(saliency, requires_grad=True)[None, None]
    assert [metrics.nss(tensor, form) for form in forms] == pytest.approx(
        [metrics.nss(saliency, points)] * 5
    )


def test_a_fixation_off_the_map_does_not_wrap_around():
    with pytest.warns(UserWarning, match="dropped 3"):
        assert metrics.auc(A, [(0, 1), (-0.5, 0), (2, 0), (np.nan, 1)]) == 0.625


@pytest.mark.parametrize(
    ("saliency", "fixations", "cause"),
    [
        ([[1, np.nan]], [(0, 0)], "NaN"),
        (np.eye(30), blob((30, 30), 9, 9, 3), "blurred"),
        (np.eye(30), np.rint(255 * blob((30, 30), 9, 9, 1.5)), "blurred"),
        (np.eye(30), [(0.2, 0.7), (0.5, 0.5)], "within 0...1"),
        (np.eye(30), [], "no fixation"),
        (np.eye(30), np.eye(20), "map's shape"),
    ],
)
def test_bad_input_is_refused(saliency, fixations, cause):
    with pytest.raises(sb.BenchError, match=cause):
        metrics.nss(saliency, fixations)
