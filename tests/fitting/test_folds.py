"""Cross-validation with `--folds`."""

import numpy as np
import pytest
from scipy import ndimage

import saliency_bench as sb
from saliency_bench.imaging.partition import assign_folds
from tests.fitting.support import LEARNER, with_copy
from tests.scoring.support import nss
from tests.support import make_study, write_plugin


def test_folds_predict_each_image_from_the_others(study):
    model = f"{write_plugin(LEARNER)}:Memory"
    result = sb.evaluate(model, study.folder, ["nss"], folds=6)
    others = np.zeros((64, 96))
    for id in list(study.maps)[1:]:
        for x, y in {(int(x), int(y)) for x, y in study.points(id)}:
            others[y, x] += 1
    expected = sb.metrics.nss(
        ndimage.gaussian_filter(others, 4, mode="constant"), study.points("007")
    )
    assert result.scores.nss[0] == pytest.approx(expected)
    assert (
        sb.evaluate(model, study.folder, ["nss"], folds=6, limit=1).scores.nss[0]
        == result.scores.nss[0]
    )


def test_folds_are_balanced_over_categories():
    stimuli = sb.load_dataset("demo").stimuli
    folds = assign_folds(stimuli, 3)
    for category in {stimulus.category for stimulus in stimuli}:
        assert np.bincount([folds[s.id] for s in stimuli if s.category == category]).tolist() == [
            2,
            2,
            2,
        ]


def test_folds_keep_copies_together(study):
    with_copy(study, study.folder / "images" / "e.png", "f")
    model = f"{write_plugin(LEARNER)}:Memory"
    with pytest.raises(sb.BenchError, match="the 5 distinct images"):
        sb.evaluate(model, "study", ["nss"], folds=6)
    without = sb.evaluate(
        sb.fit(model, "study", "four", limit=4), "study", ["nss"], allow_overlap=True
    )
    folded = sb.evaluate(model, "study", ["nss"], folds=5)
    assert list(folded.scores.nss[4:]) == list(without.scores.nss[4:])


def test_fits_for_folds_follow_the_data_and_sigma(tmp_path):
    def run(**options):
        return nss("center-bias", "s", folds=2, **options)

    make_study(tmp_path / "s")
    before = run()
    study = make_study(tmp_path / "s")
    study.write_table([(id, who, x if id == "007" else 96 - x, y) for id, who, x, y in study.rows])
    assert before[0] != run()[0] == run(cache=False)[0]
