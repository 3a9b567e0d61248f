"""Tables that could be misread without any sign of it. Each is read rightly, or asked about."""

from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.datasets.own_data.support import indices, load, printed_lines

POSITIONS = np.random.RandomState(0).randint(5, 75, (12, 2)).tolist()


def eye(name, shift, trial=1):
    return [
        ("a", "p", trial, x + shift, y, 300 * n + 2 * shift, 250, name)
        for n, (x, y) in enumerate(POSITIONS)
    ]


HEADER = "image,subject,trial,x,y,onset,duration,"
IN_PAIRS = [row for pair in zip(eye("L", 0), eye("R", 1), strict=True) for row in pair]


@pytest.mark.parametrize("heading", ["eye_used", "Eye_LR", "Which eye"])
@pytest.mark.parametrize("rows", [IN_PAIRS, eye("L", 0) + eye("R", 1)])
def test_usual_headings_of_the_eye_are_known(heading, rows):
    assert load([HEADER + heading, *rows]).fixation_count == 12


@pytest.mark.parametrize("header", [HEADER, "image,subject,trial,x,y,a,b,"])
def test_two_eyes_that_no_column_names_are_asked_about(header):
    with pytest.raises(sb.BenchError, match="come in pairs"):
        load([header + "note", *IN_PAIRS])


def test_a_file_for_each_eye_is_asked_about_and_a_second_viewing_is_not():
    def files(trial):
        tables = {"L": eye("", 0), "R": eye("", 1, trial)}
        lines = {name: (",".join(map(str, row)) for row in rows) for name, rows in tables.items()}
        return {f"fixations/p_{n}.csv": "\n".join([HEADER + "note", *lines[n]]) for n in lines}

    with pytest.raises(sb.BenchError, match="nearly the same scanpath"):
        load(None, files=files(1))
    assert load(None, 'file_names = "{subject}_R.csv"', files=files(1)).fixation_count == 12
    assert load(None, files=files(2)).fixation_count == 24


def test_a_block_parts_trials_of_one_number():
    rows = [row for pair in zip(eye(1, 0), eye(2, 1), strict=True) for row in pair]
    assert indices(load([HEADER + "block", *rows])) == [[*range(1, 13)]] * 2


def test_an_index_that_contradicts_the_onsets_is_refused():
    rows = ["index,image,subject,x,y,onset", "0,a,p,5,5,600", "1,a,p,9,9,0", "2,a,p,30,9,300"]
    with pytest.raises(sb.BenchError, match="different orders") as refusal:
        indices(load(rows))
    stated = "[columns]\n" + printed_lines(refusal.value)
    assert load(rows, stated).fixations["a"].index.tolist() == [3, 1, 2]


@pytest.mark.parametrize(("units", "x", "y"), [("height", -0.2, 0.1), ("norm", -0.2, 0.2)])
def test_psychopys_units(units, x, y):
    rows, screen = ["image,x,y", ("a", x, y)], 'screen = [200, 100]\nplacement = "centered"\n'
    with pytest.raises(sb.BenchError, match='units = "height"'):
        load(rows, screen)
    stated = f'{screen}units = "{units}"\norigin = "center"\ny_axis = "up"'
    points = load(rows, stated).fixations["a"]
    assert (points.x[0], points.y[0]) == pytest.approx((30, 30))


def test_headings_may_say_percent():
    points = load(["image,x (%),y [%]", "a,25,50"]).fixations["a"]
    assert (points.x[0], points.y[0]) == (25, 40)


def test_blinks_are_no_fixations():
    assert load(["image,x,y,type", "a,5,5,fixation", "a,9,9,Blink"]).fixation_count == 1


@pytest.mark.parametrize(
    ("names", "asked"),
    [
        ("P1_block1 P1_block2 P2_block1 P2_block2", True),
        ("anna-pre anna-post ben-pre ben-post", True),
        ("patient_1 patient_2 control_1 control_2", False),
        ("exp1_anna exp1_ben", False),
    ],
)
def test_several_files_of_one_observer_are_asked_about(names, asked):
    files = {
        f"fixations/{name}.csv": f"image,x,y\na,{n},9" for n, name in enumerate(names.split(), 1)
    }
    dataset = load(None, files=files)
    assert dataset.has_observers != asked
    assert ("file_names" in dataset.unusable.get("subject", "")) == asked


@pytest.mark.parametrize("naming", ["!V IMGLOAD FILL a.png", "!V TRIAL_VAR picture a.png"])
def test_a_recording_that_begins_before_its_image(naming):
    lines = ["MSG 1 DISPLAY_COORDS 0 0 99 79", "MSG 900 TRIALID 1", "START 1000"]
    lines += ["EFIX R 1010 1700 691 50 40 900", "MSG 1800 image_onset"]
    lines += ["EFIX R 1850 2049 200 10 30 900", "END 2100", f"MSG 2110 {naming}"]
    files = {"fixations.asc": "\n".join(lines)}
    with pytest.raises(sb.BenchError, match=r"message.* image_onset") as refusal:
        load(None, images="a", files=files)
    points = load(None, printed_lines(refusal.value), "a", files).fixations["a"]
    assert (points.x.tolist(), points.onset.tolist(), points.index.tolist()) == ([10], [50], [1])
    assert load(None, 'onset_message = ""', "a", files).fixation_count == 2
    with pytest.raises(sb.BenchError, match="no message 'go'"):
        load(None, 'onset_message = "go"', "a", files)


def test_tables_as_r_writes_them():
    assert load(['"image" "x" "y"', '"a" 5.5 6']).fixations["a"].x.tolist() == [5.5]
    assert load(["Positions x and y", "image,x,y", "a,5,6"]).fixation_count == 1
    with pytest.raises(sb.BenchError, match=r"row\.names = FALSE"):
        load(["image\tx\ty", "1\ta\t5\t6"])


def test_inspect_says_why_it_leaves_a_column_empty(bench):
    load(["image,participant,x,y,duration", "a,p,5,6,0.25"])
    printed = bench("inspect", "--dataset", "small", "--out", "look").err
    assert 'subject = "participant"' in printed
    assert 'duration_unit = "s"' in printed
    assert "column group" not in printed
    assert Path("look/fixations.csv").exists()
