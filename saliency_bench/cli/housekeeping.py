"""`bench list`, `bench fetch` and `bench cache`."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from saliency_bench.cli import options
from saliency_bench.core import settings
from saliency_bench.core.errors import BenchError

_DERIVED_FOLDERS = ("entries", "fits", "demo", "downloads")


def list_plugins(
    kind: Annotated[Literal["models", "datasets", "metrics"] | None, Argument()] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Show the models, datasets and metrics that are installed."""
    from saliency_bench.registry import plugins
    from saliency_bench.registry.datasets import dataset_source
    from saliency_bench.registry.metrics import metric_names, resolve_metric
    from saliency_bench.registry.models import HUMAN_ROWS

    def model(name: str) -> str:
        if name in HUMAN_ROWS:
            return HUMAN_ROWS[name]
        target = plugins.load_entry(plugins.entry_points("models")[name])
        return (target.__doc__ or "").strip().partition("\n")[0].rstrip(".")

    def dataset(name: str) -> str:
        source = dataset_source(name)
        here = source.is_present(settings.data_dir(data_dir))
        return source.description + " (not fetched yet)" * (not here)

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
    return f"{title.capitalize()}\n{aligned(rows, numeric=False)}"


def fetch(
    dataset: Annotated[str, Argument(help="A dataset's name.")],
    origins: Annotated[
        list[Path] | None,
        Option("--from", help="An official archive or an unpacked folder. Repeatable."),
    ] = None,
    data_dir: options.DataDir = None,
) -> None:
    """Download a dataset, or install it from files that you have."""
    from saliency_bench.registry.datasets import dataset_source

    source, folder = dataset_source(dataset), settings.data_dir(data_dir)
    loaded = source.fetch(folder, origins or ())
    fixations = f", {loaded.fixation_count} fixations" * (loaded.fixations is not None)
    place = f" in {source.location(folder)}" if source.parts else ""
    simulated = " (simulated)" * loaded.simulated
    print(f"{dataset} is ready{place}: {len(loaded.stimuli)} images{fixations}{simulated}.")
    for note in loaded.notes:
        print(f"Warning: {note}")


def cache(action: Literal["info", "clear"]) -> None:
    """Show or delete what is cached. Results, fitted folders and datasets are not touched."""
    root = settings.cache_dir()
    # Only our own folders: the variable may point somewhere that holds other things too.
    folders = [root / name for name in _DERIVED_FOLDERS if (root / name).is_dir()]
    sizes = [p.stat().st_size for folder in folders for p in folder.rglob("*") if p.is_file()]
    held = f"{len(sizes)} files, {sum(sizes) / 1e6:.1f} MB"
    if action == "info":
        print(f"{root}: {held}; the limit is {settings.cache_limit_bytes() / 1e9:g} GB.")
        return
    for folder in folders:
        shutil.rmtree(folder)
    print(f"Deleted {held} from {root}.")
