"""Protocol `scanpath`: each predicted path is compared with each observer's path."""

import math
from collections.abc import Sequence
from statistics import median_high

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.metrics.catalogue import BUILT_IN_METRICS, Metric
from saliency_bench.predictors.base import Description
from saliency_bench.predictors.scanpaths import (
    GIVEN_PATHS,
    SCANPATH_MODELS,
    check_gives_scanpaths,
    scanpaths_of,
)
from saliency_bench.predictors.source import Source
from saliency_bench.scanpaths.all_pairs import score_pairs
from saliency_bench.scoring.rows.base import ImageScorer, OpenImage, Row, RowSetup
from saliency_bench.scoring.thumbnails import example_paths
from saliency_bench.scoring.trials import Trial, trials_of

_FEWEST_FOR_MULTIMATCH = 3


class ScanpathRow(Row):
    """A pair whose score is undefined is left out of its image's mean.

    If that leaves an image with no pair, the row has no such metric, since its mean would be over
    other images than those of the other rows.
    """

    def __init__(self, source: Source, setup: RowSetup) -> None:
        super().__init__(source, setup)
        check_gives_scanpaths(source)
        self._facts = source.description.facts
        if (gaps := self._facts.get("paths_with_gaps")) and self.truth.indices != (1, math.inf):
            raise BenchError(
                f"In {source.label}, the index of {gaps} path(s) skips a number, so it is unclear "
                "which fixations --fixations means. Number each path's fixations 1, 2, 3 and so on."
            )
        lacking, self._timed = dict[int, list[str]](), True
        self._own_lengths, self._human_lengths = list[int](), list[int]()
        for stimulus in filter(source.predictor.covers, setup.stimuli):
            trials, paths = self.human_trials(stimulus), self._paths_to_expect(stimulus)
            own, human = [len(path) for path in paths], [len(trial.path) for trial in trials]
            shorter = np.minimum.outer(human, own)[self.compared(trials, len(paths))]
            for fewest in (1, _FEWEST_FOR_MULTIMATCH):
                if not (shorter >= fewest).any():
                    lacking.setdefault(fewest, []).append(stimulus.id)
            self._timed &= all(np.isfinite(path[:, 2]).all() for path in paths)
            self._own_lengths += own
            self._human_lengths += human
        self.left_out = {m.name: why for m in setup.metrics if (why := self._why_not(m, lacking))}
        self.metrics = [metric for metric in setup.metrics if metric.name not in self.left_out]

    @classmethod
    def suits(cls, source: Source, setup: RowSetup) -> bool:
        return setup.truth.protocol.task == "scanpath"

    def scorer(self, image: OpenImage) -> ImageScorer:
        return _ScanpathScorer(self, image)

    def own_description(self) -> Description:
        sampling, own, human, notes = (
            self.setup.sampling,
            self._own_lengths,
            self._human_lengths,
            [],
        )
        count = {"predicted": len(own), "human": len(human)}
        count |= {"short_predicted": _count_short(own), "short_human": _count_short(human)}
        facts: dict[str, object] = {"scanpaths": count}
        if self.source.output != GIVEN_PATHS:
            facts["sampling"] = {k: getattr(sampling, k) for k in ("count", "length", "seed")}
            history = "" if self.source.output in SCANPATH_MODELS else ", drawn without history"
            notes.append(
                f"{sampling.count} scanpaths of {sampling.length} fixations for each image"
                f"{history} (seed {sampling.seed})"
            )
        if own and human and not 2 / 3 <= median_high(own) / median_high(human) <= 3 / 2:
            notes.append(
                f"its paths typically have {median_high(own)} fixations and the observers' "
                f"{median_high(human)}, which alone moves most scores; --fixations cuts both alike"
            )
        has_multimatch = any(metric.name.startswith("mm_") for metric in self.metrics)
        if has_multimatch and count["short_predicted"] + count["short_human"]:
            notes.append(
                f"MultiMatch leaves out paths of fewer than {_FEWEST_FOR_MULTIMATCH} fixations: "
                f"{count['short_predicted']:,} of its {count['predicted']:,}, and "
                f"{count['short_human']:,} of the observers' {count['human']:,}"
            )
        for why in dict.fromkeys(self.left_out.values()):
            names = (name for name in self.left_out if self.left_out[name] == why)
            notes.append(f"has no {abridged(names, 5)}: {why}")
        return Description(facts, notes)

    def metric_key(self, metric: Metric) -> str:
        sampling = self.setup.sampling
        return f"{metric.name} {sampling.count} {sampling.length} {sampling.seed}"

    def human_trials(self, stimulus: Stimulus) -> list[Trial]:
        return list(trials_of(self.truth.fixated[stimulus.id][0]))

    def compared(self, trials: Sequence[Trial], predicted: int) -> Array:
        """Which pairs of a human and a predicted path count. Nobody is compared with themselves."""
        if self._facts["kind"] == "human" and self._facts["model"] == "human-one":
            subjects = np.array([trial.subject for trial in trials])
            return np.asarray(subjects[:, None] != subjects)
        return np.ones((len(trials), predicted), np.bool_)

    def chosen_part(self, paths: Sequence[Array]) -> list[Array]:
        """`--fixations` cuts the predicted paths as it has already cut the observers'."""
        return list(paths) if self._facts["kind"] == "human" else self.truth.chosen_part(paths)

    def _paths_to_expect(self, stimulus: Stimulus) -> list[Array]:
        """The paths or, without running a model, stand-ins of their lengths."""
        source, sampling = self.source, self.setup.sampling
        if source.output == GIVEN_PATHS:
            given = source.predictor.compute(stimulus, Picture(stimulus))
            return self.chosen_part(scanpaths_of(given, stimulus, sampling))
        stand_in = np.full((sampling.length, 3), 1 if self._facts.get("durations") else np.nan)
        return self.chosen_part([stand_in] * sampling.count)

    def _why_not(self, metric: Metric, lacking: dict[int, list[str]]) -> str | None:
        if BUILT_IN_METRICS.get(metric.name) is not metric:
            return "a plug-in's metric scores maps"
        if 1 in lacking:
            return f"there is no pair of paths to compare on {abridged(lacking[1], 3)}"
        if "durations" in metric.needs and not self._timed:
            return "some or all of its fixations have no duration"
        if metric.name.startswith("mm_") and (ids := lacking.get(_FEWEST_FOR_MULTIMATCH)):
            return f"no pair of paths on {abridged(ids, 3)} has {_FEWEST_FOR_MULTIMATCH} fixations"
        return None


def _count_short(lengths: Sequence[int]) -> int:
    return sum(length < _FEWEST_FOR_MULTIMATCH for length in lengths)


class _ScanpathScorer(ImageScorer):
    def __init__(self, row: ScanpathRow, image: OpenImage) -> None:
        super().__init__(row, image)
        prediction = image.prediction(row.source)
        self.from_cache, self._events = prediction.from_cache, list(prediction.events)
        with row.source.naming(self.stimulus):
            self.paths = row.chosen_part(
                scanpaths_of(prediction, self.stimulus, row.setup.sampling)
            )
        self._trials = row.human_trials(self.stimulus)
        self._compared = row.compared(self._trials, len(self.paths))
        self._pairs: dict[str, Array] = {}

    def scores(self, metrics: Sequence[Metric], which: Array | None = None) -> dict[str, float]:
        """The mean over the pairs. With `which`, over those whose human path begins in it."""
        if lacking := [metric.name for metric in metrics if metric.name not in self._pairs]:
            humans = [trial.path for trial in self._trials]
            self._pairs |= score_pairs(humans, self.paths, self.stimulus.shape, lacking)
        counted, scores = self._compared, {}
        if which is not None:
            counted = counted & which[[trial.positions[0] for trial in self._trials], None]
        for name in (metric.name for metric in metrics):
            if (defined := counted & ~np.isnan(self._pairs[name])).any():
                scores[name] = float(self._pairs[name][defined].mean())
            elif which is None:
                raise BenchError(f"{name} is undefined for every pair of paths")
        return scores

    def events(self) -> list[str]:
        return self._events

    def thumbnail(self) -> bytes:
        return example_paths(self.paths, self.stimulus)
