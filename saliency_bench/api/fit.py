"""`fit`: a trainable model learns from one dataset, or from several."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from saliency_bench.api.arguments import data_requests, runtime_for
from saliency_bench.api.options.commands import FitOptions
from saliency_bench.api.options.declaration import with_options
from saliency_bench.core.errors import BenchError
from saliency_bench.fitting.fit import check_fit_folder, write_fit
from saliency_bench.fitting.training_set import TrainingSet
from saliency_bench.metrics.protocol import MIT
from saliency_bench.registry.datasets import DatasetLike
from saliency_bench.registry.models import resolve_model
from saliency_bench.scoring.ground_truth import load_truth


@with_options
def fit(
    model: object,
    dataset: DatasetLike | Sequence[DatasetLike],
    out: str | os.PathLike[str],
    **options: Unpack[FitOptions],
) -> Path:
    """Fit a trainable model, as `bench fit` does. After an interruption, the same call resumes.

    Parameters
    ----------
    model : object
        A trainable model: a name, a parameter file, a fitted folder or `file.py:Name`.
    dataset : str, path, Dataset, or a list of them
        A registered name, a folder of your own data, or either as `NAME:SPLIT`. The model learns
        from several datasets together.
    out : str or path
        The folder for the fitted model.

    Returns
    -------
    Path
        That folder, which can then be given wherever a model can.

    Raises
    ------
    BenchError
        If the model is not trainable, a dataset is faulty, or the fit fails.
    """
    spec, folder = resolve_model(model, options["parameters"]), Path(out).expanduser()
    check_fit_folder(folder, spec)
    if not spec.reference:
        raise BenchError("A fitted folder must name its code: pass the model as file.py:Name.")
    sources: Any = dataset if isinstance(dataset, list | tuple) else [dataset]
    if not sources:
        raise BenchError("Name at least one dataset.")
    with runtime_for([spec], options) as runtime:
        sets = []
        for request in data_requests(sources, options):
            truth = load_truth(request, MIT, runtime.cache)
            sets.append(TrainingSet(truth, request.images_of(truth.dataset), request.split))
        write_fit(folder, spec, sets, runtime)
    return folder
