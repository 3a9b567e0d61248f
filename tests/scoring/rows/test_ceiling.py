"""The row `human-ceiling`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import saliency_bench as sb
from tests.metrics import simulated_observers as simulated
from tests.scoring.support import save_logs
from tests.support import save_image


@pytest.fixture
def known(tmp_path):
    """Ten simulated observers on 16 images, and a folder of the true densities."""
    random, densities, rows = np.random.RandomState(0), {}, []
    for id in map("i{}".format, range(16)):
        save_image(tmp_path / "study/images" / f"{id}.png", np.zeros(simulated.SHAPE, np.uint8))
        densities[id] = simulated.SCENES["objects of all sizes"](random)
        points = simulated.look(densities[id], np.zeros(10), 8, random)
        rows.append(pd.DataFrame(points.columns()).assign(image=id))
    pd.concat(rows).to_csv(tmp_path / "study/fixations.csv", index=False)
    (tmp_path / "study/dataset.toml").write_text(f"sigma = {simulated.SIGMA}\n")
    return save_logs("true", densities), tmp_path / "study"


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
def test_its_interval_holds_the_score_of_the_true_density(known, protocol):
    true, study = known
    result = sb.evaluate([true, "human-ceiling"], study, protocol=protocol, out="result")
    row, means = sb.Result.load("result").record["models"][1], result.means()
    assert means["human-ceiling"]["cc"] == pytest.approx(means["true"]["cc"], abs=0.03)
    assert set(result.metrics) - set(row["metrics"]) <= {"auc_borji", "kl", "ig"}
    for metric in row["metrics"]:
        low, high = row["intervals"][metric]
        assert low < means["true"][metric] < high, metric
    assert "left out kl, ig: it depends on" in str(result)
    assert "[{:.3f}, {:.3f}]".format(*row["intervals"]["cc"]) in str(result)
    assert "scored against all observers" in str(result)


def test_alone_it_has_only_its_own_columns(known):
    assert sb.evaluate("human-ceiling", known[1], ["kl", "cc"], limit=2).metrics == ["cc"]
    with pytest.raises(sb.BenchError, match="human-ceiling has no kl: it depends"):
        sb.evaluate("human-ceiling", known[1], ["kl"])


def test_too_few_observers_give_no_estimate_and_cost_no_image(study):
    study.write_table([row for row in study.rows if row[0] != "d" or row[1] == "s0"])
    result = sb.evaluate([study.maps_folder, "human-ceiling"], study.folder, ["cc"], out="result")
    assert result.means()["human-ceiling"] == {}
    assert "takes 5 observers" in str(result)
    assert result.record["dataset"]["images"] == 6
    assert sb.Result.load("result").values == result.values


def test_an_image_of_two_observers_is_left_out_of_every_row(known):
    table = pd.read_csv(path := known[1] / "fixations.csv")
    table.query("image != 'i1' or subject < 2").to_csv(path, index=False)
    result = sb.evaluate(["gaussian", "human-ceiling"], known[1], ["cc"], limit=3)
    assert result.record["excluded"]["images"] == {"i1": "too few observers for the human rows"}


def test_it_has_no_cc_against_densities_that_it_did_not_make(known):
    dataset = sb.load_dataset(known[1])
    for stimulus in dataset.stimuli:
        np.save(stimulus.id, sb.human_density(dataset, stimulus.id, sigma=20))
    maps = {s.id: known[1].parent / f"{s.id}.npy" for s in dataset.stimuli}
    result = sb.evaluate("human-ceiling", replace(dataset, densities=maps), ["cc", "nss"], limit=2)
    assert result.metrics == ["nss"]


def test_each_level_has_the_ceiling_of_its_own_run():
    options = {"metrics": ["cc", "sauc"], "limit": 4}
    curve = sb.evaluate("human-ceiling", "demo", by="index", fixations="1:2", **options)
    run = sb.evaluate("human-ceiling", "demo", fixations="2:2", **options)
    level = curve.record["curves"][0]["levels"][1]
    assert level["mean"] == pytest.approx(run.means()["human-ceiling"]["cc"])
    assert [level["low"], level["high"]] == pytest.approx(
        run.record["models"][0]["intervals"]["cc"]
    )
