"""The dataset that feeds a training loop."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from saliency_bench import torch as sbt
from tests.support import ROOT, correlation, make_study


@pytest.mark.parametrize("size", [(5, 7), (128, 100), None])
def test_resizing_loses_no_fixation(study, size):
    for item in sbt.FixationDataset(study.folder, size=size):
        height, width = size or (64, 96)
        x, y = np.transpose(study.points(item["id"]))
        expected, *_ = np.histogram2d(y, x, (height, width), [(0, 64), (0, 96)])
        assert item["points"].sum() == 24
        assert np.abs(item["points"].numpy() - expected).sum() <= 2  # One may lie on an edge.
        assert item["density"].sum() == pytest.approx(1)
    assert sbt.FixationDataset(study.folder, size=size, fixations="2:3")[0]["points"].sum() == 8


def test_workers_flip_the_image_and_its_truth_together(study):
    plain = {item["id"]: item for item in sbt.FixationDataset(study.folder, size=(32, 48))}
    torch.manual_seed(0)
    flipping, seen = sbt.FixationDataset(study.folder, size=(32, 48), flip=True), set()
    for item in torch.utils.data.DataLoader(flipping, None, sampler=[*range(6)] * 3, num_workers=2):
        own = plain[item["id"]]
        seen.add(flipped := not item["image"].equal(own["image"]))
        for key in ("image", "density", "points"):
            assert item[key].equal(own[key].flip(-1) if flipped else own[key])
        assert correlation(item["image"][0], item["density"]) > 0.5
    assert seen == {False, True}


def test_the_example_goes_from_training_to_a_table(tmp_path):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "paper.md").read_text("utf-8"), re.S)[
        1
    ]
    make_study(tmp_path / "study")
    for real, small in {
        '"osie", "fit"': '"demo", "train"',
        '"osie", "val"': '"demo", "train"',
        "osie:fit": "demo:train",
        "osie:test": "demo:test",
        '"mit1003"': '"study"',
    }.items():
        assert real in code
        code = code.replace(real, small)
    Path("train.py").write_text(code)
    runpy.run_path("train.py", run_name="__main__")
    table = Path("paper/datasets-mit.tex").read_text("utf-8")
    assert re.search(r"(?m)^Ours & .* & 0\.008 & ", table)
    assert Path("paper/examples.pdf").read_bytes().startswith(b"%PDF")
