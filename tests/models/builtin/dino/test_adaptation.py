"""Adapting `dino-ensemble` to a user's own data."""

from pathlib import Path

import numpy as np

import saliency_bench as sb
from saliency_bench.models.builtin.dino.ensemble import adaptation
from saliency_bench.models.builtin.dino.ensemble.calibration import Calibration
from saliency_bench.models.trainable import FittedFolder
from tests.support import make_study


def test_adapting_finds_a_studys_own_bias_and_keeps_the_heads(bench, home):
    study = make_study(Path("corner"), map(str, range(10, 24)), seed=3)
    generator = np.random.RandomState(0)
    study.write_table([(*row[:2], *np.abs(generator.normal(14, 5, 2)) + 2) for row in study.rows])
    start = "--set", f"start={home / 'fit'}"
    said = bench("fit", "-m", home / "fit", *start, "-d", "corner", "--limit", 10, "--out", "mine")
    assert "Adapting improved" in said.err
    before, after = (FittedFolder.read(folder).arrays() for folder in (home / "fit", Path("mine")))
    np.testing.assert_array_equal(before["1.local.weight"], after["1.local.weight"])
    assert "trained on 10 of these 14" in bench("run", "-m", "mine", "-d", "corner", code=2).err
    scores = sb.evaluate([home / "fit", "mine"], "corner", ["ig"], allow_overlap=True).values
    unadapted, adapted = (
        np.mean([row[str(n)]["ig"] for n in range(20, 24)]) for row in scores.values()
    )
    assert unadapted < -1 < -0.3 < adapted
    # The heads' own training images are still held out.
    assert not sb.evaluate("mine", home / "one", ["nss"]).record["models"][0]["marks"]


def test_adapting_to_one_dataset_at_the_cost_of_another_is_not_kept(bench, home):
    study = make_study(Path("corner"), map(str, range(10, 20)), seed=3)
    study.write_table([(*row[:2], 12, 12) for row in study.rows])
    make_study(Path("usual"), "uvw", seed=4)
    words = "--set", f"start={home / 'fit'}", "-d", "corner", "-d", "usual", "--out", "mine"
    assert "but lowered it on usual" in bench("fit", "-m", home / "fit", *words).err
    first, second = (sb.load_model(m).predict("usual/images/u.png") for m in ("mine", home / "fit"))
    np.testing.assert_array_equal(first, second)


def test_adapting_that_does_not_help_changes_nothing(bench, home):
    make_study(Path("few"), "uv", seed=4)
    start = "--set", f"start={home / 'fit'}"
    said = bench("fit", "-m", home / "fit", *start, "-d", "few", "--out", "mine")
    assert "did not clearly improve" in said.err
    for image in (home / "two/images/c.png", Path("few/images/u.png")):
        first, second = (sb.load_model(model).predict(image) for model in ("mine", home / "fit"))
        np.testing.assert_array_equal(first, second)


def test_adapting_is_validated_on_images_that_the_calibration_was_not_fitted_to(home, monkeypatch):
    make_study(Path("new"), "tuvwxyz", seed=4)
    fit, density = adaptation.fit_calibration, Calibration.density
    fits, validated = [], []

    def recorded_fit(start, images, targets):
        fits.append((fit(start, images, targets), {image.logits.tobytes() for image in images}))
        return fits[-1][0]

    def recorded_density(calibration, image):
        validated.extend(
            (image.logits.tobytes(), training) for one, training in fits if one is calibration
        )
        return density(calibration, image)

    monkeypatch.setattr(adaptation, "fit_calibration", recorded_fit)
    monkeypatch.setattr(Calibration, "density", recorded_density)
    sb.fit(home / "fit", "new", "mine", parameters={"start": home / "fit"})
    assert len(validated) == len({image for image, _ in validated}) == 7
    assert [image in training for image, training in validated] == [False] * 7
    # Five folds of seven images hold out one or two images each.
    assert {len(training) for _, training in validated} == {5, 6}
