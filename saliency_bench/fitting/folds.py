"""Cross-validation: each image is predicted by a model fitted on the other folds."""

from collections.abc import Sequence
from dataclasses import replace

from saliency_bench.execution.runtime import Runtime
from saliency_bench.fitting.fit import fitted_on
from saliency_bench.fitting.overlap import identify
from saliency_bench.fitting.training_set import TrainingSet
from saliency_bench.imaging.fingerprint import group_copies
from saliency_bench.imaging.partition import assign_folds
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.maps.prediction import Prediction, Reading
from saliency_bench.predictors.base import Description, Predictor
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.predictors.scanpaths import model_predictor
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.scoring.ground_truth import DatasetTruth


def copy_groups(stimuli: Sequence[Stimulus], runtime: Runtime) -> list[int]:
    """A number for each image, which its copies share."""
    return group_copies([image.fingerprint for image in identify(stimuli, runtime)])


class FoldPredictor(Predictor):
    def __init__(
        self,
        spec: ModelSpec,
        truth: DatasetTruth,
        stimuli: Sequence[Stimulus],
        count: int,
        runtime: Runtime,
        reading: Reading,
    ) -> None:
        self._folds = folds = assign_folds(stimuli, count, copy_groups(stimuli, runtime))
        # Every image is seen by several fits, so its features are worth keeping.
        fitting = replace(runtime, searching=True)
        rest = (
            TrainingSet(truth, [s for s in stimuli if folds[s.id] != fold], "other folds")
            for fold in range(count)
        )
        self.models = [
            model_predictor(fitted_on(spec, images, fitting), runtime, reading) for images in rest
        ]
        super().__init__(spec.label, self.models[0].output)
        self.scheduling = self.models[0].scheduling

    def share_of(self, model: ModelPredictor, stimuli: Sequence[Stimulus]) -> list[Stimulus]:
        return [stimulus for stimulus in stimuli if self._model_for(stimulus) is model]

    def key(self, stimulus: Stimulus) -> object | None:
        return self._model_for(stimulus).key(stimulus)

    def describe(self) -> Description:
        first, count = self.models[0].describe(), len(self.models)
        facts = {
            "parameters": {k: v for k, v in first.facts["parameters"].items() if k != "weights"},
            "weight_hashes": [model.weight_hashes for model in self.models],
            "folds": count,
        }
        return first + Description(facts, [f"cross-validated in {count} folds"])

    def covers(self, stimulus: Stimulus) -> bool:
        return stimulus.id in self._folds

    def prepare(self, stimuli: Sequence[Stimulus]) -> None:
        for model in self.models:
            model.prepare(self.share_of(model, stimuli))

    def keep(self, stimuli: Sequence[Stimulus]) -> None:
        for model in self.models:
            model.keep(self.share_of(model, stimuli))

    def compute(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        return self._model_for(stimulus).compute(stimulus, picture)

    def _model_for(self, stimulus: Stimulus) -> ModelPredictor:
        return self.models[self._folds[stimulus.id]]
