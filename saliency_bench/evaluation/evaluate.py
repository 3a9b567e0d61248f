"""`evaluate`: from models and a dataset to a result."""

import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from saliency_bench.core.errors import BenchError
from saliency_bench.evaluation.conversion import ConvertedSource
from saliency_bench.evaluation.derived import DensitySource
from saliency_bench.evaluation.fitting import cross_fitted
from saliency_bench.evaluation.gallery import with_gallery
from saliency_bench.evaluation.ground import DatasetTruth
from saliency_bench.evaluation.humans import HumanSource
from saliency_bench.evaluation.loaded import LoadedModel, Sizing
from saliency_bench.evaluation.map_source import MapSource
from saliency_bench.evaluation.model_source import ModelSource
from saliency_bench.evaluation.record import assemble
from saliency_bench.evaluation.runner import Row, score_rows
from saliency_bench.evaluation.selection import (
    Entrant,
    Maps,
    possible_metrics,
    requested_metrics,
    resolve_entrants,
)
from saliency_bench.evaluation.source import Source
from saliency_bench.execution import Executor
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.models.runtime import Runtime
from saliency_bench.models.trainable import TrainableModel
from saliency_bench.registry.datasets import DatasetLike, load_with_ground_truth
from saliency_bench.registry.models import ModelSpec
from saliency_bench.registry.plugins import import_file
from saliency_bench.results import Result

# A GPU waits while images are decoded, so it is fed by more threads than there may be cores.
_FEWEST_GPU_JOBS = 8


def evaluate(
    models: object,
    dataset: DatasetLike,
    metrics: Sequence[str | Metric] | None = None,
    *,
    protocol: str = "mit",
    split: str | None = None,
    limit: int | None = None,
    sigma: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    folds: int | None = None,
    allow_overlap: bool = False,
    stretch: bool = False,
    convert: bool = False,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    cluster: str | None = None,
    cache: bool = True,
    data_dir: str | Path | None = None,
    out: str | os.PathLike[str] | None = None,
    gallery: bool | None = None,
) -> Result:
    """Score one model, a list of them, or a mapping from labels to models.

    A model is a name, a parameter file, a fitted folder, `file.py:Name`, a folder or zip of maps,
    a `Model`, a torch module, or any callable from an image to a map. The keywords are the
    options of `bench run`. `gallery` keeps thumbnails for a report, by default if `out` is given.
    """
    rules, limit = get_protocol(protocol), limit if limit is None else operator.index(limit)
    asked = requested_metrics(metrics or (), rules)
    entrants = resolve_entrants(models, parameters or {})
    specs = [entrant for entrant in entrants.values() if isinstance(entrant, ModelSpec)]
    if folds is not None and not any(isinstance(spec.model, TrainableModel) for spec in specs):
        raise BenchError("--folds refits trainable models, and none of these is one.")
    uses_torch = any(spec.model.uses_torch for spec in specs)
    runtime = Runtime.detect(device, precision, jobs, cache=cache, uses_torch=uses_torch)
    if jobs is None and runtime.device != "cpu":
        runtime = replace(runtime, jobs=max(runtime.jobs, _FEWEST_GPU_JOBS))
    if out is not None:
        Path(out).expanduser().mkdir(parents=True, exist_ok=True)  # Fail now, not after an hour.
    ground = DatasetTruth(load_with_ground_truth(dataset, data_dir), rules, sigma, runtime.cache)
    run = Run(ground, runtime, split, limit, folds, allow_overlap, stretch, convert, cluster)
    result = run.score(entrants, asked, gallery=out is not None if gallery is None else gallery)
    if out is not None:
        result.save(out)
    runtime.cache.finish()
    return result


@dataclass(frozen=True)
class Run:
    ground: DatasetTruth
    runtime: Runtime
    split: str | None = None
    limit: int | None = None
    folds: int | None = None
    allow_overlap: bool = False
    stretch: bool = False
    convert: bool = False
    cluster: str | None = None

    def score(
        self, entrants: Mapping[str, Entrant], asked: Sequence[Metric], *, gallery: bool = False
    ) -> Result:
        ground, cache = self.ground, self.runtime.cache
        chosen = ground.dataset.select(self.split, self.limit)
        excluded = {s.id: "no fixations" for s in chosen if not ground.has_truth(s)}
        stimuli = self._remaining(chosen, excluded)
        possible_metrics(asked, ground, with_ig=False)  # Refuse before any fold is fitted.
        sources = self._sources(entrants, stimuli)
        excluded |= {
            s.id: "only one observer" for s in stimuli if not all(x.covers(s) for x in sources)
        }
        stimuli = self._remaining(stimuli, excluded)

        with_ig = self.convert or any(source.output == "density" for source in sources)
        metrics, left_out = possible_metrics(asked, ground, with_ig=with_ig)
        specs = [entrant for entrant in entrants.values() if isinstance(entrant, ModelSpec)]
        executor = Executor(
            self.runtime.jobs,
            self.cluster,
            split_torch=all(spec.model.thread_safe for spec in specs),
            worker_setup=[partial(import_file, spec.file) for spec in specs if spec.file],
        )
        rows = [self._row(source, metrics, executor) for source in sources]
        if any(m.name == "ig" for m in metrics) and all(r.source.output == "map" for r in rows):
            raise _needs_density(rows[0].source)
        empty = score_rows(rows, stimuli, ground, executor, cache)
        excluded |= {s.id: "no fixations" for s in stimuli if s.id in empty}
        result = assemble(
            rows,
            metrics,
            self._remaining(stimuli, excluded),
            ground,
            split=self.split,
            limit=self.limit,
            excluded_images=excluded,
            excluded_metrics=left_out,
            cache=cache,
        )
        return with_gallery(result, rows, ground, executor, cache) if gallery else result

    def _remaining(
        self, stimuli: Sequence[Stimulus], excluded: Mapping[str, str]
    ) -> list[Stimulus]:
        remaining = [stimulus for stimulus in stimuli if stimulus.id not in excluded]
        if not remaining:
            reasons = " or ".join(sorted(set(excluded.values())))
            raise BenchError(f"Nothing to score: each chosen image has {reasons}.")
        return remaining

    def _sources(
        self, entrants: Mapping[str, Entrant], stimuli: Sequence[Stimulus]
    ) -> list[Source]:
        sources, faults = [], []
        for label, entrant in entrants.items():
            try:
                sources.append(self._source(entrant, stimuli))
                sources[-1].label = label
            except BenchError as error:
                faults.append(str(error))
        if faults:
            raise BenchError("\n".join(faults))
        return sources

    def _source(self, entrant: Entrant, stimuli: Sequence[Stimulus]) -> Source:
        ground, sizing = self.ground, Sizing(self.ground.protocol.resize, self.stretch)
        if isinstance(entrant, Source):
            return entrant
        if isinstance(entrant, str):
            return HumanSource(entrant, ground)
        if isinstance(entrant, Maps):
            return MapSource(entrant.path, ground.dataset, stimuli, sizing)
        specs, folds = [entrant], None
        if self.folds is not None and isinstance(entrant.model, TrainableModel):
            # Folds cover the whole split, so that --limit changes no image's score.
            images = [s for s in ground.dataset.select(self.split) if ground.has_truth(s)]
            specs, folds = cross_fitted(entrant, ground, images, self.runtime, self.folds)
        models = [LoadedModel(spec, self.runtime, sizing) for spec in specs]
        source = ModelSource(entrant.label, models, folds)
        source.check_training(ground.dataset, stimuli, self.allow_overlap)
        return source

    def _row(self, source: Source, metrics: Sequence[Metric], executor: Executor) -> Row:
        wants_ig = any(metric.name == "ig" for metric in metrics)
        if source.output == "density":
            source = DensitySource(source, self.ground, metrics)
            if any(metric.derived == "shuffled" for metric in metrics):
                source.learn_mean(executor, self.runtime.cache)
        elif source.output == "map" and wants_ig:
            if self.convert and not isinstance(source, HumanSource):
                source = ConvertedSource(source, self.ground, executor)
            else:
                metrics = [metric for metric in metrics if metric.name != "ig"]
        return Row(source, metrics)


def _needs_density(source: Source) -> BenchError:
    return BenchError(
        f"ig is for densities, and {source.label} gives ordinary maps. Pass --convert to turn them "
        "into densities by a cross-validated fit."
    )
