"""Fitting and using `dino-ensemble`."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import saliency_bench as sb
from saliency_bench.execution.checkpoint import Checkpoint
from saliency_bench.execution.runtime import Runtime
from saliency_bench.imaging.picture import Picture
from saliency_bench.models.builtin.dino import features, head
from saliency_bench.models.builtin.dino.base import BackboneInput
from saliency_bench.models.parts.pretrained import CLIP_BASE, DINOV2_SMALL
from saliency_bench.models.trainable import SHIPPED, FittedFolder
from tests.support import SMALL_ENSEMBLE, make_study, needs_weights, shared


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
        (wanted,) = features.Features(Runtime(), [BackboneInput(DINOV2_SMALL, patches)])(image)[
            0
        ].float()
        alike = [one for one in shown if one.shape == wanted.shape]
        assert sum(torch.allclose(one, wanted, atol=0.05) for one in alike) == 1

    (one,) = head.new_heads(1, lambda: head.Head([wanted.shape[-1]], 8, 3, 1))
    inputs = [wanted[None]], torch.zeros(3 * wanted.shape[0], 3 * wanted.shape[1])
    torch.testing.assert_close(one(*inputs, mirrored=True), one(*inputs).flip(-1))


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
