"""`bench export`, `validate`, `report`, `compare` and `reproduce`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import saliency_bench as sb
from saliency_bench.cli import options
from saliency_bench.core.errors import BenchError

_Benchmark = Annotated[
    list[str], Option("--dataset", "-d", help="mit300, cat2000-test or coco-freeview-test.")
]


def export(
    model: Annotated[
        list[str], Option("--model", "-m", help="A model, or a folder or archive of maps.")
    ],
    dataset: _Benchmark,
    out: Annotated[Path, Option(help="The .zip file to write.")],
    format: Annotated[
        options.MapFormat | None,
        Option(help="Default: 16-bit png for maps, npy log densities for densities."),
    ] = None,
    settings: options.Settings = None,
    kind: options.Kind = None,
    stretch: options.Stretch = False,
    unpad: options.Unpad = False,
    reuse: options.Reuse = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Write a validated submission for a benchmark."""
    written = sb.export(
        options.only(model, "--model"),
        options.only(dataset, "--dataset"),
        out,
        parameters=options.parse_settings(settings),
        format=format,
        kind=kind,
        stretch=stretch,
        unpad=unpad,
        reuse=reuse,
        jobs=jobs,
        device=device,
        precision=precision,
        data_dir=data_dir,
    )
    print(f"Wrote and validated {out}: {written}.")
    print("Before sending it, read the current instructions at https://saliency.tuebingen.ai")


def validate(
    archive: Annotated[Path, Argument(help="The .zip, .tar or .tar.gz file.")],
    dataset: _Benchmark,
    kind: options.Kind = None,
    jobs: options.Jobs = None,
    data_dir: options.DataDir = None,
) -> None:
    """Check anyone's submission against the benchmark's rules."""
    name = options.only(dataset, "--dataset")
    validated = sb.validate(archive, name, kind=kind, jobs=jobs, data_dir=data_dir)
    print(f"{archive} is valid: {validated}.")


def report(
    results: Annotated[list[Path], Argument(help="Folders that --out wrote.")],
    out: Annotated[Path, Option(help="The folder for the report.")],
    published: Annotated[
        bool, Option("--published", help="Also quote the published tables, apart from yours.")
    ] = False,
    gallery: Annotated[
        bool, Option(help="Show each model's best and worst images in the page.")
    ] = True,
    seed: Annotated[int, Option(min=0, help="Of the bootstrap.")] = 0,
) -> None:
    """Make tables, figures and one HTML page from results."""
    print(f"Wrote {sb.write_report(results, out, published=published, gallery=gallery, seed=seed)}")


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
) -> None:
    """Exit 1 if a score moved beyond its tolerance, and 2 if the results cannot be compared."""
    allowed = {}
    for text in tolerances or ():
        metric, _, number = text.rpartition("=")
        try:
            allowed[metric.strip() or "*"] = float(number)
        except ValueError:
            raise BenchError(f"--tolerance takes NUMBER or METRIC=NUMBER, not '{text}'.") from None
    comparison = sb.compare(baseline, new, tolerance=allowed, means=means)
    print(comparison)
    raise Exit(1 if comparison.changes else 0)


def reproduce(
    paper: Literal["iseel", "edn"],
    out: Annotated[Path, Option(help="The folder for the tables and figures.")],
    dataset: Annotated[
        list[str] | None, Option("--dataset", "-d", help="Use this one in place of the paper's.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Score only N images of each dataset.")] = None,
    without: Annotated[
        list[str] | None, Option(help="Leave out the parts that need this dataset. Repeatable.")
    ] = None,
    photographs: Annotated[
        bool, Option(help="Show the dataset's images in figure 3; off, only their densities.")
    ] = True,
    sigma: options.Sigma = None,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    data_dir: options.DataDir = None,
) -> None:
    """Run a paper's experiments, and make its tables and figures."""
    from saliency_bench.papers.reproduce import reproduce as reproduce_paper

    page = reproduce_paper(
        paper,
        out,
        dataset=options.only(dataset, "--dataset") if dataset else None,
        limit=limit,
        without=without or (),
        photographs=photographs,
        sigma=sigma,
        jobs=jobs,
        device=device,
        precision=precision,
        data_dir=data_dir,
    )
    print(f"Wrote {page}")
