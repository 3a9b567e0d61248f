"""The two rows that give scanpath scores a scale: other observers, and other images."""

import zlib

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction
from saliency_bench.predictors.base import Description, Predictor
from saliency_bench.predictors.scanpaths import GIVEN_PATHS, GivenPaths
from saliency_bench.scoring.ground_truth import DatasetTruth
from saliency_bench.scoring.trials import trials_of

REFERENCE_ROWS = {
    "human-one": "the other observers of the same image",
    "other-image": "the observers of this image, though its paths come from other images",
}
_OTHER_PATHS = 15


class HumanPaths(Predictor):
    def __init__(self, label: str, name: str, truth: DatasetTruth) -> None:
        super().__init__(label, GIVEN_PATHS)
        if name not in REFERENCE_ROWS:
            raise BenchError(
                f"{name} has no scanpaths. Protocol scanpath always adds its own human rows: "
                f"{' and '.join(REFERENCE_ROWS)}."
            )
        self.name, self._truth = name, truth
        self._ids = sorted(truth.fixated)
        self._shared = {
            id
            for id, (points, _) in truth.fixated.items()
            if points.subject is not None and len(np.unique(points.subject)) > 1
        }

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        if self.name == "human-one":
            paths = [trial.path for trial in trials_of(self._truth.fixated[stimulus.id][0])]
        else:
            paths = self._from_other_images(stimulus)
        return GivenPaths(np.empty(0), paths=paths)

    def key(self, stimulus: Stimulus) -> object:
        return self.name

    def describe(self) -> Description:
        facts = {"kind": "human", "model": self.name, "scored_against": REFERENCE_ROWS[self.name]}
        return Description(facts)

    def covers(self, stimulus: Stimulus) -> bool:
        """If no image has two observers, the row stays empty and the models are still scored."""
        return self.name != "human-one" or stimulus.id in self._shared or not self._shared

    def _from_other_images(self, stimulus: Stimulus) -> list[Array]:
        """Random trials on any other images of the dataset, stretched to this image's size."""
        generator, paths = np.random.RandomState(zlib.crc32(stimulus.id.encode())), list[Array]()
        while len(paths) < _OTHER_PATHS and len(self._ids) > 1:
            if (id := self._ids[generator.randint(len(self._ids))]) != stimulus.id:
                points, (height, width) = self._truth.fixated[id]
                trials = list(trials_of(points))
                scale = stimulus.shape[1] / width, stimulus.shape[0] / height, 1
                paths.append(trials[generator.randint(len(trials))].path * scale)
        return paths
