"""Protocol scanpath."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import saliency_bench as sb
from saliency_bench.results.thumbnails import stored_paths
from tests.scoring.scanpath_support import NearTheLast, WithDurations, paths_of, timed_study
from tests.support import shared

PROTOCOL, SIZE = {"protocol": "scanpath"}, (48, 64)
MULTIMATCH = ["mm_vector", "mm_direction", "mm_length", "mm_position", "mm_duration"]


@pytest.fixture
def timed(tmp_path):
    return timed_study(tmp_path / "study")


@pytest.fixture
def predicted():
    """Three random paths for each image, with 2, 4 and 7 fixations."""
    random = np.random.default_rng(1)
    rows = [
        (image, trial, index, *random.uniform([0, 0, 80], [64, 48, 500]).round(2))
        for image in "abc"
        for trial, length in enumerate([2, 4, 7])
        for index in range(1, length + 1)
    ]
    table = pd.DataFrame(rows, columns=["image", "trial", "index", "x", "y", "duration"])
    table.to_csv("paths.csv", index=False)
    return table


def means_over(pairs):
    rows = [
        {
            name: getattr(sb.scanpaths, name)(*pair, SIZE)
            for name in ("scanmatch", "sed", "stde", "dtw", "frechet")
        }
        | {"scanmatch_duration": sb.scanpaths.scanmatch(*pair, SIZE, duration=True)}
        | dict(zip(MULTIMATCH, sb.scanpaths.multimatch(*pair, SIZE), strict=True))
        for pair in pairs
    ]
    return pd.DataFrame(rows).mean().to_dict()


def values(model, study, **options):
    return next(iter(sb.evaluate(model, study.folder, **PROTOCOL, **options).values.values()))


@pytest.mark.parametrize(("fixations", "part"), [(None, slice(None)), ("2:5", slice(1, 5))])
def test_an_images_score_is_the_mean_over_its_defined_pairs(timed, predicted, fixations, part):
    study, table = timed
    result = sb.evaluate("paths.csv", study.folder, fixations=fixations, **PROTOCOL)
    assert list(result.values) == ["paths", "human-one", "other-image"]
    humans, ours = (
        [path[part] for path in paths]
        for paths in (paths_of(table, "b"), paths_of(predicted, "b", "trial"))
    )
    for label, pairs in [
        ("paths", itertools.product(humans, ours)),
        ("human-one", itertools.permutations(humans, 2)),
    ]:
        expected = means_over(pairs)
        assert {m: result.values[label]["b"][m] for m in expected} == pytest.approx(expected)
    assert "fewer than 3 fixations: 3 of its 9, and 0 of the observers' 12" in str(result)


@pytest.mark.parametrize("skipped", [1, 2])
def test_a_table_whose_index_skips_a_number_is_not_cut(timed, predicted, skipped):
    whole = values("paths.csv", timed[0], fixations="1:3")
    predicted.assign(index=predicted["index"] - 1).to_csv("paths.csv", index=False)
    assert values("paths.csv", timed[0], fixations="1:3") == whole
    predicted.query(f"trial != 2 or `index` != {skipped}").to_csv("paths.csv", index=False)
    assert values("paths.csv", timed[0])
    with pytest.raises(sb.BenchError, match=r"index of 3 path\(s\) skips"):
        values("paths.csv", timed[0], fixations="1:3")


def test_paths_of_another_length_than_the_observers_get_a_note(timed):
    short, alike = (
        " ".join(sb.evaluate("center-bias", timed[0].folder, length=n, **PROTOCOL).notes())
        for n in (3, 5)
    )
    assert "have 3 fixations and the observers' 6" in short
    assert "typically have" not in alike


def test_the_human_rows_of_the_papers_70_images():
    options = {"data_dir": shared("data"), **PROTOCOL}
    metrics = ["scanmatch", "scanmatch_duration", *MULTIMATCH, "sed", "stde"]
    human, other = (
        sb.evaluate("human-one", "osie:scanpath-test", metrics, **options).means().values()
    )
    published = [0.3902, 0.3858, 0.9414, 0.6946, 0.9306, 0.8506, 0.6211, 7.486, 0.8438]
    assert list(human.values()) == pytest.approx(published, rel=1e-3)
    assert other["scanmatch"] == pytest.approx(0.193, abs=0.01)


def test_a_row_lacks_the_metrics_that_some_image_cannot_give(timed, predicted):
    short = predicted.query("image != 'b' or `index` < 3").drop(columns="duration")
    short.to_csv("paths.csv", index=False)
    result = sb.evaluate("paths.csv", timed[0].folder, **PROTOCOL)
    assert list(result.means()["paths"]) == [
        "scanmatch",
        "sed",
        "sequence_score",
        "stde",
        "dtw",
        "frechet",
    ]
    assert len(result.means()["human-one"]) == 12
    assert "no pair of paths on b has 3 fixations" in str(result)


@pytest.mark.parametrize(
    "model", [WithDurations(), NearTheLast(), "center-bias", "winner-take-all"]
)
def test_sampled_paths_score_as_their_table_does(timed, model):
    study, options = timed[0], {"scanpaths": 3, "seed": 5}
    sb.predict(model, dataset=study.folder, out="out", overlay=True, **options)
    live = values(model, study, **options)
    assert live == values("out", study, frame="image")
    assert ("mm_duration" in live["a"]) == isinstance(model, WithDurations)
    assert (values(model, study, scanpaths=3, seed=6) == live) == (model == "winner-take-all")
    assert pd.read_csv("out/scanpaths.csv").groupby(["image", "trial"]).size().tolist() == [6] * 9
    assert len(list(Path("out/overlays").glob("*.jpg"))) == 3
    with pytest.raises(sb.BenchError, match="Nothing was written or deleted"):
        sb.predict(model, dataset=study.folder, out="out", limit=1, **options)


def test_json_of_resized_images_needs_its_frame(timed, predicted):
    study = timed[0]
    records = [
        {
            "name": f"{image}.jpg",
            "repeat_id": 1,
            "X": [16, *(x / 2)],
            "Y": [12, *(y / 2)],
            "T": [0, *t],
        }
        for image in "abc"
        for x, y, t in (path.T for path in paths_of(predicted, image, "trial"))
    ]
    Path("paths.json").write_text(json.dumps([*records, {"name": "a", "X": [], "Y": []}]))
    with pytest.raises(sb.BenchError, match="--frame 320x240"):
        values("paths.json", study)
    notes = str(sb.evaluate("paths.json", study.folder, frame="32x24", **PROTOCOL))
    assert all(
        text in notes for text in ("pass --drop-start", "9 scanpaths", "1 record(s) without")
    )
    assert values("paths.json", study, frame="32x24", drop_start=True) == values("paths.csv", study)


def test_a_wrong_frame_and_durations_in_seconds_are_refused(timed, predicted):
    class Seconds(NearTheLast):
        def draw_duration(self, image, history, generator):
            return 0.25

    with pytest.raises(sb.BenchError, match="milliseconds"):
        values(Seconds(), timed[0])
    with pytest.raises(sb.BenchError, match="is off the images"):
        values("paths.csv", timed[0], frame="32x24")


def test_a_table_as_a_spreadsheet_saves_it(timed, predicted):
    clean = values("paths.csv", timed[0])
    table = predicted.assign(duration=predicted.duration / 1000).sort_values(["trial", "x"])
    table.columns = ["Image", "Subject", "Index", "X [px]", "Y [px]", "Duration [s]"]
    table.to_csv("paths.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    for image, scores in values("paths.csv", timed[0]).items():
        assert scores == pytest.approx(clean[image])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.query("image != 'b'"), "no scanpath for 1 of the 3 images"),
        (lambda table: table.drop(columns="trial"), "an index twice"),
        (lambda table: table.rename(columns={"trial": "run", "index": "fix"}), "run, fix may"),
        (lambda table: table.assign(x=table.x * 0.8, y=table.y * 0.8), "--frame"),
        (lambda table: table.assign(duration=table.duration / 1000), "too small for milliseconds"),
        (lambda table: table.assign(x=table.x / 64, y=table.y / 48), "--frame 1x1"),
        (lambda table: table.assign(x=table.x * 2), "--frame"),
        (lambda table: table.assign(x=table.x.where(table.x < 60)), "no valid x"),
    ],
)
def test_a_table_that_would_give_wrong_scores_is_refused(timed, predicted, change, cause):
    change(predicted).to_csv("paths.csv", index=False)
    with pytest.raises(sb.BenchError, match=cause):
        values("paths.csv", timed[0])


def test_observers_and_groups_are_scored_but_not_tested(timed, predicted):
    study, table = timed
    result = sb.evaluate(
        "paths.csv", study.folder, ["dtw", "mm_vector"], by=["observer", "group"], **PROTOCOL
    )
    rows = result.table("by-observer").query("model == 'paths' and image == 'a'")
    ours = paths_of(predicted, "a", "trial")
    expected = [means_over((human, path) for path in ours)["dtw"] for human in paths_of(table, "a")]
    assert rows.dtw.tolist() == pytest.approx(expected)
    assert "no test between groups" in str(result)


def test_the_report_and_a_figure_draw_the_paths(bench, timed, predicted):
    words = "-m", "paths.csv", "-m", "center-bias", "-d", timed[0].folder, "--protocol", "scanpath"
    bench("run", *words, "--out", "result")
    stored = stored_paths(sb.Result.load("result"))
    for label, paths in [
        ("paths", paths_of(predicted, "b", "trial")),
        ("", paths_of(timed[1], "b")),
    ]:
        for shown, path in zip(stored[label, "b"], paths[:2], strict=True):
            np.testing.assert_allclose(shown * (64, 48), path[:, :2], atol=0.05)
    page = sb.write_report("result", "report").read_text(encoding="utf-8")
    assert page.count('alt="b: Observers"') == page.count('alt="b: paths: ScanMatch') == 2
    assert "Each colour is one path" in bench("figure", *words, "--out", "paths.png").out
    assert "center-bias 3 of 3 images;" in bench("run", *words, "--out", "again").err
    bench("compare", "result", "again")
    bench("run", *words, "--seed", 1, "--out", "other")
    assert "center-bias" in bench("compare", "result", "other", code=1).out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("score paths.csv", "needs --protocol scanpath"),
        ("run -m gaussian --protocol scanpath", "--model winner-take-all --set map=gaussian"),
        ("run -m gaussian --scanpaths 3", "need --protocol scanpath"),
        ("run -m human-all --protocol scanpath", "has no scanpaths"),
        ("run -m other-image", "no row other-image"),
        ("score paths.csv --protocol scanpath --by index", "only --by observer"),
        ("score paths.csv --protocol scanpath --weight duration", "neither --time nor --weight"),
    ],
)
def test_what_has_no_meaning_is_refused(bench, timed, predicted, words, cause):
    assert cause in bench(*words.split(), "-d", timed[0].folder, code=2).err
