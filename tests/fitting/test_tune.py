"""Searching for a model's parameters with `bench tune`."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

import saliency_bench as sb
from tests.support import make_study, write_plugin

SEARCHABLE = """
import os
import saliency_bench as sb

class Spot(sb.Model):
    power: float = 0.1

    def predict(self, image):
        with open("calls.log", "a") as log:
            log.write("x")
        if os.path.exists("fail") and os.path.getsize("calls.log") > 30:
            raise RuntimeError("power cut")
        return (image.mean(axis=2) / 255) ** self.power

    def search_space(self, training_images):
        return [sb.Stage("power", lambda trial, _: {"power": trial.suggest_float("power", 0.1, 6)})]
"""


def test_tune_improves_resumes_and_writes_a_usable_file(bench, study):
    command = "tune", "-m", f"{write_plugin(SEARCHABLE)}:Spot", "-d", study.folder, "--trials", 12
    Path("fail").touch()
    assert "power cut" in bench(*command, code=2).err
    Path("fail").unlink()
    bench(*command, "--reuse")
    # Twelve trials and the start, of six images each; only the failed trial ran twice.
    assert len(Path("calls.log").read_text()) == 13 * 6 + 6
    result = sb.evaluate(["Spot-tuned.toml", "plugin.py:Spot"], study.folder, ["kl"])
    assert result.summary().kl["Spot-tuned"] < result.summary().kl["Spot"] - 0.5
    assert "tuned on study" in str(result)


def test_tune_keeps_to_the_train_split(bench):
    assert (
        "On 20 held-out images" in bench("tune", "-m", "gaussian", "-d", "demo", "--trials", 2).out
    )
    assert tomllib.loads(Path("gaussian-tuned.toml").read_text())["tuned_on"] == "demo:train"
    assert "no search space" in bench("tune", "-m", "bms", "-d", "demo", code=2).err


def test_edn_searches_single_networks_and_then_blends(tmp_path):
    study = make_study(tmp_path / "s", ids="abc")
    tuned = sb.tune("edn", study.folder, "auc_judd", trials=1, holdout=3)
    singles = {t.stage: t.parameters["networks"][0] for t in tuned.trials if t.stage[0] == "L"}
    assert {
        stage: f"L{len(n['layers'])} {n['colour'].upper()}" for stage, n in singles.items()
    } == {
        f"L{depth} {colour}": f"L{depth} {colour}"
        for depth in (1, 2, 3)
        for colour in ("RGB", "YUV")
    }
    (blend,) = (trial for trial in tuned.trials if trial.stage == "blend")
    assert all(network in singles.values() for network in blend.parameters["networks"])
    assert np.isfinite(sb.load_model(tuned.path).predict(study.folder / "images" / "a.png")).all()


def test_the_tuned_file_has_weights_fitted_to_the_data_that_chose_it(tmp_path):
    study = make_study(tmp_path / "s", ids="abcdefghij")
    study.write_table([(id, who, 5 + x % 6, 5 + y % 6) for id, who, x, y in study.rows])
    tuned = sb.tune("center-bias", study.folder, "nss", trials=4)
    scored = sb.evaluate(tuned.path, study.folder, ["nss"]).scores.nss.mean()
    assert scored > 4
    assert scored == pytest.approx(tuned.trials[0].score, rel=0.15)
