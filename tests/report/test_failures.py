"""Where a model fails: which images the page shows, and what it draws."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

import saliency_bench as sb
from saliency_bench.report import figures
from tests.report.support import made_result, noisy
from tests.support import DATA, blob, make_study, save_image


@pytest.fixture(autouse=True)
def _no_figures(monkeypatch):
    monkeypatch.setattr(figures, "models_figures", lambda *_: [])


def gallery(page, caption):
    """By image, its pictures by their captions."""
    part = next(
        one for one in page.read_text("utf-8").split("<summary>") if one.startswith(caption)
    )
    pattern = r'base64,([^"]*)"[^>]*><figcaption>(.*?)<'
    return {
        row.partition("<")[0]: {
            text: np.asarray(Image.open(io.BytesIO(base64.b64decode(jpeg))), int)
            for jpeg, text in re.findall(pattern, row)
        }
        for row in part.split("<h4>")[1:]
    }


def test_the_worst_and_the_most_disputed_images_of_separate_runs(tmp_path):
    study = make_study(tmp_path / "study", ids=[f"i{n}" for n in range(30)])
    save_image(study.maps_folder / "i17.png", (255 * blob((64, 96), 8, 8, 6)).astype(np.uint8))
    sb.evaluate({"mine": study.maps_folder}, study.folder, ["nss", "kl"], out="a")
    sb.evaluate("gaussian", study.folder, ["nss", "kl"], out="b")
    mine, other = (sb.Result.load(name).scores.set_index("image") for name in "ab")
    page = sb.write_report(["a", "b"], "report")
    disputed = list(gallery(page, "The most disputed"))
    assert disputed == list((mine.nss - other.nss).abs().nlargest(4).index)
    worst = gallery(page, "The worst images of mine")
    assert list(worst) == list(mine.nss.nsmallest(4).index)

    image, humans, model, difference = worst["i17"].values()
    assert list(worst["i17"])[2] == f"mine: NSS {mine.nss['i17']:.3f}"
    original = np.asarray(Image.open(study.folder / "images" / "i17.png"), int)
    assert np.abs(image - original).mean() < 15
    density = sb.human_density(study.folder, "i17")
    looked, predicted = np.unravel_index(density.argmax(), density.shape), (8, 8)
    assert np.abs(model - image)[predicted].max() > 40 > np.abs(humans - image)[predicted].max()
    assert np.abs(humans - image)[looked].max() > 40 > np.abs(model - image)[looked].max()
    redness = difference[..., 0] - difference[..., 2]
    assert redness[predicted] > 30
    assert redness[looked] < -30

    by_kl = gallery(sb.write_report(["a", "b"], "report", metrics="kl"), "The worst images of mine")
    assert list(by_kl) == list(mine.kl.nlargest(4).index)
    assert "image/jpeg" not in sb.write_report(["a", "b"], "report", gallery=False).read_text(
        "utf-8"
    )


def test_a_result_of_the_first_release_shows_what_it_stored():
    page = sb.write_report(DATA / "formats" / "result-1", "report")
    assert list(gallery(page, "The worst images of Gaussian")) == ["brightness/01", "brightness/02"]


def test_a_result_without_thumbnails_says_so_and_stays_small():
    rows = noisy({f"m{n}": n for n in range(10)}, images=1000)
    page = sb.write_report(made_result(rows), "report")
    assert "There are no pictures for m9, m8" in page.read_text("utf-8")
    assert page.stat().st_size < 200_000
