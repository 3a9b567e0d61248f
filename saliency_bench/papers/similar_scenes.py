"""Section 3 of the iSEEL paper: does a similar scene's human density predict better?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from saliency_bench.core.errors import BenchError
from saliency_bench.execution.runtime import Runtime
from saliency_bench.fitting.folds import copy_groups
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction, Reading, make_prediction
from saliency_bench.models.parts.gist import gist
from saliency_bench.predictors.base import Description, Predictor
from saliency_bench.scoring.ground_truth import DatasetTruth


class BorrowedDensity(Predictor):
    """Predicts each image with the human density of another."""

    def __init__(self, label: str, truth: DatasetTruth, partners: Mapping[str, Stimulus]) -> None:
        super().__init__(label)
        self._ground, self._partners = truth, partners

    def key(self, stimulus: Stimulus) -> object:
        return "density of", self._partners[stimulus.id].id

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        density = self._ground.density(self._partners[stimulus.id])
        stretched = make_prediction(
            density, stimulus.shape, Reading("map", "bilinear", stretch=True)
        )
        return Prediction(stretched.values)

    def describe(self) -> Description:
        return Description({"kind": "borrowed density"})


def most_and_least_similar(truth: DatasetTruth, runtime: Runtime) -> Sequence[BorrowedDensity]:
    """Pair each image with the dataset's nearest and farthest image, by their GIST distance."""
    stimuli = [stimulus for stimulus in truth.dataset.stimuli if truth.has_truth(stimulus)]

    def describe(stimulus: Stimulus) -> Any:
        key = ("gist", stimulus.content_hash)
        return runtime.cache.remember(key, lambda: gist(Picture(stimulus).pixels))

    descriptors = np.stack(list(runtime.map(describe, stimuli, "Computing GIST")))
    identities = np.array(copy_groups(stimuli, runtime))
    if len(set(identities)) < 3:
        raise BenchError("Similar and dissimilar pairs need at least three different images.")
    nearest, farthest = {}, {}
    for stimulus, descriptor, identity in zip(stimuli, descriptors, identities, strict=True):
        distances = np.linalg.norm(descriptors - descriptor, axis=1)
        distances[identities == identity] = np.nan
        nearest[stimulus.id] = stimuli[np.nanargmin(distances)]
        farthest[stimulus.id] = stimuli[np.nanargmax(distances)]
    return BorrowedDensity("most similar", truth, nearest), BorrowedDensity(
        "least similar", truth, farthest
    )
