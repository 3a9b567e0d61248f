"""The values of the MATLAB benchmark code and of pysaliency, through the command line."""

import pytest

from tests.support import DATA, read_rows, shared


def assert_met(expected_name):
    ours = {(row["model"], row["image"]): row for row in read_rows("out/scores.csv")}
    missed = []
    for row in read_rows(DATA / "expected" / f"{expected_name}.csv"):
        value = float(ours[row.get("model", "maps"), row["image"]][row["metric"]])
        if abs(value - float(row["value"])) > float(row["tolerance"]):
            missed.append((row, value))
    assert missed == []


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
def test_synthetic(bench, protocol):
    folder = DATA / "synthetic"
    bench(
        "score", folder / "maps", "-d", folder / "dataset", "--protocol", protocol, "--out", "out"
    )
    assert_met(f"synthetic-{protocol}")


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
def test_osie(bench, protocol):
    maps = [shared(f"reference/models/{m}") for m in ("aim", "bms", "fes", "gbvs", "itti-koch")]
    options = "--limit", 3, "--data-dir", shared("data"), "--protocol", protocol, "--out", "out"
    bench("score", *maps, "-d", "osie", *options)
    assert_met(f"osie-{protocol}")


def test_the_organisers_demonstration_case(bench):
    folder = shared("reference/metrics/mit300-i210")
    table = bench(
        "score", *(folder / "maps").iterdir(), "-d", folder / "dataset", "--out", "out"
    ).out
    assert_met("mit300-i210-mit")
    assert "Left out sauc: it needs fixations on other images" in table
