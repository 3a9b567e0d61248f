"""`bench predict`, `bench fit` and `bench tune`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import saliency_bench as sb
from saliency_bench.cli import options


def predict(
    images: Annotated[list[Path], Argument(help="Image files, or folders of them.")],
    model: options.Model,
    out: Annotated[Path, Option(help="The folder for the maps.")],
    file_format: Annotated[
        options.MapFormat, Option("--format", help="png is 16-bit; npy keeps every digit.")
    ] = "png",
    overlay: Annotated[
        bool, Option("--overlay", help="Also draw heat maps over the images, in OUT/overlays.")
    ] = False,
    settings: options.Settings = None,
    kind: options.Kind = None,
    stretch: options.Stretch = False,
    unpad: options.Unpad = False,
    reuse: options.Reuse = False,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Write a model's maps for any images."""
    from saliency_bench.models.runtime import Runtime
    from saliency_bench.prediction.model import ModelPredictor
    from saliency_bench.prediction.reading import Reading
    from saliency_bench.prediction.writing import predict_files
    from saliency_bench.registry.lineup import check_kind
    from saliency_bench.registry.models import resolve_model

    spec = resolve_model(options.only(model, "--model"), options.parse_settings(settings))
    check_kind([spec], kind)
    with Runtime.detect(
        device, precision, jobs, cache=not no_cache, reuse=reuse, uses_torch=spec.model.uses_torch
    ) as runtime:
        predictor = ModelPredictor(spec, runtime, Reading(kind, stretch=stretch, unpad=unpad))
        count = predict_files(predictor, images, out, file_format, overlay)
    print(f"Wrote {count} map(s) to {out}")


def fit(
    model: options.Model,
    dataset: options.Dataset,
    out: Annotated[Path, Option(help="The folder for the fitted model.")],
    split: options.Split = None,
    limit: options.Limit = None,
    sigma: options.Sigma = None,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Fit a trainable model to a dataset."""
    sb.fit(
        options.only(model, "--model"),
        options.only(dataset, "--dataset"),
        out,
        parameters=options.parse_settings(settings),
        split=split,
        limit=limit,
        sigma=sigma,
        jobs=jobs,
        device=device,
        precision=precision,
        data_dir=data_dir,
    )
    print(f"Fitted. Use it with: --model {out}")


def tune(
    model: options.Model,
    dataset: options.Dataset,
    metric: Annotated[str, Option(help="What to optimise on the held-out images.")] = "kl",
    out: Annotated[
        Path | None, Option(help="The parameter file to write. Default: MODEL-tuned.toml.")
    ] = None,
    trials: Annotated[int, Option(min=1, help="How many settings to try.")] = 50,
    minutes: Annotated[float | None, Option(min=0, help="Stop searching after this long.")] = None,
    holdout: Annotated[
        int, Option(min=2, help="Hold out one image in N from a trainable model's fit.")
    ] = 5,
    seed: int = 0,
    protocol: options.Protocol = "mit",
    split: Annotated[str | None, Option(help="Default: train, where there is one.")] = None,
    limit: options.Limit = None,
    sigma: options.Sigma = None,
    settings: options.Settings = None,
    kind: options.Kind = None,
    reuse: options.Reuse = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Search a model's parameters or architecture, and write a parameter file."""
    tuned = sb.tune(
        options.only(model, "--model"),
        options.only(dataset, "--dataset"),
        metric,
        parameters=options.parse_settings(settings),
        out=out,
        trials=trials,
        minutes=minutes,
        holdout=holdout,
        seed=seed,
        protocol=protocol,
        split=split,
        limit=limit,
        sigma=sigma,
        kind=kind,
        reuse=reuse,
        jobs=jobs,
        device=device,
        precision=precision,
        data_dir=data_dir,
    )
    print(tuned)
