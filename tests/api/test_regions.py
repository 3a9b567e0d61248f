"""`bench regions`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import saliency_bench as sb
from tests.support import read_rows, save_image

LOGO, TEXT, ELSEWHERE, OFF = "15,15", "70,40", "45,55", "-9,15"
TRIALS = {
    ("ann", 1, "old"): [ELSEWHERE, LOGO, LOGO, TEXT, LOGO],
    ("ann", 2, "old"): [TEXT, TEXT],
    ("bob", 1, "young"): [LOGO, OFF, LOGO],
    ("eve", 1, "young"): [OFF],
}


@pytest.fixture
def designs():
    """Two images without eye data. The logo is bright on `a`, and dark on `b`."""
    for name, brightness in {"a": 250, "b": 50}.items():
        pixels = np.full((64, 96), 50, np.uint8)
        pixels[10:26, 10:34] = brightness
        save_image(Path(f"ads/images/{name}.png"), pixels)
    boxes = "a,logo,10,10,24,16\na,<b>text,60,30,24,32\nb,logo,10,10,24,16\n"
    Path("ads/regions.csv").write_text(f"image,region,left,top,width,height\n{boxes}")
    return "ads"


@pytest.fixture
def ads(designs):
    """The n-th fixation of a trial begins at 500 n ms and lasts 100 (n + 1) ms, from n = 0."""
    lines = [
        f"a,{subject},{trial},{group},{500 * n},{100 * (n + 1)},{place}"
        for (subject, trial, group), places in TRIALS.items()
        for n, place in enumerate(places)
    ]
    header = "image,subject,trial,group,onset,duration,x,y"
    Path("ads/fixations.csv").write_text("\n".join([header, *lines, ""]))
    return designs


def test_the_tables_hold_what_was_counted_by_hand(bench, ads):
    printed = bench("regions", "--dataset", ads, "--out", "out").out
    assert Path("out/by-trial.csv").read_text().splitlines() == [
        "image,subject,trial,region,fixations,dwell,first_onset,visits",
        *("a,ann,1,logo,3,1000.0,500.0,2", "a,ann,1,<b>text,1,400.0,1500.0,1"),
        *("a,ann,2,logo,0,0.0,,0", "a,ann,2,<b>text,2,300.0,0.0,1"),
        *("a,bob,1,logo,2,400.0,0.0,2", "a,bob,1,<b>text,0,0.0,,0"),
        *("a,eve,1,logo,0,0.0,,0", "a,eve,1,<b>text,0,0.0,,0"),
    ]
    logo, _, unseen = pd.read_csv("out/summary.csv").to_dict("records")
    assert logo == pytest.approx(
        {"image": "a", "region": "logo", "observers": 3, "share_looked": 2 / 3}
        | {"fixations": 3.5 / 3, "dwell": 300, "first_onset": 250, "visits": 1}
        | {"area_share": 1 / 16, "fixation_share": 5 / 9}
    )
    assert np.isnan(unseen["share_looked"])
    overall = {r["group"]: r for r in read_rows("out/overall.csv") if r["region"] == "logo"}
    assert {group: float(row["dwell"]) for group, row in overall.items()} == {
        "": 300,
        "old": 500,
        "young": 200,
    }
    assert "66.7%" in printed
    assert "<b>text" not in Path("out/index.html").read_text(encoding="utf-8")


def test_a_visit_does_not_run_on_into_the_next_trial(ads):
    with Path("ads/fixations.csv").open("a") as table:
        table.write(f"a,bob,2,young,0,100,{LOGO}\n")
    visits = sb.regions(ads).by_trial.query("subject == 'bob' and region == 'logo'").visits
    assert visits.tolist() == [2, 1]


def test_a_trial_without_a_look_in_the_chosen_time_still_counts(ads):
    logo = sb.regions(ads, time="1500:").by_trial.query("region == 'logo'")
    assert logo.fixations.tolist() == [1, 0, 0, 0]
    assert sb.regions(ads, group="old").by_trial.subject.unique().tolist() == ["ann"]


def test_two_designs_are_compared_without_eye_data(bench, designs):
    Path("model.py").write_text("def brightness(image):\n    return image[..., 0]\n")
    bench("regions", "-d", designs, "-m", "model.py:brightness", "-m", "uniform", "--out", "out")
    logos = pd.read_csv("out/summary.csv").query("region == 'logo'")
    assert logos["predicted_share:brightness"].tolist() == pytest.approx([5 / 20, 1 / 16])
    assert logos["predicted_share:uniform"].tolist() == pytest.approx([1 / 16] * 2)
    assert not Path("out/by-trial.csv").exists()
    assert "With --model" in bench("regions", "-d", designs, code=2).err
    assert "no fixations" in bench("run", "-d", designs, "-m", "uniform", code=2).err


def test_its_shares_are_those_of_a_run_by_region(study, table):
    (study.folder / "regions.csv").write_text("image,region,left,top,width,height\nd,r,0,0,48,64\n")
    options = {"fixations": "2:", "weight": "duration"}
    found = sb.regions(study.folder, models=study.maps_folder, **options)
    run = sb.evaluate(
        study.maps_folder, study.folder, ["nss"], by="region", protocol="tuebingen", **options
    )
    shares = found.summary[["predicted_share:study-maps", "fixation_share"]].to_numpy()
    np.testing.assert_allclose(shares, run.table("by-region")[["model_share", "fixation_share"]])
    assert "Left out 5 image(s) without regions" in str(found)


def test_unknown_times_stay_empty_and_the_reason_is_given(ads):
    table = pd.read_csv("ads/fixations.csv")
    table.drop(columns=["onset", "duration"]).to_csv("ads/fixations.csv", index=False)
    found = sb.regions(ads)
    assert found.by_trial[["dwell", "first_onset"]].isna().all(axis=None)
    assert found.by_trial.visits.sum() == 6
    assert "Dwell time needs each fixation's duration" in str(found)
