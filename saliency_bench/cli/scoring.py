"""`bench run`, `bench score` and `bench regions`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

import saliency_bench as sb
from saliency_bench.api.options.commands import EvaluateOptions, RegionsOptions, ScoreOptions
from saliency_bench.cli.options import Dataset, Datasets, Models, with_flags
from saliency_bench.core.errors import BenchError

_Metrics = Annotated[
    list[str] | None,
    Option(
        "--metric",
        metavar="NAME",
        help="Repeatable. Default: all that the protocol and the data allow.",
    ),
]
_Json = Annotated[bool, Option("--json", help="Print JSON instead of the table.")]


@with_flags
def run(
    models: Models,
    datasets: Datasets,
    metrics: _Metrics = None,
    as_json: _Json = False,
    **options: Unpack[EvaluateOptions],
) -> None:
    """Predict with models and score them on datasets."""
    _evaluate(models, list(dict.fromkeys(datasets)), metrics, as_json, options)


@with_flags
def score(
    maps: Annotated[
        list[Path], Argument(help="Folders or archives of maps, or tables of scanpaths.")
    ],
    dataset: Dataset,
    metrics: _Metrics = None,
    as_json: _Json = False,
    **options: Unpack[ScoreOptions],
) -> None:
    """Score existing maps or scanpaths on a dataset."""
    from saliency_bench.registry.lineup import Maps

    _evaluate([Maps(path.expanduser()) for path in maps], [dataset], metrics, as_json, options)


@with_flags
def regions(
    dataset: Dataset,
    out: Annotated[Path | None, Option(help="The folder for the tables and the page.")] = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            metavar="MODEL",
            help="Add the shares that this model or folder of maps predicts. Repeatable.",
        ),
    ] = None,
    **options: Unpack[RegionsOptions],
) -> None:
    """Measure who looked at each region: dwell time, time to first fixation, and visits."""
    with redirect_stdout(sys.stderr):
        result = sb.regions(dataset, out, models=models or (), **options)
    print(result)
    if out:
        print(f"\nWrote {out / 'index.html'}")


def _evaluate(
    models: object, datasets: list[str], metrics: _Metrics, as_json: bool, options: ScoreOptions
) -> None:
    if options["out"] is None and (options["per_fixation"] or "observer" in (options["by"] or ())):
        raise BenchError("--by observer and --per-fixation write files, so they need --out.")
    with redirect_stdout(sys.stderr):  # Whatever a plug-in prints must not spoil the JSON.
        if len(datasets) == 1:
            results = [sb.evaluate(models, datasets[0], metrics, **options)]
        else:
            results = sb.evaluate(models, datasets, metrics, **options)
    if not as_json:
        print(*results, sep="\n\n")
    else:
        text = ",\n".join(result.to_json() for result in results)
        print(text if len(results) == 1 else f"[{text}]")
