"""`compare --only-worse`, and the comparison of the tables that `--by` adds."""

from pathlib import Path

import pytest

import saliency_bench as sb
from tests.report.support import made_result


@pytest.mark.parametrize(
    ("metric", "new", "is_worse"),
    [
        ("nss", [1.5, 2.5, 3.5], False),
        ("nss", [2.0, 3.0, 2.9], False),  # The mean improved.
        ("nss", [1.0, 2.0, 2.9], True),
        ("nss", [1.5, 2.0, 2.5], True),  # The moves cancel.
        ("kl", [1.5, 2.5, 3.5], True),
        ("kl", [1.0, 2.0, 2.9], False),
    ],
)
def test_only_a_change_for_the_worse_fails(bench, metric, new, is_worse):
    made_result({"mine": {metric: [1, 2, 3]}}).save("old")
    made_result({"mine": {metric: new}}).save("new")
    bench("compare", "old", "new", code=1)
    said = bench("compare", "old", "new", "--only-worse", code=int(is_worse)).out
    assert said.startswith("Scores got worse" if is_worse else "No score got worse")
    assert f"{sum(new) / 3:.6f}" in said
    if is_worse:
        with pytest.raises(AssertionError, match="got worse"):
            sb.testing.assert_scores_unchanged("old", "new", only_worse=True)
    sb.testing.assert_scores_unchanged("old", "new", only_worse=True, tolerance=1)


def test_a_region_that_moved_is_found(bench, study):
    def run(out, width, name="spot", by=("region",)):
        boxes = "".join(f"{image},{name},10,10,{width},40\n" for image in study.maps)
        (study.folder / "regions.csv").write_text(f"image,region,left,top,width,height\n{boxes}")
        return sb.evaluate("gaussian", study.folder, ["nss"], by=by, out=out)

    old = run("old", 40)
    assert not sb.compare(old, run("same", 40)).changes
    moved = sb.compare(old, run("wider", 60)).changes
    assert {change.part for change in moved} == {"by-region spot"}
    area = next(change for change in moved if change.metric == "area_share")
    assert area.means == pytest.approx((40 * 40 / (64 * 96), 60 * 40 / (64 * 96)))
    assert "area_share (by-region spot)" in bench("compare", "old", "wider", code=1).out
    run("renamed", 40, "other")
    assert (
        "6 row(s) in one result only"
        in bench("compare", "old", "renamed", "--only-worse", code=1).out
    )
    run("plain", 40, by=())
    assert "lacks by-region.csv" in bench("compare", "old", "plain", code=2).err
    assert "not compared: by-region.csv" in bench("compare", "plain", "old").out


@pytest.mark.parametrize("table", ["by-observer", "per-fixation"])
def test_a_table_that_was_edited_is_compared_too(bench, study, table):
    for out in ("old", "new"):
        result = sb.evaluate(
            "gaussian", "study", ["nss"], by="observer", per_fixation=True, out=out
        )
    path, score = Path(f"new/{table}.csv"), result.details[table].splitlines()[3].split(",")
    column = result.details[table].splitlines()[0].split(",").index("nss")
    path.write_text(result.details[table].replace(score[column], "-9", 1))
    (change,) = sb.compare("old", "new", only_worse=True).changes
    assert (change.part, [*change.images.values()]) == (table, [(float(score[column]), -9)])
    assert not sb.compare("new", "old", only_worse=True).changes
    path.write_text(result.details[table].replace(score[column], "many", 1))
    assert "cannot be read" in bench("compare", "old", "new", code=2).err
