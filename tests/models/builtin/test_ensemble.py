"""`dino-ensemble`: held-out heads, adapting, degrees, and long images."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import saliency_bench as sb
from saliency_bench.execution.checkpoint import Checkpoint
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.dino import features, head, viewing, windows
from saliency_bench.models.builtin.dino.base import View
from saliency_bench.models.parts.pretrained import CLIP_BASE, DINOV2_SMALL
from saliency_bench.models.trainable import SHIPPED, FittedFolder
from tests.support import SMALL_ENSEMBLE, blob, make_study, needs_weights, shared


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two studies of six images, and a small fit to both."""
    needs_weights(DINOV2_SMALL, CLIP_BASE)
    folder = tmp_path_factory.mktemp("ensemble")
    studies = [make_study(folder / name, "abcdef", seed=n) for n, name in enumerate(["one", "two"])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SALIENCY_BENCH_CACHE", os.fspath(folder / "cache"))
        sb.fit(
            "dino-ensemble", [s.folder for s in studies], folder / "fit", parameters=SMALL_ENSEMBLE
        )
    return folder


def test_nothing_that_predicts_a_training_image_has_learned_from_it(home):
    changed = make_study(Path("one"), "abcdef")
    changed.write_table([(*row[:2], 5, 5) if row[0] == "a" else row for row in changed.rows])
    refit = sb.load_model(
        sb.fit("dino-ensemble", ["one", home / "two"], "fit", parameters=SMALL_ENSEMBLE)
    )
    original = sb.load_model(home / "fit")

    def is_unchanged(image):
        return np.array_equal(refit.predict(image), original.predict(image))

    # Of each dataset's six images, one or two share its group.
    unchanged = [id for id in "abcdef" if is_unchanged(f"one/images/{id}.png")]
    assert unchanged[0] == "a"
    assert len(unchanged) <= 2
    with Image.open("one/images/a.png") as image:
        assert is_unchanged(image.resize((144, 96), Image.Resampling.BICUBIC))
        assert is_unchanged(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT))
        assert not is_unchanged(image.transpose(Image.Transpose.FLIP_TOP_BOTTOM))


def test_an_image_and_its_mirror_image_fall_in_one_fold():
    needs_weights(DINOV2_SMALL, CLIP_BASE)
    make_study(Path("pairs"), "abcdefgh")
    for id, twin in ("ab", "cd", "ef"):
        with Image.open(f"pairs/images/{id}.png") as image:
            image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(f"pairs/images/{twin}.png")
    fitted = sb.fit("dino-ensemble", "pairs", "fit", parameters=SMALL_ENSEMBLE | {"epochs": 1})
    groups = FittedFolder.read(fitted).arrays()["groups"]
    np.testing.assert_array_equal(groups[0:6:2], groups[1:6:2])


def test_it_learns_and_the_output_says_which_images_it_held_out(bench, home):
    make_study(Path("new"), "uvw", seed=5)
    shutil.copy(home / "one/images/a.png", "new/images/u.png")
    own = bench("run", "-m", home / "fit", "-d", home / "one", "--metric", "nss", "--out", "own")
    assert "cross-validated heads" in own.out + own.err
    assert "fitted on one + two, including 6 of these 6" in own.out + own.err
    assert sb.Result.load("own").scores.nss.mean() > 1.5
    note, *_ = sb.evaluate(home / "fit", "new", ["nss"]).record["models"][0]["notes"]
    assert "including 1 of these 3" in note


def test_every_other_epoch_shows_the_mirror_image_and_turns_the_logits_back(home, monkeypatch):
    shown, logits = [], head.Head.logits

    def recorded(self, features, noise=None):
        shown.extend(features[0] if noise else [])
        return logits(self, features, noise)

    monkeypatch.setattr(head.Head, "logits", recorded)
    monkeypatch.setattr(features.Standardiser, "__call__", lambda _, views: views)
    sb.fit("dino-ensemble", home / "one", "fit", parameters=SMALL_ENSEMBLE | {"epochs": 2})
    pixels = torch.tensor(Picture(home / "one/images/c.png").pixels)[None]
    for patches, image in ((54, pixels), (35, pixels.flip(2))):
        (wanted,) = features.Features(Runtime(), [View(DINOV2_SMALL, patches)])(image)[0].float()
        alike = [one for one in shown if one.shape == wanted.shape]
        assert sum(torch.allclose(one, wanted, atol=0.05) for one in alike) == 1

    (one,) = head.new_heads(1, lambda: head.Head([wanted.shape[-1]], 8, 3, 1))
    inputs = [wanted[None]], torch.zeros(3 * wanted.shape[0], 3 * wanted.shape[1])
    torch.testing.assert_close(one(*inputs, mirrored=True), one(*inputs).flip(-1))


def test_adapting_finds_a_studys_own_bias_and_keeps_the_heads(bench, home):
    study = make_study(Path("corner"), map(str, range(10, 24)), seed=3)
    stream = np.random.RandomState(0)
    study.write_table([(*row[:2], *np.abs(stream.normal(14, 5, 2)) + 2) for row in study.rows])
    start = "--set", f"start={home / 'fit'}"
    said = bench("fit", "-m", home / "fit", *start, "-d", "corner", "--limit", 10, "--out", "mine")
    assert "too unsure" not in said.err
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
    assert "but loses on usual" in bench("fit", "-m", home / "fit", *words).err
    first, second = (sb.load_model(m).predict("usual/images/u.png") for m in ("mine", home / "fit"))
    np.testing.assert_array_equal(first, second)


def test_adapting_that_does_not_help_changes_nothing(bench, home):
    make_study(Path("few"), "uv", seed=4)
    start = "--set", f"start={home / 'fit'}"
    said = bench("fit", "-m", home / "fit", *start, "-d", "few", "--out", "mine")
    assert "keeps the numbers that it had" in said.err
    for image in (home / "two/images/c.png", Path("few/images/u.png")):
        first, second = (sb.load_model(model).predict(image) for model in ("mine", home / "fit"))
        np.testing.assert_array_equal(first, second)


def test_fits_that_cannot_work_are_refused(home):
    with pytest.raises(sb.BenchError, match="add --set start=scratch"):
        sb.fit("dino-ensemble", home / "one", "fit", parameters={"epochs": 99})
    with pytest.raises(sb.BenchError, match="needs 4 different images"):
        sb.fit("dino-ensemble", home / "one", "fit", parameters=SMALL_ENSEMBLE, limit=3)
    with pytest.raises(sb.BenchError, match="needs two images"):
        sb.fit("dino-ensemble", home / "one", "fit", limit=1)
    with pytest.raises(sb.BenchError, match="one, two"):
        sb.load_model(home / "fit", like="three").predict(home / "one/images/a.png")


def test_pixels_per_degree_come_from_the_dataset_or_the_user_and_are_never_stale(home):
    def nss(setting, **parameters):
        Path("new/dataset.toml").write_text(f"sigma = 4\n{setting}")
        return sb.evaluate(home / "fit", "new", ["nss"], parameters=parameters).scores.nss.tolist()

    make_study(Path("new"), "uv", seed=5)
    unknown, near, far = (nss(s) for s in ("", "pixels_per_degree = 2", "pixels_per_degree = 60"))
    assert unknown != near != far
    assert "uses 60 pixels per degree" in str(sb.evaluate(home / "fit", "new", ["nss"]).record)
    assert nss("pixels_per_degree = 2", pixels_per_degree=60) == far


def test_both_ends_of_a_long_page_count_as_much_as_its_middle(home):
    model, spots = sb.load_model(home / "fit"), [200, 1500, 2800]
    plane = 25 + 200 * sum(blob((3000, 600), y, 300, 55) for y in spots)
    density = model.predict(plane.astype(np.uint8))
    masses = [density[y - 150 : y + 150].sum() for y in spots]
    assert min(masses) > 0.6 * max(masses)
    assert min(masses) > 2 * density[700:1000].sum()


@pytest.mark.parametrize("shape", [(4000, 500), (300, 2900), (1, 30_000), (480, 640)])
def test_windows_are_put_back_where_they_were_cut(shape):
    class Averaging:
        def layered_features(self, images, size):
            return torch.nn.functional.adaptive_avg_pool2d(images.permute(0, 3, 1, 2), size)

    ramp = np.indices(shape).sum(axis=0) / sum(shape)
    images = torch.from_numpy(ramp).float()[None, ..., None]
    joined = features._in_windows(Averaging(), View("", 300, 1, True), images)[0, ..., 0].numpy()
    rows, columns = (
        (np.arange(n) + 0.5) / n * side for n, side in zip(joined.shape, shape, strict=True)
    )
    np.testing.assert_allclose(joined, (rows[:, None] + columns - 1) / sum(shape), atol=1e-3)


@settings(derandomize=True, max_examples=200)
@given(st.tuples(*[st.integers(1, 60_000)] * 2), st.integers(4, 2000))
def test_any_image_gets_few_windows_that_cover_it(shape, patches):
    window, axis = windows.window_shape(shape), shape.index(max(shape))
    length = windows.patch_grid(window, patches)[axis]
    total = round(length * shape[axis] / window[axis])
    starts = windows.window_starts(total, length)
    assert (starts[0], starts[-1] + length) == (0, total)
    assert len(starts) <= 41
    assert np.all(np.diff(starts) <= length)


def test_a_viewing_recovers_the_gain_and_blur_of_simulated_viewers():
    stream, shape = np.random.RandomState(0), (300, 400)
    logits = [8 * ndimage.gaussian_filter(stream.normal(size=(30, 40)), 1.5) for _ in range(30)]
    # A cell is 10 px, or half a degree.
    looks = [ndimage.gaussian_filter(np.exp(1.6 * one), 2) for one in logits]
    images = [viewing.Seen(one.astype(np.float32), shape, 20) for one in logits]
    found = viewing.fit_viewing(viewing.USUAL, images, [one / one.sum() for one in looks])
    gain, _, degrees, *_ = np.exp(found.numbers)
    assert (gain, degrees, found.span) == pytest.approx((1.6, 1, 20), rel=0.2)
    assert found.density(images[0]).sum() == pytest.approx(1, abs=1e-5)


def test_the_shipped_weights_are_small_and_know_three_datasets():
    fitted = FittedFolder.read(SHIPPED / "dino-ensemble")
    assert sum(path.stat().st_size for path in fitted.folder.iterdir()) < 15e6
    assert fitted.training.dataset == "osie + mit1003 + eyecrowd"
    assert np.bincount(fitted.arrays()["datasets"]).tolist() == [700, 1003, 500]
    copies = (shared(f"data/osie/data/stimuli/{id}.jpg") for id in (1279, 1374))
    places = [fitted.training.other_than(Picture(path)) for path in copies]
    assert len({*fitted.arrays()["folds"][~(places[0] & places[1])]}) == 1


def test_an_interrupted_fit_of_two_datasets_ends_with_the_same_weights(home, monkeypatch):
    save, saved = Checkpoint.save, []

    def saving(self, part, arrays):
        save(self, part, arrays)
        saved.append(part)
        if len(saved) == 57:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", saving)
    arguments = "dino-ensemble", [home / "one", home / "two"], "fit"
    with pytest.raises(KeyboardInterrupt):
        sb.fit(*arguments, parameters=SMALL_ENSEMBLE, jobs=1)
    resumed = sb.fit(*arguments, parameters=SMALL_ENSEMBLE, jobs=1)
    assert len(saved) == 2 * 12 + 2 * 40
    np.testing.assert_equal(
        FittedFolder.read(resumed).arrays(), FittedFolder.read(home / "fit").arrays()
    )
