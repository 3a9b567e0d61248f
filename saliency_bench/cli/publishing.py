"""`bench export`, `validate`, `report`, `figure`, `compare` and `reproduce`."""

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
    models: Annotated[
        list[str] | None,
        Option("--model", "-m", metavar="LABEL[=NAME]", help="Only these rows, in this order."),
    ] = None,
    metrics: Annotated[
        list[str] | None, Option("--metric", help="Only these columns, in this order.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="LABEL", help="Test only this row against each other one.")
    ] = None,
    cost: Annotated[
        bool, Option("--cost", help="Add the parameters and times that run --cost measured.")
    ] = False,
    published: Annotated[
        bool, Option("--published", help="Also quote the published tables, apart from yours.")
    ] = False,
    gallery: Annotated[
        bool, Option(help="Show some images with every model's maps in the page.")
    ] = True,
    seed: Annotated[int, Option(min=0, help="Of the bootstrap.")] = 0,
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


def figure(
    models: options.Models,
    dataset: options.Dataset,
    out: Annotated[Path, Option(help="The .pdf, .png or .svg file to write.")],
    images: Annotated[
        list[str] | None, Option("--image", metavar="ID", help="A row. Repeatable.")
    ] = None,
    pick: Annotated[
        Literal["spaced", "differ", "best", "worst"] | None,
        Option(help="Evenly; where the first two models differ most; the first's best or worst."),
    ] = None,
    count: Annotated[int | None, Option(help="How many images to pick. Default: 4.")] = None,
    metric: Annotated[str | None, Option(help="What they are picked by. Default: nss.")] = None,
    overlay: Annotated[bool, Option("--overlay", help="Draw the maps over the image.")] = False,
    colormap: Annotated[str | None, Option(help="One of matplotlib's, such as gray.")] = None,
    protocol: options.Protocol = "mit",
    split: options.Split = None,
    limit: options.Limit = None,
    sigma: options.Sigma = None,
    fixations: options.Fixations = None,
    time: options.Time = None,
    group: options.Group = None,
    weight: options.Weight = None,
    settings: options.Settings = None,
    allow_overlap: Annotated[
        bool, Option("--allow-overlap", help="Show a model on its training images, marked.")
    ] = False,
    kind: options.Kind = None,
    stretch: options.Stretch = False,
    unpad: options.Unpad = False,
    jobs: options.Jobs = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    reuse: options.Reuse = False,
    data_dir: options.DataDir = None,
) -> None:
    """Draw images beside the humans' and the models' maps, and print a caption."""
    drawn = sb.figure(
        models,
        options.only(dataset, "--dataset"),
        out,
        images=images or (),
        pick=pick,
        count=count,
        metric=metric,
        overlay=overlay,
        colormap=colormap,
        protocol=protocol,
        split=split,
        limit=limit,
        sigma=sigma,
        fixations=fixations,
        time=time,
        group=group,
        weight=weight,
        parameters=options.parse_settings(settings),
        allow_overlap=allow_overlap,
        kind=kind,
        stretch=stretch,
        unpad=unpad,
        jobs=jobs,
        device=device,
        precision=precision,
        reuse=reuse,
        data_dir=data_dir,
    )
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
