"""`bench export`, `validate`, `report`, `figure`, `compare` and `reproduce`."""

from pathlib import Path
from typing import Annotated, Literal, Unpack

from typer import Argument, Exit, Option

import saliency_bench as sb
from saliency_bench.api.options.commands import (
    ExportOptions,
    FigureOptions,
    ReproduceOptions,
    ValidateOptions,
)
from saliency_bench.cli.options import Dataset, Models, pairs_once, with_flags
from saliency_bench.core.errors import BenchError

_Benchmark = Annotated[
    str, Option("--dataset", "-d", help="mit300, cat2000-test or coco-freeview-test.")
]


@with_flags
def export(
    model: Annotated[str, Option("--model", "-m", help="A model, or a folder or archive of maps.")],
    dataset: _Benchmark,
    out: Annotated[Path, Option(help="The .zip file to write.")],
    **options: Unpack[ExportOptions],
) -> None:
    """Write a validated submission for a benchmark."""
    written = sb.export(model, dataset, out, **options)
    print(f"Wrote and validated {out}: {written}.")
    print("Before sending it, read the current instructions at https://saliency.tuebingen.ai")


@with_flags
def validate(
    archive: Annotated[Path, Argument(help="The .zip, .tar or .tar.gz file.")],
    dataset: _Benchmark,
    **options: Unpack[ValidateOptions],
) -> None:
    """Check anyone's submission against the benchmark's rules."""
    print(f"{archive} is valid: {sb.validate(archive, dataset, **options)}.")


def report(
    results: Annotated[list[Path], Argument(help="Folders that --out wrote.")],
    out: Annotated[Path, Option(help="The folder for the report.")],
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            "-m",
            metavar="LABEL[=NAME]",
            help="Only these rows, in this order. Rows with one NAME are runs of one method.",
        ),
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", help="Only these columns, in this order.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="LABEL", help="Test only this row against each model.")
    ] = None,
    cost: Annotated[
        bool, Option("--cost", help="Add the parameters and times that run --cost measured.")
    ] = False,
    published: Annotated[
        bool, Option("--published", help="Also quote the published tables, apart from yours.")
    ] = False,
    gallery: Annotated[
        bool, Option(help="Show pictures of the worst and the most disputed images.")
    ] = True,
    seed: Annotated[int, Option(min=0, hidden=True)] = 0,
) -> None:
    """Make tables, figures and one HTML page from results."""
    page = sb.write_report(
        results,
        out,
        models=models or (),
        metrics=metrics or (),
        against=against,
        cost=cost,
        published=published,
        gallery=gallery,
        seed=seed,
    )
    print(f"Wrote {page}")


@with_flags
def figure(
    models: Models,
    dataset: Dataset,
    out: Annotated[Path, Option(help="The .pdf, .png or .svg file to write.")],
    **options: Unpack[FigureOptions],
) -> None:
    """Draw images beside the humans' and the models' maps, and print a caption."""
    drawn = sb.figure(models, dataset, out, **options)
    print(f"Wrote {drawn.path}. Its caption:\n{drawn.caption}")


def compare(
    baseline: Path,
    new: Path,
    tolerances: Annotated[
        list[str] | None,
        Option(
            "--tolerance",
            metavar="[METRIC=]NUMBER",
            help="How far an image's score may move. Repeatable. Default: 1e-6.",
        ),
    ] = None,
    means: Annotated[bool, Option("--means", help="Compare only the means over images.")] = False,
    only_worse: Annotated[
        bool, Option("--only-worse", help="Let a metric pass if its mean improved.")
    ] = False,
) -> None:
    """Exit 1 if a score moved beyond its tolerance, and 2 if the results cannot be compared."""
    allowed = pairs_once(map(_parse_tolerance, tolerances or ()), "--tolerance")
    comparison = sb.compare(baseline, new, tolerance=allowed, means=means, only_worse=only_worse)
    print(comparison)
    raise Exit(1 if comparison.changes else 0)


def _parse_tolerance(text: str) -> tuple[str, float]:
    metric, _, number = text.rpartition("=")
    try:
        return metric.strip() or "*", float(number)
    except ValueError:
        raise BenchError(f"--tolerance takes NUMBER or METRIC=NUMBER, not '{text}'.") from None


@with_flags
def reproduce(
    paper: Literal["iseel", "edn"],
    out: Annotated[Path, Option(help="The folder for the tables and figures.")],
    dataset: Annotated[
        str | None, Option("--dataset", "-d", help="Use this dataset in place of the paper's.")
    ] = None,
    **options: Unpack[ReproduceOptions],
) -> None:
    """Run a paper's experiments, and make its tables and figures."""
    from saliency_bench.papers.reproduce import reproduce as reproduce_paper

    print(f"Wrote {reproduce_paper(paper, out, dataset, options)}")
