"""One rule turns a raw output into a prediction, whether it is live, a file or an argument."""

import shutil
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import saliency_bench as sb
from saliency_bench.maps.prediction import Reading, make_prediction
from tests.maps.support import FAULTY_LOGS, images, log_density, saved, scores
from tests.support import DATA, blob


def test_enlarging_a_map_lifts_no_background(study):
    def small(image):
        return 255 * (image[::4, ::4, 0] > 150).astype(np.float32)

    result = sb.evaluate(small, study.folder, ["kl"], protocol="mit")
    human = sb.load_dataset(study.folder).fixations["d"].distinct((64, 96))
    density = sum(blob((64, 96), y, x, 4) for x, y in zip(human.x, human.y, strict=True))
    enlarged = np.asarray(
        Image.fromarray(small(images(study)["d"])).resize((96, 64), Image.BICUBIC)
    )
    assert enlarged.min() < -5
    expected = sb.metrics.kl(np.maximum(enlarged, 0), density)
    assert result.values["small"]["d"]["kl"] == pytest.approx(expected, rel=0.01)
    assert "negative" not in str(result)


@given(arrays(np.uint8, (4, 6)), st.sampled_from([None, "map", "density"]), st.integers(1, 5))
def test_a_non_negative_output_stays_so_at_any_size(plane, kind, factor):
    plane[0, 0] |= 1
    prediction = make_prediction(plane, (4 * factor, 6 * factor), Reading(kind))
    assert prediction.values.shape == (4 * factor, 6 * factor)
    assert prediction.values.min() >= 0
    assert not prediction.is_density or prediction.values.sum() == pytest.approx(1)


def test_an_undeclared_log_density_is_the_same_live_and_as_a_file(study):
    def declared(image):
        return np.exp(log_density(image))

    declared.output = "density"
    expected = scores(declared, study)
    assert expected.shape[1] == 9
    for model in (log_density, saved(log_density, study)):
        np.testing.assert_allclose(scores(model, study), expected, atol=1e-6)
    weights = saved(lambda image: 7 * declared(image), study, "weights")
    np.testing.assert_allclose(scores(weights, study, kind="density"), expected, atol=1e-6)


@pytest.mark.parametrize("fault", FAULTY_LOGS)
def test_a_log_density_that_is_not_normalised_needs_its_kind(study, fault):
    def model(image):
        return FAULTY_LOGS[fault](log_density(image))

    expected, image, points = scores(log_density, study), images(study)["d"], study.points("d")
    for form in (model, saved(model, study)):
        with pytest.raises(sb.BenchError, match=r"looks like a log density.*--kind"):
            scores(form, study)
        with pytest.raises(sb.BenchError, match="looks like a log density"):
            sb.export(form, study.folder, "a.zip")
        np.testing.assert_allclose(scores(form, study, kind="log-density"), expected, atol=1e-6)
        assert sb.export(form, study.folder, "a.zip", kind="log-density").probabilistic
        nss = scores(form, study, metrics=["nss"], kind="map")[3, 0]
        assert nss == pytest.approx(sb.metrics.nss(image.mean(axis=2), points))
    for arguments in ((model(image), image[..., 0]), (image[..., 0], model(image))):
        with pytest.raises(sb.BenchError, match="looks like a log density"):
            sb.metrics.cc(*arguments)
    assert sb.metrics.nss(model(image), points, kind="log-density") == pytest.approx(expected[3, 7])
    with pytest.raises(sb.BenchError, match="looks like a log density"):
        sb.validate(shutil.make_archive("raw", "zip", "files"), study.folder)
    saved(model, study, study.folder / "densities")
    with pytest.raises(sb.BenchError, match=r"densities.007\.npy: it looks like a log density"):
        scores("gaussian", study)


def test_logarithms_of_two_bases_are_refused(study):
    saved(log_density, study)
    np.save("files/e.npy", np.load("files/e.npy") / np.log(2))
    with pytest.raises(sb.BenchError, match="e sum to 1 in base 2"):
        scores("files", study, kind="log-density")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("score study-maps --kind log-density", "whole numbers"),
        ("score study-maps --stretch --unpad", "pass one"),
        ("run -m gaussian --kind density", "declare"),
        ("tune -m gaussian -d demo", "takes one --dataset"),
        ("fit -m center-bias -m aim --out o", "takes one --model"),
    ],
)
def test_contradictions_are_refused(bench, study, words, cause):
    assert cause in bench(*words.split(), "-d", "study", code=2).err


def test_a_declaration_that_would_be_missed_is_refused(study):
    class Late:
        def __init__(self):
            self.output = "density"

        def __call__(self, image):
            return image[..., 0]

    with pytest.raises(sb.BenchError, match="set output on the class"):
        scores(Late, study)
    Late.output = "densty"
    with pytest.raises(sb.BenchError, match="Did you mean 'density'"):
        scores(Late, study)


def test_padded_maps(bench):
    case = DATA / "cases" / "padded-maps"
    assert "padding" in bench("score", case / "maps", "-d", case / "study", code=2).err
    bench("score", case / "maps", "-d", case / "study", "--unpad", "--out", "out")
    means = sb.Result.load("out").means()["maps"]
    assert [means[m] for m in ("nss", "cc", "kl")] == pytest.approx(
        [2.4975, 0.8359, 0.4716], abs=1e-4
    )
    sb.export(case / "maps", case / "study", "a.zip", unpad=True)
    with zipfile.ZipFile("a.zip") as archive:
        assert Image.open(archive.open("pic1.png")).size == (120, 160)


def test_a_heat_map_must_not_be_turned_grey(bench):
    case = DATA / "cases" / "hot-colour-map"
    error = bench("score", case / "maps", "-d", case / "study", code=2).err
    assert "Do not convert it to grey" in error
