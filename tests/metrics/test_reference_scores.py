"""The values of the MATLAB benchmark code and of pysaliency, through the command line."""

from pathlib import Path

import pytest

import saliency_bench as sb
from tests.support import DATA, read_rows, shared, write_files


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


def test_mit1003_as_pysaliency_scores_it():
    dataset = sb.load_dataset("mit1003", shared("data"), all_fixations=True)
    assert (dataset.fixation_count, dataset.notes) == (104_171, [])
    expected = {
        row.pop("image"): row for row in read_rows(DATA / "expected" / "mit1003-tuebingen.csv")
    }
    maps = {
        f"{id}.jpg": shared(f"data/mit1003/ALLFIXATIONMAPS/{id}_fixMap.jpg").read_bytes()
        for id in expected
    }
    dataset.splits = {"sample": frozenset(expected)}
    result = sb.evaluate(
        write_files(Path("maps"), maps), dataset, protocol="tuebingen", split="sample"
    )
    assert len(result.values["maps"]) == 51
    for id, scores in result.values["maps"].items():
        assert scores == pytest.approx({m: float(v) for m, v in expected[id].items()}, abs=1e-9)
