"""`bench list`, `fetch`, `inspect` and `cache`."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Unpack

from typer import Argument, Option

import saliency_bench as sb
from saliency_bench.api.options.groups import DataDirOption, FixationOptions
from saliency_bench.cli.options import Dataset, with_flags
from saliency_bench.core import settings
from saliency_bench.core.errors import BenchError


@with_flags
def list_plugins(
    kind: Annotated[Literal["models", "datasets", "metrics"] | None, Argument()] = None,
    **options: Unpack[DataDirOption],
) -> None:
    """Show the models, datasets and metrics that are installed."""
    from saliency_bench.registry import plugins
    from saliency_bench.registry.datasets import dataset_source
    from saliency_bench.registry.models import HUMAN_ROWS
    from saliency_bench.scoring.metric_choice import metric_names, resolve_metric

    def model(name: str) -> str:
        if name in HUMAN_ROWS:
            return HUMAN_ROWS[name]
        target = plugins.load_entry(plugins.entry_points("models")[name])
        return (target.__doc__ or "").strip().partition("\n")[0].rstrip(".")

    def dataset(name: str) -> str:
        source = dataset_source(name)
        here = source.is_present(settings.data_dir(options["data_dir"]))
        return source.description if here else f"{source.description} (not fetched yet)"

    def metric(name: str) -> str:
        found = resolve_metric(name)
        better = "higher" if found.higher_is_better else "lower"
        return f"{found.description} ({better} is better; {', '.join(found.protocols)})".strip()

    sections: dict[str, tuple[Iterable[str], Callable[[str], str]]] = {
        "models": ([*sorted(plugins.entry_points("models")), *HUMAN_ROWS], model),
        "datasets": (sorted(plugins.entry_points("datasets")), dataset),
        "metrics": (metric_names(), metric),
    }
    print("\n\n".join(_section(k, *sections[k]) for k in ([kind] if kind else sections)))


def _section(title: str, names: Iterable[str], describe: Callable[[str], str]) -> str:
    from saliency_bench.results.text import aligned

    rows = []
    for name in names:
        try:
            rows.append([f"  {name}", describe(name)])
        except BenchError as error:
            rows.append([f"  {name}", f"ERROR: {error}"])
    return f"{title.capitalize()}\n{aligned(rows, text_columns=2)}"


@with_flags
def fetch(
    dataset: Annotated[str, Argument(help="A dataset's name.")],
    origins: Annotated[
        list[Path] | None,
        Option("--from", help="An official archive or an unpacked folder. Repeatable."),
    ] = None,
    **options: Unpack[DataDirOption],
) -> None:
    """Download a dataset, or install it from files that you have."""
    from saliency_bench.registry.datasets import dataset_source

    source, folder = dataset_source(dataset), settings.data_dir(options["data_dir"])
    loaded = source.fetch(folder, origins or ())
    fixations = "" if loaded.fixations is None else f", {loaded.fixation_count} fixations"
    place = f" in {source.location(folder)}" if source.parts else ""
    simulated = " (simulated)" if loaded.simulated else ""
    print(f"{dataset} is ready{place}: {len(loaded.stimuli)} images{fixations}{simulated}.")
    for note in loaded.notes:
        print(f"Warning: {note}")


@with_flags
def inspect(
    dataset: Dataset,
    out: Annotated[Path, Option(help="The folder for the page.")],
    **options: Unpack[FixationOptions],
) -> None:
    """Show on one page how a dataset was read, and where its fixations lie."""
    print(f"Wrote {sb.inspect(dataset, out, **options)}")


def cache(action: Literal["info", "clear"]) -> None:
    """Show or delete what is cached. Results, fits, datasets and weights are not touched."""
    from saliency_bench.core.cache import Cache, delete_entry
    from saliency_bench.datasets.builtin.demo import generate

    # The folder may hold the user's files too, under any name, so ours are known by content.
    root = settings.cache_dir()
    entries = list(Cache(root / "entries").entries())
    drawn = {root / "demo" / f"{id}.ppm": content for id, content, _ in generate()}
    others = [path for path in drawn if path.is_file() and path.read_bytes() == drawn[path]]
    others += [p for p in root.glob(f"scratch-{'[0-9a-f]' * 32}/**/*") if p.is_file()]
    size = sum(path.stat().st_size for path in (*entries, *others))
    held = f"{len(entries) + len(others)} files, {size / 1e6:.1f} MB"
    if action == "info":
        print(f"{root}: {held}; the limit is {settings.cache_limit_bytes() / 1e9:g} GB.")
        return
    if entries and not os.access(root / "entries", os.W_OK):
        raise BenchError(f"The cache in {root} is read-only.")
    for path in entries:
        delete_entry(path)
    for path in others:
        path.unlink(missing_ok=True)
    emptied = {folder for path in (*entries, *others) for folder in path.parents}
    for folder in sorted(emptied - {root, *root.parents}, reverse=True):
        with suppress(OSError):
            folder.rmdir()
    print(f"Deleted {held} from {root}.")
