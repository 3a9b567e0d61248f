"""The fit of a user's model stays with the code that made it."""

import shutil
from pathlib import Path

import numpy as np

import saliency_bench as sb
from tests.predictors.support import experiment, sign

LEARNER = """
import saliency_bench as sb

class Learner(sb.TrainableModel):
    def fit(self, examples, runtime):
        import utils
        with open("fits.log", "a") as log:
            log.write("x")
        return {"weight": np.array(utils.WEIGHT + 0.0 * examples[0].picture().pixels.sum())}

    def predict(self, image):
        return 300 + image.mean(axis=2) * self.fitted().arrays()["weight"]
"""


def test_folds_are_fitted_again_unless_reused(study):
    for weight, reuse in ((1, False), (1, True), (-1, False)):
        experiment("a", LEARNER, weight)
        assert sign("a/m.py:Learner", study, folds=2, reuse=reuse) == [weight]
    assert len(Path("fits.log").read_text()) == 4


def test_a_fit_moves_with_its_code_or_without_it(study):
    experiment("a", LEARNER, 1)
    sb.fit("a/m.py:Learner", study.folder, "a/fit")
    shutil.copytree("a/fit", "alone")
    assert sign("alone", study, allow_overlap=True) == [1]
    Path("a").rename("b")
    assert sign("b/fit", study, allow_overlap=True) == [1]


def test_two_classes_in_memory_get_their_own_folds(study):
    class Plus(sb.TrainableModel):
        def fit(self, examples, runtime):
            return {"weight": np.array(1)}

        def predict(self, image):
            return 300 + image.mean(axis=2) * self.fitted().arrays()["weight"]

    class Minus(Plus):
        def fit(self, examples, runtime):
            return {"weight": np.array(-1)}

    assert sign([Plus, Minus], study, folds=2) == [1, -1]
