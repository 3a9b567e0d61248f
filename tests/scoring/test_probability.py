"""Densities: information gain, derived maps, conversion, and the model that predicts one."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage, special, stats

import saliency_bench as sb
from saliency_bench.metrics.best_maps import best_for_sim
from saliency_bench.metrics.kernel_density import CenterBiasBaseline
from saliency_bench.models.parts.pretrained import DINOV2_SMALL
from tests.support import blob, make_study, needs_weights, save_image

SHAPE = (64, 96)


def normalised(plane):
    return plane / plane.sum()


def sample(density, count, stream):
    y, x = np.divmod(stream.choice(density.size, count, p=density.ravel()), density.shape[1])
    return np.c_[x, y]


def save_logs(name, densities):
    Path(name).mkdir()
    for id, density in densities.items():
        np.save(f"{name}/{id}.npy", np.log(normalised(density)))
    return name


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


def test_the_baseline_is_a_density_of_the_other_images_alone():
    stream = np.random.RandomState(0)
    images = {n: (sb.Fixations(*stream.randint(0, 256, (2, 30))), (256, 256)) for n in "abc"}
    counts = np.zeros((256, 256))
    for name in "bc":
        np.add.at(counts, (images[name][0].y.astype(int), images[name][0].x.astype(int)), 1)
    expected = 0.9 * normalised(ndimage.gaussian_filter(counts, 0.1 * 256)) + 0.1 / 256**2
    own = images["a"][0].pixels((256, 256))
    np.testing.assert_allclose(
        CenterBiasBaseline(images, (0.1, 0.1)).at_fixations("a"), expected.ravel()[own]
    )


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


def test_conversion_recovers_the_gain_of_a_distorted_map(known):
    true_gain = sb.evaluate(save_logs("true", known.truth), known.folder, ["ig"]).scores.ig.mean()
    Path("warped").mkdir()
    for id, density in known.truth.items():
        np.save(f"warped/{id}.npy", 5 * np.sqrt(density) + 3)
    result = sb.evaluate(["warped", "uniform"], known.folder, ["nss", "ig"], convert=True)
    gains = result.summary().ig
    assert gains["warped [ig converted]"] == pytest.approx(true_gain, abs=0.05)
    assert gains["uniform"] < 0
    plain = sb.evaluate("warped", known.folder, ["nss"]).scores.nss
    np.testing.assert_array_equal(result.scores.nss[:10], plain)
    assert (
        sb.evaluate("warped", known.folder, ["ig"], convert=True, limit=1).scores.ig[0]
        == result.scores.ig[0]
    )


def test_a_declared_density_gets_ig_and_an_ordinary_map_beside_it_does_not(study):
    def density(image):
        return image.mean(axis=2) ** 2

    density.output = "density"
    sb.evaluate([density, "gaussian"], study.folder, out="out")
    means = sb.Result.load("out").means()
    assert means["density"]["ig"] > 0
    assert "ig" not in means["gaussian"]


def test_dino_readout_learns_and_is_repeatable(study):
    needs_weights(DINOV2_SMALL)
    small = {"patches": 54, "heads": 2, "epochs": 30}
    folders = [
        sb.fit("dino-readout", study.folder, f"j{n}", parameters=small, limit=5, jobs=n)
        for n in (1, 2)
    ]
    first, second = (
        sb.load_model(folder).predict(study.folder / "images" / "f.png") for folder in folders
    )
    np.testing.assert_array_equal(first, second)
    assert first.sum() == pytest.approx(1, abs=1e-5)
    assert sb.metrics.nss(first, study.points("f")) > 2


def test_dino_readout_continues_from_the_shipped_weights(bench, study):
    needs_weights(DINOV2_SMALL)
    settings = "--set", "start=shipped", "--set", "epochs=1"
    bench("fit", "-m", "dino-readout", "-d", study.folder, "--limit", 1, *settings, "--out", "mine")
    image = Image.open(study.folder / "images" / "f.png")
    mine, shipped = (sb.load_model(model) for model in ("mine", "dino-readout"))
    assert sb.metrics.cc(mine.predict(image), shipped.predict(image)) > 0.9
    assert {*mine.model.training().file_hashes} > {*shipped.model.training().file_hashes}
    bench(
        "predict",
        "-m",
        "mine",
        study.folder / "images" / "f.png",
        "--format",
        "npy",
        "--out",
        "maps",
    )
    assert special.logsumexp(np.load("maps/f.npy")) == pytest.approx(0, abs=1e-3)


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


def test_an_image_is_converted_without_its_own_fixations(tmp_path):
    """Two images, of which one has a perfect map and the other a useless one."""
    study = make_study(tmp_path / "s", ids="ab", seed=3)
    save_image(study.maps_folder / "b.png", 0 * study.maps["b"])

    def gain_of_a():
        return sb.evaluate(study.maps_folder, study.folder, ["ig"], convert=True).scores.ig[0]

    # Fitted on b alone, the curve is flat, so it cannot matter what a's map shows.
    before = gain_of_a()
    save_image(study.maps_folder / "a.png", 255 - study.maps["a"])
    assert gain_of_a() == pytest.approx(before, abs=1e-3)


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
