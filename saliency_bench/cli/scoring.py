"""`bench run` and `bench score`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from saliency_bench.cli import options


def run(
    models: options.Models,
    dataset: options.Dataset,
    metrics: options.Metrics = None,
    protocol: options.Protocol = "mit",
    split: options.Split = None,
    limit: options.Limit = None,
    sigma: options.Sigma = None,
    settings: options.Settings = None,
    folds: Annotated[
        int | None, Option(min=2, help="Cross-validate trainable models in K folds.")
    ] = None,
    allow_overlap: Annotated[
        bool, Option("--allow-overlap", help="Score a model on its training images, marked.")
    ] = False,
    stretch: options.Stretch = False,
    convert: options.Convert = False,
    out: options.Out = None,
    no_gallery: options.NoGallery = False,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
    data_dir: options.DataDir = None,
) -> None:
    """Predict with models and score them on a dataset."""
    arguments = dict(locals())
    _evaluate(parameters=options.parse_settings(arguments.pop("settings")), **arguments)


def score(
    maps: Annotated[list[Path], Argument(help="Folders or zip archives of maps.")],
    dataset: options.Dataset,
    metrics: options.Metrics = None,
    protocol: options.Protocol = "mit",
    split: options.Split = None,
    limit: options.Limit = None,
    sigma: options.Sigma = None,
    stretch: options.Stretch = False,
    convert: options.Convert = False,
    out: options.Out = None,
    no_gallery: options.NoGallery = False,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
    data_dir: options.DataDir = None,
) -> None:
    """Score existing maps on a dataset."""
    arguments = dict(locals())
    from saliency_bench.evaluation.selection import Maps

    _evaluate(models=[Maps(path) for path in arguments.pop("maps")], **arguments)


def _evaluate(*, as_json: bool, no_cache: bool, no_gallery: bool, **arguments: Any) -> None:
    from saliency_bench.evaluation.evaluate import evaluate

    with redirect_stdout(sys.stderr):  # Whatever a plug-in prints must not spoil the JSON.
        result = evaluate(cache=not no_cache, gallery=False if no_gallery else None, **arguments)
    print(result.to_json() if as_json else result)
