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
    stretch: options.Stretch = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Write a model's maps for any images."""
    from saliency_bench.evaluation.loaded import LoadedModel, Sizing
    from saliency_bench.evaluation.predict import predict_files
    from saliency_bench.models.runtime import Runtime
    from saliency_bench.registry.models import resolve_model

    spec = resolve_model(model, options.parse_settings(settings))
    runtime = Runtime.detect(device, precision, jobs, cache=False, uses_torch=spec.model.uses_torch)
    loaded = LoadedModel(spec, runtime, Sizing(stretch=stretch))
    print(f"Wrote {predict_files(loaded, images, out, file_format, overlay)} map(s) to {out}")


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
    arguments = dict(locals())
    sb.fit(parameters=options.parse_settings(arguments.pop("settings")), **arguments)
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
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Search a model's parameters or architecture, and write a parameter file."""
    arguments = dict(locals())
    print(sb.tune(parameters=options.parse_settings(arguments.pop("settings")), **arguments))
