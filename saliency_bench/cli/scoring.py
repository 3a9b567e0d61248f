"""`bench run` and `bench score`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from saliency_bench.cli import options
from saliency_bench.core.errors import BenchError


def run(
    models: options.Models,
    dataset: Annotated[
        list[str],
        Option("--dataset", "-d", help="A name, NAME:SPLIT or a folder of your own. Repeatable."),
    ],
    metrics: options.Metrics = None,
    protocol: options.Protocol = "mit",
    split: options.Split = None,
    limit: options.Limit = None,
    sigma: options.Sigma = None,
    fixations: options.Fixations = None,
    time: options.Time = None,
    group: options.Group = None,
    weight: options.Weight = None,
    by: options.By = None,
    per_fixation: options.PerFixation = False,
    settings: options.Settings = None,
    folds: Annotated[
        int | None, Option(min=2, help="Cross-validate trainable models in K folds.")
    ] = None,
    allow_overlap: Annotated[
        bool, Option("--allow-overlap", help="Score a model on its training images, marked.")
    ] = False,
    cost: Annotated[
        bool, Option("--cost", help="Also count each model's parameters, and time it.")
    ] = False,
    kind: options.Kind = None,
    stretch: options.Stretch = False,
    unpad: options.Unpad = False,
    convert: options.Convert = False,
    match_histogram: options.MatchHistogram = False,
    out: options.Out = None,
    no_gallery: options.NoGallery = False,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    cluster: options.Cluster = None,
    reuse: options.Reuse = False,
    no_cache: options.NoCache = False,
    data_dir: options.DataDir = None,
) -> None:
    """Predict with models and score them on datasets."""
    _evaluate(
        models,
        dataset,
        as_json,
        metrics=metrics,
        protocol=protocol,
        split=split,
        limit=limit,
        sigma=sigma,
        fixations=fixations,
        time=time,
        group=group,
        weight=weight,
        by=by or (),
        per_fixation=per_fixation,
        kind=kind,
        stretch=stretch,
        unpad=unpad,
        convert=convert,
        match_histogram=match_histogram,
        out=out,
        jobs=jobs,
        cluster=cluster,
        data_dir=data_dir,
        cache=not no_cache,
        gallery=False if no_gallery else None,
        parameters=options.parse_settings(settings),
        folds=folds,
        cost=cost,
        allow_overlap=allow_overlap,
        device=device,
        precision=precision,
        reuse=reuse,
    )


def score(
    maps: Annotated[list[Path], Argument(help="Folders or archives of maps.")],
    dataset: options.Dataset,
    metrics: options.Metrics = None,
    protocol: options.Protocol = "mit",
    split: options.Split = None,
    limit: options.Limit = None,
    sigma: options.Sigma = None,
    fixations: options.Fixations = None,
    time: options.Time = None,
    group: options.Group = None,
    weight: options.Weight = None,
    by: options.By = None,
    per_fixation: options.PerFixation = False,
    kind: options.Kind = None,
    stretch: options.Stretch = False,
    unpad: options.Unpad = False,
    convert: options.Convert = False,
    match_histogram: options.MatchHistogram = False,
    out: options.Out = None,
    no_gallery: options.NoGallery = False,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    no_cache: options.NoCache = False,
    data_dir: options.DataDir = None,
) -> None:
    """Score existing maps on a dataset."""
    from saliency_bench.registry.lineup import Maps

    _evaluate(
        [Maps(path.expanduser()) for path in maps],
        [options.only(dataset, "--dataset")],
        as_json,
        metrics=metrics,
        protocol=protocol,
        split=split,
        limit=limit,
        sigma=sigma,
        fixations=fixations,
        time=time,
        group=group,
        weight=weight,
        by=by or (),
        per_fixation=per_fixation,
        kind=kind,
        stretch=stretch,
        unpad=unpad,
        convert=convert,
        match_histogram=match_histogram,
        out=out,
        jobs=jobs,
        cluster=cluster,
        data_dir=data_dir,
        cache=not no_cache,
        gallery=False if no_gallery else None,
    )


def _evaluate(models: object, dataset: list[str], as_json: bool, **keywords: Any) -> None:
    from saliency_bench.api.evaluate import evaluate

    if keywords["out"] is None and (keywords["per_fixation"] or "observer" in keywords["by"]):
        raise BenchError("--by observer and --per-fixation write files, so they need --out.")
    with redirect_stdout(sys.stderr):  # Whatever a plug-in prints must not spoil the JSON.
        if len(names := list(dict.fromkeys(dataset))) == 1:
            results = [evaluate(models, names[0], **keywords)]
        else:
            results = evaluate(models, [*names], **keywords)
    if not as_json:
        print(*results, sep="\n\n")
    else:
        text = ",\n".join(result.to_json() for result in results)
        print(text if len(results) == 1 else f"[{text}]")
