"""`tune`: search a model's parameters, and write the best ones to a file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import tomli_w

from saliency_bench.api.arguments import data_request, reading_for, runtime_for
from saliency_bench.api.options.commands import TuneOptions
from saliency_bench.api.options.declaration import with_options
from saliency_bench.core.errors import BenchError
from saliency_bench.core.files import digest, write_atomically
from saliency_bench.core.outputs import check_writable, spare_inputs, spare_users_files
from saliency_bench.fitting.fit import check_fit_folder, write_fit
from saliency_bench.fitting.folds import copy_groups
from saliency_bench.fitting.search import Search, Trial
from saliency_bench.fitting.training_set import TrainingSet
from saliency_bench.imaging.partition import assign_folds
from saliency_bench.metrics.catalogue import Metric
from saliency_bench.metrics.protocol import get_protocol
from saliency_bench.models.trainable import TrainableModel
from saliency_bench.registry.datasets import DatasetLike
from saliency_bench.registry.lineup import with_reading
from saliency_bench.registry.models import resolve_model
from saliency_bench.registry.spec import READING_OPTIONS
from saliency_bench.results.text import aligned
from saliency_bench.scoring.ground_truth import load_truth
from saliency_bench.scoring.metric_choice import requested_metrics
from saliency_bench.scoring.plan import Plan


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


@with_options
def tune(
    model: object, dataset: DatasetLike, metric: str | Metric = "kl", **options: Unpack[TuneOptions]
) -> Tuned:
    """Search a model's parameters with TPE, as `bench tune` does. The same call resumes.

    Parameters
    ----------
    model : object
        A model that declares a search space: a name, a parameter file or `file.py:Name`.
    dataset : str, path or Dataset
        A registered name, a folder of your own data, or either as `NAME:SPLIT`. Its split `train`
        is used, if it has one and you name no other.
    metric : str or Metric, default "kl"
        The metric to optimise on the held-out images.

    Returns
    -------
    Tuned
        The `path` of the parameter file, and all `trials`, best first.

    Raises
    ------
    BenchError
        If the model has nothing to tune, the dataset is faulty, or a trial fails.
    """
    spec, protocol = resolve_model(model, options["parameters"]), get_protocol(options["protocol"])
    request, out = data_request(dataset, options), options["out"]
    (objective,) = requested_metrics([metric], protocol)
    (spec,) = with_reading([spec], reading := reading_for(options))
    with spec.running():
        searchable = bool(spec.model.search_space(1))
    if not searchable:
        raise BenchError(f"{spec.label} declares no search space, so there is nothing to tune.")
    if not spec.reference:
        raise BenchError("A parameter file must name its code: pass the model as file.py:Name.")
    path = Path(out or f"{spec.label}-tuned.toml").expanduser()
    if path.suffix != ".toml":
        path /= f"{spec.label}-tuned.toml"
    weights = path.with_name(f"{path.stem}-weights")
    trainable = isinstance(spec.model, TrainableModel)
    check_writable(path.parent)
    spare_inputs([path], filter(None, [spec.parameter_file, _settings_of(request.source)]))
    if out is None or path != Path(out).expanduser():
        spare_users_files(path.parent, [path.name], [path.name] if _is_ours(path) else [])
    if trainable:
        check_fit_folder(weights, spec)

    with runtime_for([spec], options) as runtime:
        truth = load_truth(request, protocol, runtime.cache)
        loaded = truth.dataset
        split = request.split or ("train" if "train" in loaded.splits else None)
        stimuli = [s for s in loaded.select(split, request.limit) if truth.has_truth(s)]
        held_out, fitting = stimuli, []
        if trainable:
            count = min(options["holdout"], len(stimuli))
            folds = assign_folds(stimuli, count, copy_groups(stimuli, runtime))
            held_out = [s for s in stimuli if folds[s.id] == 0]
            fitting = [s for s in stimuli if folds[s.id] != 0]
        plan = Plan(truth, replace(runtime, searching=True), only=held_out)
        search = Search(spec, reading, fitting, plan, objective)
        trials = search.run(options["trials"], options["minutes"], options["seed"])
        tuned = Tuned(path, objective, len(held_out), trials)
        best = spec.changed(**tuned.trials[0].parameters)
        if trainable:  # The trials were fitted to this data, so no other weights are the winner's.
            write_fit(weights, best, [TrainingSet(truth, stimuli, split)], runtime)
            best = best.changed(weights=weights.name)
    content = {
        "model": spec.reference_from(path.parent),
        "tuned_on": f"{loaded.name}:{split}" if split else loaded.name,
        **({"trained_on": list(spec.trained_on)} if spec.trained_on else {}),
        **{key: options.get(key) for key in READING_OPTIONS if options.get(key)}
        | dict(spec.stated),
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
