"""From the chosen images of some datasets to a model's examples, and to the record of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from saliency_bench.core.errors import BenchError, refuse
from saliency_bench.core.files import digest
from saliency_bench.execution.runtime import Runtime
from saliency_bench.fitting.overlap import identify
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.protocol import MIT
from saliency_bench.models.trainable import Example
from saliency_bench.models.training_record import TrainingRecord
from saliency_bench.scoring.ground_truth import DatasetTruth


@dataclass(frozen=True)
class TrainingSet:
    truth: DatasetTruth
    stimuli: Sequence[Stimulus]
    part: str | None
    """What the record calls these images of the dataset."""

    @property
    def label(self) -> str:
        return ":".join(filter(None, [self.truth.dataset.name, self.part]))

    def key(self) -> object:
        dataset, truth = self.truth.dataset, self.truth
        facts = self.label, dataset.simulated, dataset.choice, truth.content_hash, truth.sigma
        return facts, [(stimulus.id, stimulus.pixels_per_degree) for stimulus in self.stimuli]


def gather(
    sets: Sequence[TrainingSet], runtime: Runtime, *, all_fixations: bool
) -> tuple[list[Example], TrainingRecord]:
    _check_distinct(sets)
    truths = [_for_fitting(one.truth, runtime, all_fixations) for one in sets]
    examples = [
        example
        for one, truth in zip(sets, truths, strict=True)
        for example in _examples(truth, one.stimuli)
    ]
    stimuli, hashes = [e.stimulus for e in examples], [truth.content_hash for truth in truths]
    return examples, TrainingRecord.on(
        " + ".join(one.label for one in sets),
        identify(stimuli, runtime),
        dataset_hash=hashes[0] if len(sets) == 1 else digest(hashes),
        choice=truths[0].dataset.choice,
        sigma=truths[0].sigma if len({truth.sigma for truth in truths}) == 1 else None,
        simulated=any(truth.dataset.simulated for truth in truths),
        shapes=sorted({stimulus.shape for stimulus in stimuli}),
    )


def _check_distinct(sets: Sequence[TrainingSet]) -> None:
    versions = {(one.truth.dataset.name, one.truth.content_hash) for one in sets}
    names = Counter(name for name, _ in versions)
    refuse("Two datasets have one name; rename a folder", [n for n in names if names[n] > 1])
    images = Counter((one.truth.dataset.name, s.id) for one in sets for s in one.stimuli)
    twice = {name for (name, _), count in images.items() if count > 1}
    refuse("The chosen parts of a dataset share images, which would count twice", sorted(twice))


def _for_fitting(truth: DatasetTruth, runtime: Runtime, all_fixations: bool) -> DatasetTruth:
    """A fit does not depend on the protocol that it is later scored under."""
    dataset = truth.dataset
    if all_fixations and dataset.detailed:
        dataset = dataset.detailed()
    if truth.protocol != MIT or dataset is not truth.dataset:
        truth = DatasetTruth(dataset, MIT, truth.sigma, runtime.cache)
    if truth.computes_density:
        truth.require_sigma("Fitting")
    return truth


def _examples(truth: DatasetTruth, stimuli: Sequence[Stimulus]) -> list[Example]:
    dataset = truth.dataset
    examples = [
        Example(s, (dataset.fixations or {}).get(s.id), partial(truth.density, s), dataset.name)
        for s in stimuli
        if truth.has_truth(s) and (truth.fixated or dataset.read_density(s).any())
    ]
    if not examples:
        raise BenchError(f"{dataset.name} has no fixations to fit to.")
    return examples
