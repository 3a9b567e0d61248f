"""The frame of the coordinates is stated or checked, never assumed."""

import re

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import make_study

SHAPE = (120, 160)
FRAMES = {
    "y from the bottom": (lambda x, y: (x, 120 - y), 'y_axis = "up"'),
    "centred": (lambda x, y: (x + 30, y + 20), 'screen = [220, 160]\nplacement = "centered"'),
    "fitted": (lambda x, y: (2 * x + 40, 2 * y), 'screen = [400, 240]\nplacement = "fitted"'),
    "half scale": (lambda x, y: (x / 2, y / 2), 'screen = [80, 60]\nplacement = "fitted"'),
    "percent": (lambda x, y: (x / 1.6, y / 1.2), 'screen = [100, 100]\nplacement = "stretched"'),
    "fractions": (lambda x, y: (x / 160, y / 120), 'units = "fractions"'),
    "from the middle": (lambda x, y: (x - 80, 60 - y), 'origin = "center"\ny_axis = "up"'),
    "swapped": (lambda x, y: (y, x), '[columns]\nx = "y"\ny = "x"'),
}


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study", ids=[f"i{n}" for n in range(16)], shape=SHAPE)


def record_as(study, change, stating=""):
    study.write_table([(image, who, *change(x, y)) for image, who, x, y in study.rows])
    (study.folder / "dataset.toml").write_text(stating)


def errors(study):
    read = sb.load_dataset(study.folder).fixations
    return np.concatenate([np.c_[read[id].x, read[id].y] - study.points(id) for id in study.maps])


@pytest.mark.parametrize("frame", FRAMES)
def test_a_stated_frame_gives_the_images_pixels(study, frame):
    record_as(study, *FRAMES[frame])
    assert np.abs(errors(study)).max() < 1e-9


@pytest.mark.parametrize("frame", FRAMES.keys() - {"fractions"})
def test_another_frame_is_refused_with_the_lines_that_mend_it(study, frame):
    record_as(study, FRAMES[frame][0])
    with pytest.raises(sb.BenchError, match="fits clearly better") as refusal:
        sb.load_dataset(study.folder)
    lines = re.search(r"dataset.toml:\n((?:  .*\n)+)", str(refusal.value))[1]
    (study.folder / "dataset.toml").write_text(lines)
    assert np.abs(errors(study)).mean() < 6


def test_what_is_stated_is_trusted(study):
    record_as(study, FRAMES["y from the bottom"][0], 'placement = "centered"\ny_axis = "down"')
    assert np.abs(errors(study)).mean() > 10


def test_a_screen_needs_a_placement(study):
    record_as(study, FRAMES["centred"][0], "screen = [220, 160]")
    with pytest.raises(sb.BenchError, match="how the images lay"):
        sb.load_dataset(study.folder)


@pytest.mark.parametrize("seed", range(6))
def test_observers_who_keep_to_one_side_are_not_refused(study, seed):
    stream = np.random.default_rng(seed)
    middle = stream.uniform(0.3, 0.7, 2) * (160, 120)
    record_as(study, lambda x, y: np.clip(stream.normal(middle, (24, 18)), 1, 119))
    assert sb.load_dataset(study.folder).fixation_count == len(study.rows)


def test_inspect_shows_a_study_that_scoring_refuses(bench, study):
    study.rows.append(("i0", "<b>s9", 400, 5))
    record_as(study, FRAMES["y from the bottom"][0])
    bench("run", "-m", "gaussian", "-d", study.folder, "--sigma", 4, code=2)
    bench("inspect", "--dataset", study.folder, "--out", "look")
    page = (study.folder.parent / "look" / "index.html").read_text("utf-8")
    for text in ("Scoring is refused", "384 fixations", "Dropped 1 fixation(s) off", "&lt;b&gt;s9"):
        assert text in page
    assert page.count("<img") == 2
