"""The rules that settle trials, order and samples, and the questions where none does."""

import pytest

import saliency_bench as sb
from tests.datasets.own_data.support import indices, load, printed_lines


def table(heading, **trials):
    """One observer's trials in order, as image_number=values of the column `heading`."""
    rows = [(name[0], value) for name, values in trials.items() for value in values]
    numbered = ((image, "p", 5 + n, 9, value) for n, (image, value) in enumerate(rows))
    return [f"image,subject,x,y,{heading}", *numbered]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (table("note", a1="xyz", b1="xyz", a2="xyz"), [[1, 2, 3], [1, 2, 3]]),
        (table("trial", a1=[4, 9, 4, 9, 4]), [[1, 2, 3], [1, 2]]),
        (table("onset", a1=[0, 200, 400, 600], a2=[0, 300, 500]), [[1, 2, 3, 4], [1, 2, 3]]),
        (table("index", a1=[2, 3, 5]), [[2, 3, 5]]),
        (table("index", a1=[2, 3, 5], b1=[2, 3]), [[2, 3, 5]]),
        (table("index", a1=[0, 1, 2], b1=[0, 1]), [[1, 2, 3]]),
        (table("index", b1=[1, 2], a1=[3, 4, 5]), [[1, 2, 3]]),
        (
            table("index", b1=[1, 2, 3], a1=[4, 5, 6], a2=[1, 2, 3], b2=[4, 5, 6]),
            [[1, 2, 3], [1, 2, 3]],
        ),
    ],
    ids=[
        *("coming back", "a trial column", "onsets that begin again", "one trial from 2"),
        *("from 2", "from 0", "a row number", "running on in blocks"),
    ],
)
def test_trials_and_indices(rows, expected):
    assert indices(load(rows)) == expected


def test_the_onsets_order_rows_that_were_sorted_by_another_column():
    assert load(table("onset", a=[500, 0, 900, 200])).fixations["a"].index.tolist() == [3, 1, 4, 2]


@pytest.mark.parametrize(
    "rows",
    [
        table("onset", a1=[0, 200, 400, 600], a2=[10, 300, 500]),
        table("note", a1="x", b1="x", a2="xy", b2="x", a3="x"),
        table("trial", a1=[1, 1, 1], b1=[2, 2, 2], a2=[1, 1, 1]),
    ],
    ids=["twice, or sorted", "scattered", "one trial in two places"],
)
def test_an_unclear_order_is_asked_about_only_when_it_matters(rows):
    dataset = load(rows)
    assert dataset.fixation_count == len(rows) - 1
    with pytest.raises(sb.BenchError, match=r"(?s)--fixations needs.*column called (trial|block)"):
        sb.evaluate("gaussian", "small", "nss", fixations="1:3")


def test_a_fixation_that_began_before_its_image_is_the_starting_point():
    dataset = load(table("onset", a=[-900, -250, 100, 400]))
    assert (indices(dataset), dataset.fixations["a"].x.tolist()) == ([[1, 2]], [7, 8])
    assert dataset.starting_points["a"].x.tolist() == [6]
    assert "Dropped 2 fixation(s) that began before" in " ".join(dataset.notes)


def test_durations_in_an_unknown_unit_can_only_weight():
    rows = table("duration", a=[0.2, 0.3, 0.25])
    with pytest.raises(sb.BenchError, match="too small for milliseconds") as refusal:
        load(rows).column("duration", "Dwell time")
    sb.evaluate("gaussian", "small", "nss", protocol="tuebingen", weight="duration")
    stated = printed_lines(refusal.value)
    assert load(rows, stated).fixations["a"].duration.tolist() == [200, 300, 250]
    with pytest.raises(sb.BenchError, match="another unit than duration_unit"):
        load(table("duration [ms]", a=[200]), stated).column("duration", "Dwell time")


def repeated(counts, *, between=()):
    rows = ([("a", "p", 5 + n, 9)] * count + [*between] for n, count in enumerate(counts))
    return ["image,subject,x,y", *(row for own in rows for row in own)]


@pytest.mark.parametrize("between", [(), ("a,p,,",), ("a,p,0,0",), (",p,,",)])
def test_a_table_in_which_every_position_repeats_holds_samples(between):
    assert indices(load(repeated([2, 5, 3], between=between))) == [[1, 2, 3]]


def test_some_repeats_are_fixations_and_many_are_asked_about():
    assert load(repeated([1, 2, 1, 1])).fixation_count == 5
    rows = repeated([1, 4, 3, 5, 4])
    with pytest.raises(sb.BenchError, match="may be samples") as refusal:
        load(rows)
    assert load(rows, printed_lines(refusal.value)).fixation_count == 5
    assert load(rows, 'rows = "fixations"').fixation_count == 17


def test_samples_with_a_row_number_are_asked_about():
    header, *rows = repeated([6, 7, 8])
    rows = [f"{header},index", *((*row, number) for number, row in enumerate(rows))]
    with pytest.raises(sb.BenchError, match="may be samples") as refusal:
        load(rows)
    assert indices(load(rows, printed_lines(refusal.value))) == [[1, 2, 3]]


def test_slow_raw_gaze_is_refused():
    rows = [("a", "p", 10 + 8 * (n // 5) + n % 2 * 1.5, 9, 50 * n) for n in range(50)]
    with pytest.raises(sb.BenchError, match="raw gaze samples"):
        load(["image,subject,x,y,onset", *rows])


def test_samples_that_go_on_from_the_cross_are_the_starting_point():
    header, *rows = repeated([3, 4, 5])
    dataset = load([header, *["cross,p,5,9"] * 4, *rows], images="a")
    assert (dataset.starting_points["a"].x.tolist(), indices(dataset)) == ([5], [[1, 2]])


def test_empty_rows_between_all_fixations_are_asked_about():
    rows = repeated([1] * 6, between=["a,p,,"])
    with pytest.raises(sb.BenchError, match="may be saccades") as refusal:
        indices(load(rows))
    assert indices(load(rows, printed_lines(refusal.value))) == [[1, 2, 3, 4, 5, 6]]


def test_saccades_that_a_column_names_are_no_fixations():
    dataset = load(table("label", a=["fixation", "saccade", "Fixation", "blink"]))
    assert (dataset.fixations["a"].x.tolist(), indices(dataset)) == ([5, 7], [[1, 2]])


def test_two_eyes_in_a_column_of_another_name_are_asked_about():
    rows = ["image,subject,x,y,onset,side"]
    rows += [
        ("a", "p", 5 + 2 * n + eye / 2, 9, 300 * n, "LR"[eye]) for n in range(40) for eye in (0, 1)
    ]
    with pytest.raises(sb.BenchError, match="name the eye's column"):
        load(rows)
    assert load(rows, '[columns]\neye = "side"').fixation_count == 40


def test_one_eye_after_the_other_is_one_trial_only_if_the_eyes_agree():
    def rows(shift):
        left = [(image, "p", 10 * n + 5, 9, "L") for image in "ab" for n in range(5)]
        return [
            "image,subject,x,y,eye",
            *left,
            *((i, s, x, y + shift, "R") for i, s, x, y, _ in left),
        ]

    assert indices(load(rows(1))) == [[1, 2, 3, 4, 5]]
    with pytest.raises(sb.BenchError, match="two viewings"):
        load(rows(40))


@pytest.mark.parametrize(("images", "name"), [(("1.1", "1.10"), "1.1"), (("7", "007"), "7")])
def test_names_that_a_spreadsheet_may_have_merged_are_refused(images, name):
    with pytest.raises(sb.BenchError, match=f"may also stand for the image {images[1]}"):
        load(["image,x,y", (name, 5, 6), (name, 7, 8)], images=images)
    assert load(["image,x,y", (name, 5, 6), (images[1], 7, 8)], images=images).fixation_count == 2
    assert load(["image,x,y", (f"{name}.png", 5, 6)], images=images).fixation_count == 1
    assert load(["image,x,y", (name, 5, 6)], images=images[1:]).fixation_count == 1


def test_two_eyes_need_observers():
    with pytest.raises(sb.BenchError, match="both eyes and no observer ids"):
        load(["image,x,y,eye", "a,5,6,L", "a,50,60,R"])
