"""One search for any model that declares a search space."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import optuna

from saliency_bench.core.progress import notice
from saliency_bench.fitting.fit import fitted_on
from saliency_bench.fitting.training_set import TrainingSet
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.maps.prediction import Reading
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.models.base import Stage
from saliency_bench.predictors.scanpaths import model_predictor
from saliency_bench.predictors.source import Source
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.scoring.plan import Plan

_RANDOM_TRIALS = 8
"""Each stage begins with this many random trials, which give TPE something to model."""


@dataclass(frozen=True)
class Trial:
    stage: str
    parameters: dict[str, Any]
    score: float
    seconds: float


class Search:
    """The sampler is seeded and each trial's outcome is cached, so a rerun replays to its end.

    Each trial of a trainable model is fitted on the `fitting` images. The plan's images score it.
    """

    def __init__(
        self,
        spec: ModelSpec,
        reading: Reading,
        fitting: Sequence[Stimulus],
        plan: Plan,
        metric: Metric,
    ) -> None:
        self._spec, self._reading, self._fitting = spec, reading, fitting
        self._plan, self._metric = plan, metric
        self._truth, self._runtime = plan.truth, plan.runtime
        self._sign = -1 if metric.higher_is_better else 1

    def run(self, count: int, minutes: float | None, seed: int) -> list[Trial]:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        stages = self._spec.model.search_space(len(self._fitting))
        total = sum(stage.share for stage in stages)
        done: list[Trial] = []
        for number, stage in enumerate(stages):
            seconds = 60 * minutes * stage.share / total if minutes is not None else float("inf")
            quota = max(1, round(count * stage.share / total))
            done = self._ranked(done + self._stage(stage, done, quota, seconds, seed + number))
        return self._ranked([self._trial("start", {}, stages[-1].while_searching), *done])

    def _stage(
        self, stage: Stage, earlier: Sequence[Trial], quota: int, seconds: float, seed: int
    ) -> list[Trial]:
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
        study = optuna.create_study(sampler=sampler)
        trials: list[Trial] = []
        while not trials or (len(trials) < quota and sum(t.seconds for t in trials) < seconds):
            asked = study.ask()
            with self._spec.running(f"The search space of {self._spec.label} failed: "):
                suggested = stage.suggest(asked, [trial.parameters for trial in earlier])
            trials.append(trial := self._trial(stage.name, suggested, stage.while_searching))
            study.tell(asked, self._sign * trial.score)
            best = self._ranked(trials)[0].score
            notice(f"{stage.name}, trial {len(trials)}: {trial.score:.4f} (best {best:.4f})")
        return trials

    def _trial(self, stage: str, suggested: dict[str, Any], fixed: Mapping[str, Any]) -> Trial:
        started = time.monotonic()
        candidate = self._fitted(self._spec.changed(**{**suggested, **fixed}))
        predictor = model_predictor(candidate, self._runtime, self._reading)
        result = self._plan.score([Source.of(predictor)], [self._metric])
        (means,) = result.means().values()
        # A replayed trial counts with the time it first took, so a budget ends where it did.
        key = ("trial seconds", predictor.fingerprint, list(result.categories), self._metric.name)
        seconds = self._runtime.cache.remember(key, lambda: time.monotonic() - started)
        return Trial(stage, suggested, means[self._metric.name], seconds)

    def _fitted(self, spec: ModelSpec) -> ModelSpec:
        if not self._fitting:
            return spec
        return fitted_on(spec, TrainingSet(self._truth, self._fitting, "tuning"), self._runtime)

    def _ranked(self, trials: list[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda trial: self._sign * trial.score)
