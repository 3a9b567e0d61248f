"""What `--dataset` accepts: a registered name, or a folder of the user's own data."""

import os
from dataclasses import replace
from pathlib import Path

from saliency_bench.core import settings
from saliency_bench.core.blame import blamed
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.datasets.base import Dataset, MissingDensities
from saliency_bench.datasets.own_data import read_own_data
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.registry import plugins

DatasetLike = str | os.PathLike[str] | Dataset


def dataset_source(name: str) -> DatasetSource:
    """A plug-in is a `DatasetSource`, or a function that returns a `Dataset` or a folder."""
    registered = plugins.entry_points("datasets")
    if name not in registered:
        raise unknown_name("dataset", name, registered)
    target = plugins.load_entry(registered[name])
    if isinstance(target, DatasetSource):
        return target
    if not callable(target):
        raise BenchError(f"The plug-in '{name}' is neither a DatasetSource nor a function.")

    def read(_: Path) -> Dataset:
        with blamed(f"The dataset '{name}' failed: "):
            made = target()
        return made if isinstance(made, Dataset) else replace(read_own_data(Path(made)), name=name)

    return DatasetSource(name, (target.__doc__ or "").strip().partition("\n")[0], read)


def load_dataset(
    dataset: DatasetLike,
    data_dir: str | Path | None = None,
    *,
    all_fixations: bool = False,
    check_frame: bool = True,
) -> Dataset:
    """A named dataset, downloaded on first use, or a folder of your own data.

    `all_fixations` gives MIT1003's complete set, with observers, in place of its official files.
    """
    loaded = _load(dataset, data_dir)
    if loaded.doubt and check_frame:
        raise BenchError(loaded.doubt)
    return loaded.detailed() if all_fixations and loaded.detailed else loaded


def _load(dataset: DatasetLike, data_dir: str | Path | None) -> Dataset:
    if isinstance(dataset, Dataset):
        return dataset.as_it_is_now()
    path = Path(dataset).expanduser()
    registered = isinstance(dataset, str) and dataset in plugins.entry_points("datasets")
    if not registered and path.is_dir():
        return read_own_data(path)
    if not registered and (len(path.parts) > 1 or path.exists()):
        raise BenchError(f"{path} is not a folder.")
    return dataset_source(str(dataset)).load(settings.data_dir(data_dir))


def load_with_ground_truth(
    dataset: DatasetLike,
    data_dir: str | Path | None = None,
    sigma: float | None = None,
    *,
    all_fixations: bool = False,
    check_frame: bool = True,
) -> Dataset:
    """Refuses the benchmarks' test sets before anything is downloaded."""
    named = isinstance(dataset, str) and dataset in plugins.entry_points("datasets")
    if named and dataset_source(str(dataset)).withheld:
        raise BenchError(
            f"The fixations of {dataset} are withheld, so only its organisers can score it. "
            f"Make a submission with: bench export --model M --dataset {dataset} --out FILE.zip"
        )
    try:
        loaded = load_dataset(
            dataset, data_dir, all_fixations=all_fixations, check_frame=check_frame
        )
    except MissingDensities as missing:
        if sigma is None:
            raise
        loaded = missing.dataset
        loaded.notes = [
            *loaded.notes,
            f"This copy lacks the density maps; they are computed with a sigma of {sigma:g} px.",
        ]
    if loaded.fixations is None and loaded.densities is None:
        raise BenchError(f"{loaded.name} has no ground truth; bench export makes a submission.")
    return loaded


def with_split(dataset: DatasetLike, split: str | None) -> tuple[DatasetLike, str | None]:
    """Take `dataset:split` apart.

    >>> with_split("osie:test", None), with_split(r"C:\\study", "test")[1]
    (('osie', 'test'), 'test')
    """
    if isinstance(dataset, str) and not Path(dataset).exists():
        name, _, own = dataset.rpartition(":")
        if name and not {"/", "\\"} & set(own):
            return name, own
    return dataset, split
