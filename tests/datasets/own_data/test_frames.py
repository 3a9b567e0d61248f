"""The frame of the coordinates is stated or checked, never assumed."""

import re

import numpy as np
import pytest

import saliency_bench as sb
from tests.datasets.own_data.support import load, printed_lines
from tests.support import make_study

SHAPE = (120, 160)
FRAMES = {
    "y from the bottom": (lambda x, y: (x, 120 - y), 'y_axis = "up"'),
    "centred": (lambda x, y: (x + 30, y + 20), 'screen = [220, 160]\nplacement = "centered"'),
    "fitted": (lambda x, y: (2 * x + 40, 2 * y), 'screen = [400, 240]\nplacement = "fitted"'),
    "half scale": (lambda x, y: (x / 2, y / 2), 'screen = [80, 60]\nplacement = "fitted"'),
    "percent": (lambda x, y: (x / 1.6, y / 1.2), 'units = "percent"'),
    "fractions": (lambda x, y: (x / 160, y / 120), 'units = "fractions"'),
    "from the middle": (lambda x, y: (x - 80, 60 - y), 'origin = "center"\ny_axis = "up"'),
    "squeezed": (lambda x, y: (x, y * 0.5625), "image_box = [0, 0, 160, 67.5]"),
    "squeezed to the middle": (lambda x, y: (40 + x / 2, y), "image_box = [40, 0, 80, 120]"),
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
    (study.folder / "dataset.toml").write_text(printed_lines(refusal.value))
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


def test_the_question_offers_the_present_frame_first(study):
    """These observers search away from the bright spot, as if y were turned over."""
    record_as(study, FRAMES["y from the bottom"][0])
    with pytest.raises(sb.BenchError, match=r"Are the coordinates .*\?") as refusal:
        sb.load_dataset(study.folder)
    first = re.search(r":\n((?:  .*\n)+)", str(refusal.value))[1]
    (study.folder / "dataset.toml").write_text(first)
    read = sb.load_dataset(study.folder).fixations["i0"]
    np.testing.assert_allclose(read.y, [120 - y for _, y in study.points("i0")])


@pytest.mark.parametrize(("count", "size"), [(2, 1), (6, 1), (6, 4)])
def test_percentages_on_two_images_are_asked_about(tmp_path, count, size):
    study = make_study(tmp_path / "two", ids="abcdef"[:count], shape=(size * 120, size * 160))
    study.write_table(
        [
            (i, s, x / 1.6 / size, y / 1.2 / size) if i in "ab" else (i, s, x, y)
            for i, s, x, y in study.rows
        ]
    )
    with pytest.raises(sb.BenchError, match='units = "percent"'):
        sb.load_dataset(study.folder)


def test_a_cluster_near_the_corner_of_a_small_image_is_no_percentage(tmp_path):
    """The observers ignore the bright spots. As percentages, image a's fixations would hit one."""
    study = make_study(tmp_path / "ignoring", ids="abcd", shape=SHAPE)
    study.write_table(
        [
            (i, s, x / 1.6, y / 1.2) if i == "a" else (i, s, 110 + x / 4, y / 6)
            for i, s, x, y in study.rows
        ]
    )
    assert sb.load_dataset(study.folder).fixation_count == len(study.rows)


@pytest.mark.parametrize("change", [lambda x, y: (x + 20, y + 15), lambda x, y: (1.3 * x, 1.3 * y)])
def test_observers_on_another_screen_are_asked_about(study, change):
    study.write_table(
        [(i, s, *change(x, y)) if s == "s1" else (i, s, x, y) for i, s, x, y in study.rows]
    )
    settings = study.folder / "dataset.toml"
    settings.write_text('placement = "centered"\ny_axis = "down"\n')
    with pytest.raises(sb.BenchError, match="Were s1 recorded on another screen") as refusal:
        sb.load_dataset(study.folder)
    settings.write_text(printed_lines(refusal.value))
    assert set(sb.load_dataset(study.folder).fixations["i0"].subject) == {"s0", "s2", "s3"}
    settings.write_text('keep = ["s1"]\nplacement = "centered"\ny_axis = "down"')
    assert "s1" in sb.load_dataset(study.folder).fixations["i0"].subject
    settings.write_text('exclude = ["s11"]')
    with pytest.raises(sb.BenchError, match="Did you mean 's1'"):
        sb.load_dataset(study.folder)


@pytest.mark.parametrize("stated", ['origin = "center"', "image_box = [-50, -40, 100, 80]"])
def test_the_exact_centre_is_no_lost_tracking(stated):
    points = load(["image,x,y", "a,0,0", "a,10,20"], stated).fixations["a"]
    assert (points.x.tolist(), points.y.tolist()) == ([50, 60], [40, 60])


PRO_LAB = {
    "Presented Media name": "a",
    "Fixation point X": 130,
    "Fixation point Y": 70,
    "Fixation point X (MCSnorm)": 0.5,
    "Fixation point Y (MCSnorm)": 0.25,
    "Presented Media position X (DACSpx)": 30,
    "Presented Media position Y (DACSpx)": 30,
    "Presented Media width": 200,
    "Presented Media height": 160,
}


@pytest.mark.parametrize("without", ["nothing", "MCSnorm", "Media position", "point X,|point Y,"])
@pytest.mark.parametrize(
    "stated", ['screen = [300, 220]\nplacement = "centered"', "image_box = [40, 30, 200, 160]"]
)
def test_settings_that_contradict_the_file_are_refused(without, stated):
    cells = {name: value for name, value in PRO_LAB.items() if not re.search(without, name + ",")}
    for right in ("", "image_box = [30, 30, 200, 160]"):
        points = load([cells, cells.values()], right, images="a").fixations["a"]
        assert (points.x[0], points.y[0]) == (50, 20)
    with pytest.raises(sb.BenchError, match="contradicts it"):
        load([cells, cells.values()], stated, images="a")


def test_naming_the_screens_columns_does_not_hide_what_the_file_knows():
    cells = {name: value for name, value in PRO_LAB.items() if "Media position" not in name}
    with pytest.raises(sb.BenchError, match=r"Delete .* x and y under \[columns\]"):
        load([cells, cells.values()], '[columns]\nx = "Fixation point X"\ny = "Fixation point Y"')
