"""`bench predict`, `bench fit` and `bench tune`."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

import saliency_bench as sb
from saliency_bench.api.options.commands import FitOptions, PredictOptions, TuneOptions
from saliency_bench.cli.options import Dataset, Datasets, Model, with_flags


@with_flags
def predict(
    model: Annotated[
        str, Option("--model", "-m", help="A model. With --dataset, also human-all or saved maps.")
    ],
    out: Annotated[Path, Option(help="The folder for the maps. Overlays go to OUT/overlays.")],
    images: Annotated[list[Path] | None, Argument(help="Image files, or folders of them.")] = None,
    dataset: Annotated[
        str | None, Option("--dataset", "-d", help="Predict this dataset, in place of IMAGES.")
    ] = None,
    **options: Unpack[PredictOptions],
) -> None:
    """Write maps, heat maps or scanpaths for any images, or for a dataset."""
    count = sb.predict(model, images or (), out=out, dataset=dataset, **options)
    what = f"the scanpaths of {count} image(s)" if options["scanpaths"] else f"{count} map(s)"
    print(f"Wrote {what} to {out}")


@with_flags
def fit(
    model: Model,
    datasets: Datasets,
    out: Annotated[Path, Option(help="The folder for the fitted model.")],
    **options: Unpack[FitOptions],
) -> None:
    """Fit a trainable model to one dataset, or to several together."""
    sb.fit(model, list(dict.fromkeys(datasets)), out, **options)
    print(f"Fitted. Use it with: --model {out}")


@with_flags
def tune(
    model: Model,
    dataset: Dataset,
    metric: Annotated[str, Option(help="The metric to optimise on the held-out images.")] = "kl",
    **options: Unpack[TuneOptions],
) -> None:
    """Search a model's parameters or architecture, and write a parameter file.

    The search uses the split train, if the dataset has one and you name no other.
    """
    print(sb.tune(model, dataset, metric, **options))
