"""The built-in models score as tests/data/baselines records."""

import pytest

import saliency_bench as sb
from saliency_bench.models.parts.pretrained import DETR, DINOV2_SMALL, VGG16
from tests.support import DATA, needs_weights


@pytest.mark.parametrize("baseline", ["classic", "deep"])
def test_built_in_models_score_as_they_did(bench, baseline):
    if baseline == "deep":
        needs_weights(VGG16, DINOV2_SMALL, DETR)
    folder = DATA / "baselines" / baseline
    bench(*(folder / "command.txt").read_text().split()[1:], "--out", "new")
    # Other CPUs round differently, which moves a thresholded AUC by a whole fixation at a time.
    loose = [
        f"--tolerance={metric}=0.02" for metric in sb.Result.load(folder).metrics if "auc" in metric
    ]
    bench("compare", folder, "new", "--tolerance=0.005", *loose)
