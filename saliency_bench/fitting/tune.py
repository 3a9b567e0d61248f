"""One search for any model that declares a search space."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import optuna
import tomli_w

from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest, write_atomically
from saliency_bench.core.outputs import check_writable, spare_inputs, spare_users_files
from saliency_bench.core.progress import notice
from saliency_bench.datasets.choice import FixationChoice, Span
from saliency_bench.execution.runtime import Runtime
from saliency_bench.fitting.fit import check_fit_folder, fitted_on, write_fit
from saliency_bench.fitting.folds import copy_groups
from saliency_bench.fitting.training_set import TrainingSet
from saliency_bench.imaging.partition import assign_folds
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.maps.prediction import Kind, Reading
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.models.base import Stage
from saliency_bench.models.trainable import TrainableModel
from saliency_bench.predictors.model import ModelPredictor
from saliency_bench.registry.datasets import DatasetLike
from saliency_bench.registry.lineup import check_kind
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.spec import ModelSpec
from saliency_bench.results.text import aligned
from saliency_bench.scoring.ground_truth import DatasetTruth, load_truth
from saliency_bench.scoring.metric_choice import requested_metrics
from saliency_bench.scoring.plan import Plan

_RANDOM_TRIALS = 8
"""Of each stage, before TPE has something to model."""


@dataclass(frozen=True)
class Trial:
    stage: str
    parameters: dict[str, Any]
    score: float
    seconds: float


@dataclass(frozen=True)
class Tuned:
    path: Path
    metric: Metric
    held_out: int
    trials: Sequence[Trial]
    """Best first. The one of stage `start` has the parameters that the model came with."""

    def best_of_stages(self) -> list[Trial]:
        return list({t.stage: t for t in reversed(self.trials)}.values())

    def table(self) -> str:
        rows = [
            [best.stage, str(sum(t.stage == best.stage for t in self.trials)), f"{best.score:.4f}"]
            for best in sorted(self.best_of_stages(), key=self.trials.index)
        ]
        header = ["stage", "trials", f"best {self.metric.name}"]
        return f"On {self.held_out} held-out images:\n{aligned([header, *rows])}"

    def __str__(self) -> str:
        return f"{self.table()}\nUse the best with: --model {self.path}"


def tune(
    model: object,
    dataset: DatasetLike,
    metric: str | Metric = "kl",
    *,
    out: str | os.PathLike[str] | None = None,
    trials: int = 50,
    minutes: float | None = None,
    holdout: int = 5,
    seed: int = 0,
    protocol: str = "mit",
    split: str | None = None,
    limit: int | None = None,
    sigma: float | None = None,
    fixations: Span = None,
    time: Span = None,
    group: str | None = None,
    weight: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    kind: Kind | None = None,
    reuse: bool = False,
    jobs: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    data_dir: str | Path | None = None,
) -> Tuned:
    """Search with TPE and write the best parameters to a file. The same call resumes."""
    spec, rules = resolve_model(model, parameters), get_protocol(protocol)
    (objective,) = requested_metrics([metric], rules)
    check_kind([spec], kind)
    with spec.running():
        searchable = bool(spec.model.search_space(1))
    if not searchable:
        raise BenchError(f"{spec.label} declares no search space, so there is nothing to tune.")
    if not spec.reference:
        raise BenchError("A parameter file must name its code: pass the model as file.py:Name.")
    path = Path(out or f"{spec.label}-tuned.toml").expanduser()
    if path.suffix != ".toml":
        path /= f"{spec.label}-tuned.toml"
    weights, trainable = (
        path.with_name(f"{path.stem}-weights"),
        isinstance(spec.model, TrainableModel),
    )
    check_writable(path.parent)
    spare_inputs([path], filter(None, [spec.parameter_file, _settings_of(dataset)]))
    if out is None or path != Path(out).expanduser():
        spare_users_files(path.parent, [path.name], [path.name] if _is_ours(path) else [])
    if trainable:
        check_fit_folder(weights, spec)

    uses_torch = spec.model.uses_torch
    with Runtime.detect(device, precision, jobs, reuse=reuse, uses_torch=uses_torch) as runtime:
        choice = FixationChoice.parse(fixations, time, group, weight)
        truth = load_truth(dataset, data_dir, rules, sigma, choice, runtime.cache)
        loaded = truth.dataset
        split = split or ("train" if "train" in loaded.splits else None)
        stimuli = [s for s in loaded.select(split, limit) if truth.has_truth(s)]
        searching, reading = replace(runtime, searching=True), Reading(kind, rules.resize)
        search = _Search(spec, truth, stimuli, objective, searching, holdout, reading)
        tuned = Tuned(path, objective, len(search.held_out), search.run(trials, minutes, seed))
        best = spec.changed(**tuned.trials[0].parameters)
        if trainable:  # The trials were fitted to this data, so no other weights are the winner's.
            write_fit(weights, best, [TrainingSet(truth, stimuli, split)], runtime)
            best = best.changed(weights=weights.name)
    content = {
        "model": spec.reference_from(path.parent),
        "tuned_on": f"{loaded.name}:{split}" if split else loaded.name,
        **({"trained_on": list(spec.trained_on)} if spec.trained_on else {}),
        "parameters": best.model.model_dump(mode="json", exclude_unset=True, exclude_none=True),
    }
    text = "".join(f"# {line}\n" for line in tuned.table().splitlines()) + tomli_w.dumps(content)
    write_atomically(path, _signature(text) + text)
    return tuned


def _settings_of(dataset: DatasetLike) -> Path | None:
    return Path(dataset, "dataset.toml") if isinstance(dataset, str | os.PathLike) else None


def _signature(text: str) -> str:
    return f"# Written by bench tune (checksum {digest(text)[:12]}).\n"


def _is_ours(path: Path) -> bool:
    content = path.read_text("utf-8", "replace") if path.is_file() else ""
    return content.startswith(_signature(content.partition("\n")[2]))


class _Search:
    """The sampler is seeded and each trial's outcome is cached, so a rerun replays to its end."""

    def __init__(
        self,
        spec: ModelSpec,
        truth: DatasetTruth,
        stimuli: Sequence[Stimulus],
        metric: Metric,
        runtime: Runtime,
        holdout: int,
        reading: Reading,
    ) -> None:
        self._reading = reading
        self._spec, self._metric, self._runtime = spec, metric, runtime
        self.held_out, self._fitting = list(stimuli), []
        if isinstance(spec.model, TrainableModel):
            folds = assign_folds(stimuli, min(holdout, len(stimuli)), copy_groups(stimuli, runtime))
            self.held_out = [s for s in stimuli if folds[s.id] == 0]
            self._fitting = [s for s in stimuli if folds[s.id] != 0]
        dataset = replace(
            truth.dataset, splits={"held-out": frozenset(s.id for s in self.held_out)}
        )
        self._truth = DatasetTruth(dataset, truth.protocol, truth.sigma, runtime.cache)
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
        predictor = ModelPredictor(candidate, self._runtime, self._reading)
        result = Plan(self._truth, self._runtime, "held-out").score([predictor], [self._metric])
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
