"""Trackers' exports as they are saved. Each case's expected.md gives the source of its values."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import DATA

CLEAN = [2.3157, 0.8265, 0.4986]
FITTED = 'screen = [1600, 1000]\nplacement = "fitted"\nunits = "fractions"\n'
CENTERED = 'screen = [200, 160]\nplacement = "centered"\n'


def copy(case, stating=""):
    shutil.copytree(DATA / "cases" / case, "study")
    shutil.copytree((DATA / "cases" / case).with_name("maps"), "maps")
    settings = Path("study/dataset.toml")
    settings.write_text(stating + settings.read_text())
    return settings


def scores(**options):
    return sb.evaluate("maps", "study", ["nss", "cc", "kl"], **options).summary().iloc[0].tolist()


CASES = {
    "coco-search-json/study": ("", CLEAN),
    "eyelink-xls-name/study": ("", CLEAN),
    "eyelink-xls-name/study-xlsx": ("", CLEAN),
    "salicon-mat/study": ("", CLEAN),
    "tobii-samples/study": ("", CLEAN),
    "screen-offset/study": (CENTERED, CLEAN),
    "pupil-bottom-left/study": ('y_axis = "up"\n', CLEAN),
    "gazepoint-screen-fractions/study": (FITTED, [2.7993, 0.8743, 0.4056]),
    "gazepoint-screen-fractions/study-per-participant": (FITTED, [2.7993, 0.8743, 0.4056]),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("names_columns", [True, False])
def test_an_export_scores_like_the_clean_table(case, names_columns):
    stated, expected = CASES[case]
    settings = copy(case, stated)
    if not names_columns:
        settings.write_text(settings.read_text().partition("[columns]")[0])
    assert scores() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("case", ["tobii-samples/study", "tobii-samples/study-trials-only"])
def test_the_samples_of_a_fixation_count_once(case):
    copy(case)
    assert scores(protocol="tuebingen") == pytest.approx([2.3739, 0.8239, 0.5061], abs=1e-4)
    dataset = sb.load_dataset("study")
    assert dataset.fixation_count == 72
    assert ("cross.png" in " ".join(dataset.notes)) == case.endswith("study")


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("screen-offset/study", r"screen = \[.*placement = \"centered\""),
        ("pupil-bottom-left/study", 'y_axis = "up"'),
        ("gazepoint-screen-fractions/study", "fractions of the screen.*placement"),
        ("disc-fixation-maps/study", "is a disc"),
    ],
)
def test_what_cannot_be_known_is_asked_for(case, cause):
    copy(case)
    with pytest.raises(sb.BenchError, match=f"(?s){cause}"):
        scores()


def resaved(content, delimiter, encoding, title):
    text = content.decode("utf-16" if content[:2] == b"\xff\xfe" else "utf-8-sig")
    first = text.splitlines()[0]
    rows = csv.reader(text.splitlines(), delimiter="\t" if "\t" in first else ",")
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([*title, *rows])
    return saved.getvalue().encode(encoding)


@pytest.mark.parametrize(
    "case", [c for c in CASES if not {"json", "xlsx", "mat"} & set(c.replace("/", "-").split("-"))]
)
@pytest.mark.parametrize(
    "form",
    [
        (";", "cp1252", []),
        ("\t", "utf-16", [["Étude 3"], []]),
        (",", "utf-8-sig", [["Study", "3"]]),
    ],
)
def test_a_resaved_export_is_read_alike(case, form):
    stated, expected = CASES[case]
    copy(case, stated)
    for path in [*Path("study").glob("fixations.*"), *Path("study").glob("fixations/*")]:
        path.write_bytes(resaved(path.read_bytes(), *form))
    assert scores() == pytest.approx(expected, abs=1e-4)


def test_files_joined_end_to_end_are_read_like_the_folder():
    copy("gazepoint-screen-fractions/study-per-participant", FITTED)
    assert sorted(set(sb.load_dataset("study").fixations["pic1"].subject)) == [
        "s1",
        "s2",
        "s3",
        "s4",
    ]
    texts = [path.read_text() for path in sorted(Path("study/fixations").iterdir())]
    dated = [text.replace("\n", f",DATE(2026/03/0{n}),\n", 1) for n, text in enumerate(texts)]
    shutil.rmtree("study/fixations")
    Path("study/fixations.csv").write_text("".join(dated))
    assert scores() == pytest.approx([2.7993, 0.8743, 0.4056], abs=1e-4)


def test_a_participant_saved_twice_is_refused():
    copy("gazepoint-screen-fractions/study-per-participant", FITTED)
    shutil.copy("study/fixations/s1_fixations.csv", "study/fixations/s1_all_gaze.csv")
    with pytest.raises(sb.BenchError, match="both of s1"):
        scores()


def test_smi_gives_each_fixation_for_both_eyes(study):
    header = "Trial;Stimulus;Participant;Category;Eye L/R;Fixation Position X [px];Fixation Position Y [px];Event Duration [ms]"  # noqa: E501
    lines = [
        f"1;{image}.png;{who};{kind};{eye};{at};200"
        for image, who, x, y in study.rows
        for kind, eye, at in [
            ("Fixation", "Right", f"{x};{y}"),
            ("Fixation", "Left", f"{x - 1};{y}"),
            ("Saccade", "Right", "-;-"),
        ]
    ]
    study.table.write_text("\n".join([header, *lines]))
    points = sb.load_dataset(study.folder).fixations["d"]
    np.testing.assert_allclose(np.c_[points.x, points.y], study.points("d"))
    assert set(points.duration) == {200}


@pytest.mark.parametrize(
    ("header", "instead"),
    [
        ("picture,RIGHT_GAZE_X,RIGHT_GAZE_Y", "Fixation Report"),
        ("Presented Media name,Gaze point X,Gaze point Y", "fixation filter"),
        ("Stimulus,Point of Regard Right X [px],Point of Regard Right Y [px]", "Event Statistics"),
        ("image,x,y", "raw gaze samples"),
    ],
)
def test_raw_gaze_is_refused_with_what_to_export(study, header, instead):
    noise = np.random.default_rng(0)
    samples = [
        f"{image},{x + noise.normal(0, 0.2):.2f},{y + noise.normal(0, 0.2):.2f}"
        for image, _, x, y in study.rows
        for _ in range(20)
    ]
    study.table.write_text("\n".join([header, *samples]))
    with pytest.raises(sb.BenchError, match=instead):
        sb.load_dataset(study.folder)


def test_lost_tracking_is_dropped_and_counted(study):
    clean = sb.evaluate(study.maps_folder, study.folder)
    study.write_table(study.rows + [(id, "s0", 0, 0) for id in study.maps])
    result = sb.evaluate(study.maps_folder, study.folder)
    assert result.values == clean.values
    assert "6 row(s) of fixations.csv at (0, 0)" in str(result)


def test_two_spellings_of_an_observer_matter_only_when_observers_do(study):
    clean = sb.evaluate("gaussian", study.folder).values
    study.table.write_text(study.table.read_text().replace(",s1,", ",S1,", 3))
    assert sb.evaluate("gaussian", study.folder).values == clean
    with pytest.raises(sb.BenchError, match="'S1' and 's1'"):
        sb.evaluate("human-rest", study.folder)


@pytest.mark.parametrize(
    ("onsets", "places"),
    [([0, 200, 400, 600, 0, 300, 500], [1, 2, 3, 4, 1, 2, 3]), ([500, 0, 900, 200], [3, 1, 4, 2])],
    ids=["shown twice", "sorted by another column"],
)
def test_places_in_a_trial_follow_the_onsets(study, onsets, places):
    rows = [f"d,s,{30 + 5 * n},30,{onset}" for n, onset in enumerate(onsets)]
    study.table.write_text("\n".join(["image,subject,x,y,onset", *rows]))
    assert sb.load_dataset(study.folder).fixations["d"].index.tolist() == places
