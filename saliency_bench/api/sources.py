"""From the models, saved maps and human rows that the user names to the sources of a plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.fitting.folds import FoldPredictor
from saliency_bench.fitting.overlap import guard_overlap
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.maps.prediction import Reading
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.models.scanpath import ScanpathModel
from saliency_bench.models.trainable import TrainableModel
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.saved_maps import FilePredictor
from saliency_bench.predictors.saved_scanpaths import TablePredictor, TableReading, holds_scanpaths
from saliency_bench.predictors.scanpaths import model_predictor
from saliency_bench.predictors.source import Source
from saliency_bench.registry.lineup import Entry, Maps, resolve_lineup
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.results import Result
from saliency_bench.scoring.plan import Plan
from saliency_bench.scoring.rows.ceiling import CeilingPredictor
from saliency_bench.scoring.rows.human_scanpaths import HumanPaths
from saliency_bench.scoring.rows.humans import HumanPredictor


@dataclass(frozen=True)
class SourceMaker:
    lineup: Mapping[str, Entry]
    reading: Reading = field(default_factory=Reading)
    tables: TableReading = field(default_factory=TableReading)
    folds: int | None = None
    allow_overlap: bool = False

    def sources(self, plan: Plan) -> list[Source]:
        """Each source is checked against the plan's images, and one error lists all faults."""
        sources, faults, stimuli = [], [], plan.stimuli()
        for label in self.lineup:
            try:
                sources.append(self._source(label, self.lineup[label], plan, stimuli))
            except BenchError as error:
                faults.append(str(error))
        if faults:
            raise BenchError("\n".join(faults))
        return sources

    def score(self, plan: Plan, metrics: Sequence[Metric]) -> Result:
        return plan.score(self.sources(plan), metrics, self.remake)

    def remake(self, source: Source, plan: Plan) -> Source:
        """The source under another plan, which differs only if it is made from the fixations."""
        if isinstance(source.predictor, HumanPredictor | HumanPaths | FoldPredictor):
            return self._source(source.label, self.lineup[source.label], plan, plan.stimuli())
        return source

    def _source(self, label: str, entry: Entry, plan: Plan, stimuli: Sequence[Stimulus]) -> Source:
        truth, dataset, runtime = plan.truth, plan.truth.dataset, plan.runtime
        if isinstance(entry, str):
            kind = CeilingPredictor if entry == "human-ceiling" else HumanPredictor
            return Source.of(
                (HumanPaths if truth.protocol.task == "scanpath" else kind)(label, entry, truth)
            )
        if isinstance(entry, Maps) and holds_scanpaths(entry.path):
            if truth.protocol.task != "scanpath":
                raise BenchError(f"{entry.path} holds scanpaths, so it needs --protocol scanpath.")
            return Source.of(TablePredictor(label, entry.path, dataset, stimuli, self.tables))
        if isinstance(entry, Maps):
            files = FilePredictor(label, entry, dataset, stimuli, self.reading, runtime)
            return Source.of(files)
        if self.folds is not None and isinstance(entry.model, TrainableModel):
            return self._cross_validated(entry, self.folds, plan, stimuli)
        base = None
        if isinstance(entry.model, ScanpathModel) and (name := entry.model.base_model()):
            (below,) = resolve_lineup(name, {}, Reading()).items()
            if isinstance(below[1], str):
                raise BenchError(f"{label} needs the map of a model, and {name} is no model.")
            base = self._source(*below, plan, stimuli)
        model = model_predictor(entry, runtime, self.reading, base)
        overlap = guard_overlap(model, dataset, stimuli, allow=self.allow_overlap)
        return Source.of(model, overlap, _degrees(entry, stimuli))

    def _cross_validated(
        self, spec: ModelSpec, count: int, plan: Plan, stimuli: Sequence[Stimulus]
    ) -> Source:
        # The folds cover the whole split, so that --limit changes no image's score.
        split = replace(plan, limit=None).stimuli()
        folded = FoldPredictor(spec, plan.truth, split, count, plan.runtime, self.reading)
        # The weights that a fit starts from may have seen its held-out images.
        dataset, allow = plan.truth.dataset, self.allow_overlap
        found = [
            guard_overlap(model, dataset, folded.share_of(model, stimuli), allow=allow)
            for model in folded.models
        ]
        seen = sum(one.facts["overlap"] for one in found)
        overlap = Description(
            {**found[0].facts, "overlap": seen},
            [f"trained on {seen} of these images, so its scores are inflated"] if seen else [],
            [mark for one in found for mark in one.marks],
        )
        return Source.of(folded, overlap, _degrees(spec, stimuli))


def _degrees(spec: ModelSpec, stimuli: Sequence[Stimulus]) -> Description:
    if not spec.model.traits.uses_degrees:
        return Description()
    given = spec.parameters().get("pixels_per_degree")
    scales = sorted({given or stimulus.pixels_per_degree or 0 for stimulus in stimuli} - {0})
    note = f"uses {abridged((f'{scale:g}' for scale in scales), 3)} pixels per degree"
    unknown = "without pixels_per_degree, images are taken to span as much as its training images"
    return Description(notes=[note if scales else unknown])
