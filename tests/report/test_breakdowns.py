"""The page's sections on regions, groups and time."""

from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.report.support import made_result, noisy, numbers
from tests.support import read_rows

GROUP_TEST = {
    **{"metric": "nss", "first": "old", "second": "young", "first_mean": 1.5, "second_mean": 1.0},
    **{"first_observers": 7, "second_observers": 8, "test": "Welch's t", "p": 0.02, "p_holm": 0.06},
}


def test_group_tests_are_corrected_over_those_that_are_shown():
    tests = [
        GROUP_TEST | {"model": model, "design": "different observers", "low": 0.1, "high": 0.9}
        for model in "abc"
    ]
    result = made_result(noisy({"a": 1, "b": 2, "c": 3}), group_tests=tests, group_note="Assumed.")
    page = sb.write_report(result, "out", models=["a", "b"]).read_text("utf-8")
    rows = read_rows("out/study-mit-group-tests.csv")
    found = [numbers(row, "difference", "difference_low", "p", "p_holm") for row in rows]
    np.testing.assert_allclose(found, [[0.5, 0.1, 0.02, 0.04]] * 2)
    for text in (page, str(result)):
        assert text.count("Design: different observers.") == text.count("Assumed.") == 1


def test_the_notes_on_groups_stand_with_the_groups_and_say_which_tests_they_are_for():
    tests = [
        GROUP_TEST | {"model": "a", "design": "the same images", "metric": metric, "test": test}
        for metric, test in (("nss", "plain"), ("cc", "thinned"))
    ]
    note = "The human rows get no test between groups."
    result = made_result({"a": {"nss": [1, 2], "cc": [0, 1]}}, group_tests=tests, notes=[note])
    for text in (str(result), sb.write_report(result, "out").read_text("utf-8")):
        assert text.count("Design: the same images.") == text.count(note) == 1
        assert "For cc. Test: thinned." in text
    assert note not in Path("out/study-mit-scores.md").read_text("utf-8")
    assert str(result).endswith(note)


def test_the_group_tests_of_an_earlier_version_are_not_repeated():
    result = made_result(noisy({"a": 1}), group_tests=[GROUP_TEST | {"model": "a"}])
    page = sb.write_report(result, "out").read_text("utf-8")
    assert read_rows("out/study-mit-group-tests.csv")[0]["p"] == ""
    assert "0.06" not in str(result)
    for text in (page, str(result)):
        assert "because an earlier version treated the images as fixed" in text


def test_regions_groups_and_curves_of_a_real_run_reach_the_page(study):
    lines = ["image,subject,group,index,x,y"] + [
        f"{image},{who},{'ab'[n % 2]},{1 + n % 24 // 4},{x},{y}"
        for n, (image, who, x, y) in enumerate(study.rows)
    ]
    study.table.write_text("\n".join(lines))
    boxes = "".join(f"{image},left,0,0,48,64\n" for image in study.maps)
    (study.folder / "regions.csv").write_text(f"image,region,left,top,width,height\n{boxes}")
    result = sb.evaluate("gaussian", study.folder, ["nss"], by=["region", "group"], out="result")
    page = sb.write_report("result", "out").read_text("utf-8")

    (region,) = read_rows("out/study-mit-regions.csv")
    fixated = np.mean([x < 48 for _, _, x, _ in study.rows])
    shares = numbers(region, "model_share", "fixation_share", "area_share")
    assert shares == pytest.approx([0.5, fixated, 0.5], abs=0.01)
    groups = {row["group"]: float(row["nss"]) for row in read_rows("out/study-mit-groups.csv")}
    alone = {
        g: sb.evaluate("gaussian", "study", ["nss"], group=g).summary().nss.item() for g in "ab"
    }
    assert groups == pytest.approx(alone)
    assert "predicted share" in str(result)
    assert "Which regions do the models miss?" in page
    assert Path("out/study-mit-group-tests.tex").exists()


def test_a_curve_is_drawn_with_its_intervals_and_its_test(monkeypatch):
    def curve(metric, trend):
        levels = [
            {"level": 500 * n, "label": f"bin {n}", "images": 30, "fixations": 90}
            | {"mean": 3.0 - n, "low": 2.5 - n, "high": 3.2 - n, "interval": "some method"}
            for n in range(3)
        ]
        trend = {"unit": "second", "p_holm": trend["p"], **trend}
        return {"model": "a", "metric": metric, "by": "time", "levels": levels, "trend": trend}

    curves = [
        curve("nss", {"slope": -2.0, "low": -2.5, "high": -1.5, "p": 0.001, "test": "a trend"}),
        curve("cc", dict.fromkeys(["slope", "low", "high", "p"]) | {"test": "none: it is biased"}),
    ]
    result, bands = made_result({"a": {"nss": [1, 2], "cc": [0.1, 0.2]}}, curves=curves), []
    monkeypatch.setattr("matplotlib.axes.Axes.fill_between", lambda _, *b, **__: bands.append(b))
    page = sb.write_report(result, "out").read_text("utf-8")
    np.testing.assert_allclose(bands[0], [[0, 500, 1000], [2.5, 1.5, 0.5], [3.2, 2.2, 1.2]])
    (trend,) = read_rows("out/study-mit-by-time-trends.csv")
    assert numbers(trend, "slope", "slope_low", "p") == [-2, -2.5, 0.001]
    assert "The intervals use some method." in page
    for text in (page, str(result)):
        assert "Test: a trend." in text
        assert "it is biased." in text
