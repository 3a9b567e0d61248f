"""The tests between groups, from fixations to p. tests/statistics checks their level."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import saliency_bench as sb
from saliency_bench.statistics.crossed import Scores, estimate_crossed
from tests.datasets.support import scores
from tests.scoring.support import sample, save_logs
from tests.support import make_study


@pytest.mark.parametrize("same_people", [False, True])
def test_each_observers_mean_on_each_image_is_one_score(study, table, same_people):
    if same_people:
        table["group"] = np.where(table.place < 4, "old", "young")
        table.to_csv(study.table, index=False)
    table["nss"] = [
        stats.zscore(study.maps[row.image], axis=None)[int(row.y), int(row.x)]
        for row in table.itertuples()
    ]
    cells = table.groupby(["group", "subject", "image"]).nss.mean().reset_index()
    old, young = (
        Scores(*(rows[name].to_numpy() for name in ("nss", "subject", "image")))
        for _, rows in cells.groupby("group")
    )
    result = scores(study, ["nss"], by=["group"], protocol="tuebingen")
    (test,) = result.table("group-tests").itertuples()
    assert test.difference == pytest.approx(old.values.mean() - young.values.mean())
    assert test.p == pytest.approx(estimate_crossed(old, young).p())
    assert test.design == f"{'the same' if same_people else 'different'} observers, the same images"
    assert ("give them different ids" in str(result)) == same_people
    assert ("give each person one id" in str(result)) != same_people


def two_groups(folder, spread):
    """The group `slow` makes 3 fixations where `fast` makes 12. `spread` flattens its density."""
    study, random, rows = make_study(folder, ids="abcdefgh"), np.random.RandomState(1), []
    densities = {id: plane + 1.0 for id, plane in study.maps.items()}
    for id, density in densities.items():
        for subject in range(12):
            group, count, power = ("slow", 3, 1 / spread) if subject % 2 else ("fast", 12, 1)
            points = sample(density**power / (density**power).sum(), count, random)
            rows += [(id, subject, group, x, y) for x, y in points]
    pd.DataFrame(rows, columns=["image", "subject", "group", "x", "y"]).to_csv(study.table)
    return save_logs("true", densities), study.folder


def test_fewer_fixations_in_the_same_places_make_no_difference(tmp_path):
    result = sb.evaluate(*two_groups(tmp_path / "study", spread=1), by="group")
    pooled = result.table("by-group").groupby("group").cc.mean()
    assert pooled["fast"] - pooled["slow"] > 0.1
    tests = result.table("group-tests").set_index("metric")
    assert len(tests) == 9
    assert tests.p.min() > 0.05
    thinned = tests.index[tests.test.str.contains("thinned")]
    assert set(thinned) == {"auc_judd", "sim", "emd", "cc", "kl"}


def test_other_places_make_a_difference_in_every_metric(tmp_path):
    result = sb.evaluate(*two_groups(tmp_path / "study", spread=4), by="group")
    assert result.table("group-tests").p_holm.max() < 0.05


@pytest.mark.parametrize(("by", "name"), [("group", "group-tests"), ("index", "trend-tests")])
def test_p_is_corrected_by_holms_method_over_the_whole_table(tmp_path, by, name):
    maps, study = two_groups(tmp_path / "study", spread=1.3)
    result = sb.evaluate([maps, "gaussian"], study, ["nss", "auc"], by=by, protocol="tuebingen")
    tests = result.table(name).sort_values("p")
    expected = np.maximum.accumulate(tests.p * [4, 3, 2, 1]).clip(upper=1)
    assert tests.p_holm.tolist() == pytest.approx(expected.tolist())
    assert (tests.p_holm > tests.p).any()


def test_human_rows_get_no_test(study, table):
    result = sb.evaluate([study.maps_folder, "human-all"], study.folder, ["nss"], by="group")
    assert [test["model"] for test in result.record["group_tests"]] == ["study-maps"]
    assert "human rows get no test" in str(result)
