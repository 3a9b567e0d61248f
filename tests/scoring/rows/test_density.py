"""A density gets an information gain, and a map of its own for each metric."""

import numpy as np
import pytest
from scipy import ndimage, stats

import saliency_bench as sb
from saliency_bench.metrics.best_maps import best_for_sim
from tests.scoring.support import SHAPE, normalised, sample, save_logs
from tests.support import blob


def test_the_true_density_beats_every_perturbed_one(known):
    perturbations = {
        "true": lambda p: p,
        "sharper": lambda p: p**1.3,
        "flatter": lambda p: p**0.75,
        "shifted": lambda p: np.roll(p, 3, axis=1),
        "blurred": lambda p: ndimage.gaussian_filter(p, 6),
        "diluted": lambda p: p + p.mean() / 4,
        "noisy": lambda p: p * np.random.RandomState(0).lognormal(0, 0.4, SHAPE),
    }
    folders = [
        save_logs(n, {id: f(p) for id, p in known.truth.items()}) for n, f in perturbations.items()
    ]
    result = sb.evaluate(folders, known.folder, ["ig"], protocol="tuebingen")
    gains = result.summary().ig
    assert (gains.drop("true") < gains["true"]).all()
    assert "leave-one-image-out centre bias" in str(result)
    assert result.record["models"][0]["explained_information"] == pytest.approx(1.1, abs=0.15)
    # The baseline cancels in a difference.
    bits = [
        np.log2(normalised(p**0.75) / p)[y, x]
        for id, p in known.truth.items()
        for x, y in known.points(id)
    ]
    assert gains["flatter"] - gains["true"] == pytest.approx(np.mean(bits))


def test_each_metric_gets_its_own_map(known):
    result = sb.evaluate(
        save_logs("true", known.truth), known.folder, protocol="tuebingen", limit=1
    )
    scores, density, points = result.values["true"]["i0"], known.truth["i0"], known.points("i0")
    counts = np.zeros(SHAPE)
    np.add.at(counts, tuple(np.array(points).T[::-1]), 1)
    human, blurred = (
        ndimage.gaussian_filter(counts, 4),
        ndimage.gaussian_filter(density, 4, mode="constant"),
    )
    ratio = density / np.mean(list(known.truth.values())[1:], axis=0)
    others = [(x, y) for id, _, x, y in known.rows if id != "i0"]
    assert scores["nss"] == pytest.approx(sb.metrics.nss(density, points, protocol="tuebingen"))
    assert scores["cc"] == pytest.approx(sb.metrics.cc(blurred, human))
    assert scores["kl"] == pytest.approx(sb.metrics.kl(blurred, human, protocol="tuebingen"))
    assert scores["sauc"] == pytest.approx(
        sb.metrics.sauc(ratio, points, others, protocol="tuebingen"), abs=1e-3
    )
    assert "derived" in str(result)


@pytest.mark.parametrize("count", [10, 100])
def test_the_sim_map_is_as_good_as_a_sampled_optimum(count):
    stream = np.random.RandomState(0)
    density = normalised(blob(SHAPE, 25, 30, 5) + 0.4 * blob(SHAPE, 40, 70, 8) + 0.01)
    humans = np.zeros((1200, *SHAPE))
    for human in humans:
        np.add.at(human, tuple(sample(density, count, stream).T[::-1]), 1)
        human[:] = normalised(ndimage.gaussian_filter(human, 4))

    def expected_sim(plane):
        return np.minimum(normalised(plane), humans[600:]).sum(axis=(1, 2)).mean()

    quantiles = np.sort(humans[:600], axis=0)
    sampled = quantiles[np.searchsorted(quantiles.sum(axis=(1, 2)), 1)]
    blurred = ndimage.gaussian_filter(density, 4, mode="constant")
    ours = expected_sim(best_for_sim(blurred, 4, count))
    assert ours > expected_sim(blurred)
    assert ours > expected_sim(sampled) - 0.002


def test_a_declared_density_gets_ig_and_an_ordinary_map_beside_it_does_not(study):
    def density(image):
        return image.mean(axis=2) ** 2

    density.output = "density"
    sb.evaluate([density, "gaussian"], study.folder, out="out")
    means = sb.Result.load("out").means()
    assert means["density"]["ig"] > 0
    assert "ig" not in means["gaussian"]


def test_thresholded_aucs_see_the_ranks_of_a_density(known):
    peaky = {id: normalised(p**4) for id, p in known.truth.items()}
    result = sb.evaluate(save_logs("peaky", peaky), known.folder, ["auc_borji", "sauc"], limit=1)
    density, points = peaky["i0"], known.points("i0")
    ratio = density / np.mean(list(peaky.values())[1:], axis=0)
    others = [point for id in list(peaky)[1:] for point in set(known.points(id))]

    def area(plane, negatives):
        unit = (plane - plane.min()) / np.ptp(plane)
        hits, alarms = (
            [np.mean([unit[y, x] >= t / 10 for x, y in where]) for t in range(11, -1, -1)]
            for where in (set(points), negatives)
        )
        return np.trapezoid(hits, alarms)

    everywhere = [(x, y) for y, x in np.ndindex(SHAPE)]
    for metric, plane, negatives in (("auc_borji", density, everywhere), ("sauc", ratio, others)):
        expected = area(stats.rankdata(plane).reshape(SHAPE), negatives)
        assert result.scores[metric][0] == pytest.approx(expected, abs=1e-3)
        assert abs(area(plane, negatives) - expected) > 0.02


def test_sim_and_emd_see_their_own_maps_of_a_density(known):
    result = sb.evaluate(save_logs("true", known.truth), known.folder, ["sim", "emd"], limit=1)
    marked = np.zeros(SHAPE)
    marked[tuple(np.array(known.points("i0")).T[::-1])] = 1
    human, blurred = (
        ndimage.gaussian_filter(p, 4, mode="constant") for p in (marked, known.truth["i0"])
    )
    assert result.scores.emd[0] == pytest.approx(sb.metrics.emd(blurred, human))
    assert result.scores.sim[0] == pytest.approx(
        sb.metrics.sim(best_for_sim(blurred, 4, 400), human)
    )
