"""Trackers' exports as they are saved. Each case's expected.md gives the source of its values."""

import csv
import io
import shutil
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.datasets.own_data.support import copy, load, printed_lines, scores

CLEAN, EIGHT_IMAGES = [2.3157, 0.8265, 0.4986], [3.2166, 0.8582, 0.6002]
FITTED = 'screen = [1600, 1000]\nplacement = "fitted"\nunits = "fractions"\n'
CENTERED = 'screen = [200, 160]\nplacement = "centered"\n'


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
    ("case", "stated", "expected"),
    [
        ("tobii-glasses-snapshot/study", "", [2.8037, 0.8246, 0.6447]),
        ("eyelink-asc/study", "", EIGHT_IMAGES),
        ("json-keyed-by-image/study", "", EIGHT_IMAGES),
        ("file-per-trial-names/study", "", EIGHT_IMAGES),
        ("file-per-trial-names/study", 'file_names = "{subject}_{image}.csv"\n', EIGHT_IMAGES),
    ],
)
def test_other_forms_score_like_the_clean_table(case, stated, expected):
    copy(case, stated)
    assert scores() == pytest.approx(expected, abs=1e-4)


def test_onsets_on_the_trackers_clock_are_asked_about_only_when_they_matter():
    settings = copy("onsets-on-tracker-clock/study")
    assert scores() == pytest.approx(EIGHT_IMAGES, abs=1e-4)
    with pytest.raises(sb.BenchError, match="--time needs") as refusal:
        scores(time="0:600")
    settings.write_text(printed_lines(refusal.value) + settings.read_text())
    assert scores(time="0:600") == pytest.approx([2.9007, 0.5501, 1.6575], abs=1e-4)
    assert "first fixation" in " ".join(sb.load_dataset("study").notes)


@pytest.mark.parametrize(
    ("case", "fields"),
    [
        ("study", "fixations.subj, fixations.coord"),
        ("study-clicks", r"userdata\(i\).fixations.enc"),
    ],
)
def test_structs_are_described_with_the_table_to_write(case, fields):
    copy(f"mat-structs/{case}")
    with pytest.raises(sb.BenchError, match=f"{fields}.*Write fixations.csv"):
        scores()


@pytest.mark.parametrize(
    "header",
    [
        "recording id,fixation id,fixation x [px],fixation y [px]",
        "id,dispersion,norm_pos_x,norm_pos_y",
        "Participant name,Gaze point 3D X,Fixation point X,Fixation point Y",
    ],
)
def test_a_scene_cameras_coordinates_are_refused_unless_they_are_named(header):
    table, (x, y) = [header, "1,1,20,30", "1,2,40,35"], header.split(",")[2:]
    with pytest.raises(sb.BenchError, match="scene camera"):
        load(table, images="a")
    assert load(table, f'[columns]\nx = "{x}"\ny = "{y}"', images="a").fixation_count == 2


def test_the_column_that_names_the_images_is_found_among_several():
    header = "RECORDING_SESSION_LABEL,picture,stimulus,CURRENT_FIX_X,CURRENT_FIX_Y"
    assert load([header, "p,left,a,5,6", "p,right,b,7,8"]).fixations["b"].x.tolist() == [7]
    with pytest.raises(sb.BenchError, match="'picture' and 'stimulus' name different images"):
        load([header, "p,b,a,5,6", "p,a,b,7,8"])


def test_two_columns_for_one_fact_are_asked_about():
    table = ["image,CURRENT_FIX_X,CURRENT_FIX_Y,CURRENT_FIX_DURATION,duration", "a,5,6,250,3000"]
    with pytest.raises(sb.BenchError, match="both 'duration' and") as refusal:
        load(table).column("duration", "--weight")
    stated = "[columns]\n" + printed_lines(refusal.value)
    assert load(table, stated).fixations["a"].duration.tolist() == [250]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.edf", "", "edf2asc"),
        ("p.asc", "START 5 RIGHT EVENTS\n5 10.0 10.0 900.0", "no EFIX lines"),
        ("p.asc", "START 5 RIGHT EVENTS\nEFIX R 5 204 200 10.0 1", "line 2 is cut short"),
        ("p.asc", "START 5 RIGHT EVENTS\nEVENTS HREF RIGHT", "HREF"),
        ("p.json", '{"annotations": [], "type": "fixations"}', "keys annotations, type"),
        ("a_b.csv", "x,y\n5,6", "(?s)of the image b or of a.*file_names"),
        ("p_a_1.csv", "x,y\n5,6", "(?s)which image.*file_names"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_for_the_right_cause(name, content, cause):
    with pytest.raises(sb.BenchError, match=cause):
        load(None, files={f"fixations/{name}": content})


def test_names_with_a_trials_number_do_not_pass_for_observers():
    files = {f"fixations/p_t{n}_{image}.csv": f"x,y\n5,{n}" for n, image in enumerate("ab", 1)}
    with pytest.raises(sb.BenchError, match="file_names"):
        load(None, files=files).column("subject", "--by observer")
    dataset = load(None, 'file_names = "{subject}_t{trial}_{image}.csv"', files=files)
    assert (dataset.fixations["b"].subject[0], dataset.fixations["b"].trial[0]) == ("p", 2)


def test_a_timestamp_without_a_unit_or_durations_is_asked_about():
    header = "Recording timestamp,Participant name,Presented Media name,Fixation point X,Fixation point Y"  # noqa: E501
    table = [header, *((1000 * time, "p", "a", 10 + time // 200, 9) for time in range(0, 600, 20))]
    with pytest.raises(sb.BenchError, match="has no unit") as refusal:
        load(table).column("onset", "--time")
    assert load(table, printed_lines(refusal.value)).fixations["a"].onset.tolist() == [0, 200, 400]


@pytest.mark.parametrize(
    "trial",
    [
        "TRIALID|START|IMGLOAD|EFIX|END",
        "TRIALID|IMGLOAD|START|EFIX|END",
        "IMGLOAD|START|EFIX|END",
        "START|IMGLOAD|TRIALID|EFIX|END",
        "TRIALID|START|EFIX|END|IMGLOAD",
        "TRIAL_VAR|START|EFIX|END",
        "START|EFIX|END|TRIAL_VAR",
        "START|EFIX|END|IMGLOAD",
    ],
)
def test_an_asc_trial_gets_its_own_image_wherever_the_message_stands(trial):
    lines = ["MSG 1 DISPLAY_COORDS 0 0 99 79"]
    for time, image, x in ((1000, "a", 10), (5000, "b", 20)):
        texts = {
            "TRIALID": f"MSG {time} TRIALID {image}",
            "IMGLOAD": f"MSG {time} !V IMGLOAD FILL {image}.png",
            "TRIAL_VAR": f"MSG {time} !V TRIAL_VAR picture {image}",
            "EFIX": f"EFIX R {time + 10} {time + 209} 200 {x} 30 900",
        }
        lines += [texts.get(word, f"{word} {time}") for word in trial.split("|")]
    files = {"fixations.asc": "\n".join(lines)}
    if trial == "START|EFIX|END|IMGLOAD":
        with pytest.raises(sb.BenchError, match="no TRIALID"):
            load(None, files=files)
    else:
        assert [one.x.tolist() for one in load(None, files=files).fixations.values()] == [
            [10],
            [20],
        ]
