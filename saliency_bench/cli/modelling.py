"""`bench predict`, `bench fit` and `bench tune`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import saliency_bench as sb
from saliency_bench.cli import options


def predict(
    model: Annotated[
        list[str], Option("--model", "-m", help="A model; with --dataset also human-all, or maps.")
    ],
    out: Annotated[Path, Option(help="The folder for the maps.")],
    images: Annotated[list[Path] | None, Argument(help="Image files, or folders of them.")] = None,
    dataset: Annotated[
        list[str] | None, Option("--dataset", "-d", help="In place of images.")
    ] = None,
    split: options.Split = None,
    limit: options.Limit = None,
    format: Annotated[
        options.MapFormat, Option(help="png is 16-bit; npy keeps every digit.")
    ] = "png",
    overlay: Annotated[
        bool, Option("--overlay", help="Also draw heat maps over the images, in OUT/overlays.")
    ] = False,
    opacity: Annotated[float | None, Option(help="Of the overlays, 0 to 1. Default: 0.65.")] = None,
    colormap: Annotated[
        str | None, Option(help="Of the overlays; Matplotlib's. Default: turbo.")
    ] = None,
    settings: options.Settings = None,
    kind: options.Kind = None,
    stretch: options.Stretch = False,
    unpad: options.Unpad = False,
    protocol: options.Protocol = "mit",
    sigma: options.Sigma = None,
    fixations: options.Fixations = None,
    time: options.Time = None,
    group: options.Group = None,
    weight: options.Weight = None,
    reuse: options.Reuse = False,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Write maps and heat maps for any images, or for a dataset."""
    count = sb.predict(
        options.only(model, "--model"),
        images or (),
        dataset=options.only(dataset, "--dataset") if dataset else None,
        parameters=options.parse_settings(settings),
        cache=not no_cache,
        out=out,
        split=split,
        limit=limit,
        format=format,
        overlay=overlay,
        opacity=opacity,
        colormap=colormap,
        kind=kind,
        stretch=stretch,
        unpad=unpad,
        protocol=protocol,
        sigma=sigma,
        fixations=fixations,
        time=time,
        group=group,
        weight=weight,
        reuse=reuse,
        jobs=jobs,
        device=device,
        precision=precision,
        data_dir=data_dir,
    )
    print(f"Wrote {count} map(s) to {out}")


def fit(
    model: options.Model,
    dataset: Annotated[
        list[str], Option("--dataset", "-d", help="A name or a folder, or NAME:SPLIT. Repeatable.")
    ],
    out: Annotated[Path, Option(help="The folder for the fitted model.")],
    split: options.Split = None,
    limit: options.Limit = None,
    sigma: options.Sigma = None,
    fixations: options.Fixations = None,
    time: options.Time = None,
    group: options.Group = None,
    weight: options.Weight = None,
    settings: options.Settings = None,
    reuse: options.Reuse = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Fit a trainable model to one dataset, or to several together."""
    sb.fit(
        options.only(model, "--model"),
        list(dict.fromkeys(dataset)),
        out,
        reuse=reuse,
        parameters=options.parse_settings(settings),
        split=split,
        limit=limit,
        sigma=sigma,
        fixations=fixations,
        time=time,
        group=group,
        weight=weight,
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
    fixations: options.Fixations = None,
    time: options.Time = None,
    group: options.Group = None,
    weight: options.Weight = None,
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
        fixations=fixations,
        time=time,
        group=group,
        weight=weight,
        kind=kind,
        reuse=reuse,
        jobs=jobs,
        device=device,
        precision=precision,
        data_dir=data_dir,
    )
    print(tuned)
