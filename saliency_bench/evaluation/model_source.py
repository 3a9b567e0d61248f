"""Models as rows, and the guard against scoring them on their training images."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.datasets.base import Dataset
from saliency_bench.evaluation.loaded import LoadedModel, Prediction
from saliency_bench.evaluation.source import Source
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.models.base import Training
from saliency_bench.models.runtime import Runtime
from saliency_bench.registry.models import BUILT_IN


class ModelSource(Source):
    """One model for all images or, under cross-validation, one for each fold."""

    def __init__(
        self, label: str, models: Sequence[LoadedModel], folds: Mapping[str, int] | None = None
    ) -> None:
        super().__init__(label, models[0].model.output)
        self.models, self._folds = models, folds
        self._overlap = 0
        self.light = models[0].spec.code_hash == BUILT_IN and not models[0].model.uses_torch
        if caveat := models[0].model.caveat:
            self.notes.append(caveat)
        if tuned_on := models[0].spec.tuned_on:
            self.notes.append(
                f"parameters tuned on {tuned_on}; scores on those images are optimistic"
            )

    def model_for(self, stimulus: Stimulus) -> LoadedModel:
        return self.models[0 if self._folds is None else self._folds[stimulus.id]]

    def key(self, stimulus: Stimulus) -> object | None:
        loaded = self.model_for(stimulus)
        return loaded.fingerprint and (loaded.fingerprint, loaded.sizing.stretch)

    def covers(self, stimulus: Stimulus) -> bool:
        return self._folds is None or stimulus.id in self._folds

    def prepare(self, stimuli: Sequence[Stimulus]) -> None:
        for stimulus in stimuli:
            if not self.model_for(stimulus).has_response(stimulus.content_hash):
                self.model_for(stimulus).load()

    def predict(self, stimulus: Stimulus, picture: Picture) -> Prediction:
        loaded = self.model_for(stimulus)
        scope = loaded.spec.reads.scope if loaded.spec.reads else None
        with scope.turn() if scope else nullcontext():
            return loaded.prediction(picture)

    def check_training(self, dataset: Dataset, stimuli: Sequence[Stimulus], allow: bool) -> None:
        """Refuse, mark or explain the row if a model has seen images that it is to predict."""
        seen: list[str] = []
        training = None
        for loaded in self.models:
            if training := loaded.model.training():
                own = [stimulus for stimulus in stimuli if self.model_for(stimulus) is loaded]
                seen += trained_on(training, dataset.name, own, loaded.runtime)
        if training is None:
            return
        origin = training.dataset + " (simulated)" * training.simulated
        share = f"{len(seen)} of these {len(stimuli)} images"
        meant_for = self.models[0].spec.meant_for
        if meant_for not in (None, training.dataset.partition(":")[0]):
            self.marks.append(f"fitted on {training.dataset}")
            self.notes.append(f"these parameters are meant for a fit on {meant_for}; see bench fit")
        if not seen:
            folds = f"cross-validated in {len(self.models)} folds"
            self.notes.append(folds if self._folds else f"fitted on {origin}; none of these images")
        elif training.leaves_one_out:
            self.notes.append(
                f"leave-one-out: fitted on {origin}, including {share}; each is predicted without "
                "anything learned from it"
            )
        elif allow:
            self._overlap = len(seen)
            self.marks.append("overlap")
            self.notes.append(f"trained on {share}, so its scores are inflated")
        else:
            raise BenchError(
                f"{self.label} was trained on {share} ({abridged(seen, 3)}; from {origin}), so its "
                "scores would be inflated. Score held-out images with --split, cross-validate with "
                "--folds K, or pass --allow-overlap, which marks the row."
            )

    def describe(self) -> dict[str, Any]:
        first = self.models[0]
        training = first.model.training()
        parameters = first.spec.parameters()
        if self._folds:
            parameters.pop("weights")
        return {
            "kind": "model",
            "model": first.spec.reference,
            "version": first.model.version,
            "citation": first.model.citation,
            "parameters": parameters,
            "code_hash": first.spec.code_hash,
            "weight_hashes": [m.weight_hashes for m in self.models]
            if self._folds
            else first.weight_hashes,
            **first.computed_with,
            "trained_on": training and training.dataset,
            "folds": len(self.models) if self._folds else None,
            "overlap": self._overlap,
        }


def trained_on(
    training: Training, dataset_name: str, stimuli: Sequence[Stimulus], runtime: Runtime
) -> list[str]:
    """The ids of those images whose file or pixels are among a model's training images."""
    if training.whole_dataset and training.dataset == dataset_name:
        return [stimulus.id for stimulus in stimuli]
    seen = {
        s.id
        for s in stimuli
        if s.content_hash in training.file_hashes or s.path.stem in training.names
    }
    unsure = [s for s in stimuli if s.id not in seen and s.shape in training.shapes]
    hashes = zip(unsure, pixel_hashes(unsure, runtime), strict=True)
    seen |= {stimulus.id for stimulus, known in hashes if known in training.pixel_hashes}
    return [stimulus.id for stimulus in stimuli if stimulus.id in seen]


def pixel_hashes(stimuli: Sequence[Stimulus], runtime: Runtime) -> list[str]:
    def pixel_hash(stimulus: Stimulus) -> str:
        key = ("pixel hash", stimulus.content_hash)
        return runtime.cache.remember(key, lambda: Picture(stimulus).pixel_hash)

    return list(runtime.map(pixel_hash, stimuli, "Hashing images"))
