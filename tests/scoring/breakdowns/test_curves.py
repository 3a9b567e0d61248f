"""`--by index` and `--by time`. test_identities.py checks each level against its own run."""

import numpy as np
import pandas as pd
import pytest

import saliency_bench as sb
from tests.datasets.support import scores


@pytest.fixture
def drifting(study, table):
    """Each fixation lies 5 px farther from the map's peak than the one before."""
    peaks = {id: np.unravel_index(plane.argmax(), plane.shape) for id, plane in study.maps.items()}
    angles = np.random.RandomState(0).uniform(0, 2 * np.pi, len(table))
    y, x = np.transpose([peaks[id] for id in table.image])
    table["x"] = (x + 5 * table.place * np.cos(angles)).clip(0, 95)
    table["y"] = (y + 5 * table.place * np.sin(angles)).clip(0, 63)
    table.to_csv(study.table, index=False)
    return table


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
def test_the_slope_is_that_of_the_levels_scores(study, drifting, protocol):
    result = scores(study, None, by=["index", "time"], bin=250, protocol=protocol, out="result")
    trends = sb.Result.load("result").table("trend-tests").set_index(["by", "metric"])
    levels = result.table("curves").query("by == 'index'")
    tested = {"nss", "auc_borji" if protocol == "mit" else "auc"}
    assert set(trends.dropna(subset="p").loc["index"].index) == tested
    for metric in tested:
        own, trend = levels[levels.metric == metric], trends.loc["index", metric]
        # Under mit, two fixations on one pixel count once in a level, and twice in the slope.
        own = own[own.level < 6]  # Each trial's last fixation is not tested.
        assert trend.slope == pytest.approx(np.polyfit(own.level, own["mean"], 1)[0], rel=0.03)
        assert trend.high < 0
        assert trend.p_holm < 0.05
        assert trends.slope["time", metric] == pytest.approx(4 * trend.slope)
        assert own.change.iloc[-1] == pytest.approx(np.diff(own["mean"]).sum(), rel=0.03)
        assert (own.low <= own["mean"]).all()
    assert trends.test["index", "cc"].startswith("none: that score also changes")


def test_observers_who_differ_widen_a_levels_interval(study, table):
    def width():
        level = scores(study, ["nss"], by="index").record["curves"][0]["levels"][0]
        return level["high"] - level["low"]

    # One observer on each image misses the peak: first in turn, then always the same person.
    turn = "s" + (pd.factorize(table.image)[0] % 4).astype(str)
    widths = []
    for strays in table.subject == turn, table.subject == "s0":
        table.assign(x=(table.x + 14 * strays * (-1) ** table.place).clip(0, 95)).to_csv(
            study.table, index=False
        )
        widths.append(width())
    assert widths[1] > 1.3 * widths[0]


def test_a_last_level_on_one_image_does_not_stop_the_run(study, table):
    table.query("place < 3 or image == 'd'").to_csv(study.table, index=False)
    assert set(scores(study, ["sauc"], by="index").table("by-index")["index"]) == {1, 2}
    levels = scores(study, ["sauc", "nss"], by="index").table("curves").query("metric == 'nss'")
    assert levels.images.tolist() == [6, 6, 1, 1, 1, 1]
    assert levels.low.isna().tolist() == [False] * 2 + [True] * 4


def test_rows_that_learn_from_each_level_get_no_test(study, table):
    result = sb.evaluate(
        ["center-bias", "human-rest"], study.folder, ["nss"], by="index", fixations=":2", folds=2
    )
    assert result.table("trend-tests").p.isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "time"}, "go together"),
        ({"by": "index", "bin": 100}, "go together"),
        ({"by": "time", "bin": 0.5}, "whole milliseconds"),
        ({"by": "time", "bin": 100}, "--by time needs each fixation's onset"),
    ],
)
def test_an_unclear_request_is_refused(options, message):
    with pytest.raises(sb.BenchError, match=message):
        sb.evaluate("uniform", "demo", ["nss"], **options)
