"""What `--dataset` accepts: a registered name, or a folder of the user's own data."""

import operator
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from saliency_bench.core import settings
from saliency_bench.core.blame import blamed
from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.datasets.base import Dataset, MissingDensities
from saliency_bench.datasets.choice import FixationChoice
from saliency_bench.datasets.own_data import read_own_data
from saliency_bench.datasets.source import DatasetSource
from saliency_bench.imaging.picture import Stimulus
from saliency_bench.registry import plugins

DatasetLike = str | os.PathLike[str] | Dataset


@dataclass
class DataRequest:
    """A dataset as the user names it, with the images and the fixations that they chose."""

    source: DatasetLike
    """It may be given as `dataset:split`, in place of `split`."""
    choice: FixationChoice = field(default_factory=FixationChoice)
    split: str | None = None
    limit: int | None = None
    sigma: float | None = None
    data_dir: str | Path | None = None

    def __post_init__(self) -> None:
        self.limit = None if self.limit is None else operator.index(self.limit)
        if isinstance(self.source, str) and not Path(self.source).exists():
            name, _, split = self.source.rpartition(":")
            if name and not {"/", "\\"} & set(split):  # Else the colon is a Windows drive's.
                if self.split not in (None, split):
                    raise BenchError(f"{self.source} and --split {self.split} name two splits.")
                self.source, self.split = name, split

    def images_of(self, dataset: Dataset) -> list[Stimulus]:
        return dataset.select(self.split, self.limit)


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
    """Load a named dataset, which is downloaded on first use, or a folder of your own data.

    Parameters
    ----------
    dataset : str, path or Dataset
        A registered name or a folder. `NAME:SPLIT` gives a dataset of that split's images alone.
    data_dir : str or path, optional
        The folder that holds the datasets. Default: `$SALIENCY_BENCH_DATA`.
    all_fixations : bool, default False
        Give MIT1003's complete fixations, with observers, in place of its official files.
    check_frame : bool, default True
        Refuse your own data if its coordinates do not seem to belong to its images.

    Returns
    -------
    Dataset
        The images and their ground truth.

    Raises
    ------
    BenchError
        If the dataset is unknown, cannot be downloaded, or has faulty files.
    """
    request = DataRequest(dataset, data_dir=data_dir)
    loaded = open_dataset(request, "images")
    if loaded.doubt and check_frame:
        raise BenchError(loaded.doubt)
    return (loaded.detailed() if all_fixations and loaded.detailed else loaded).part(request.split)


def open_dataset(
    request: DataRequest, need: Literal["images", "ground truth", "all fixations"]
) -> Dataset:
    """The whole dataset, before any choice of images or fixations. Every command opens it here."""
    source = request.source
    named = isinstance(source, str) and source in plugins.entry_points("datasets")
    if need != "images" and named and dataset_source(str(source)).withheld:
        raise BenchError(
            f"The fixations of {source} are withheld, so only its organisers can score it. "
            f"Make a submission with: bench export --model M --dataset {source} --out FILE.zip"
        )
    try:
        loaded = _load(source, request.data_dir)
    except MissingDensities as missing:
        if request.sigma is None:
            raise
        loaded = missing.dataset
        loaded.notes = [
            *loaded.notes,
            "This copy lacks the density maps; they are computed with a sigma of "
            f"{request.sigma:g} px.",
        ]
    if need != "images" and loaded.fixations is None and loaded.densities is None:
        raise BenchError(
            f"{loaded.name} has no fixations or densities to score against. Without them, bench "
            "regions --model predicts its regions' shares, and bench export makes a submission."
        )
    # A dataset's official files, such as MIT1003's, lack the columns that a choice needs.
    everything = need == "all fixations" or str(request.choice)
    return loaded.detailed() if everything and loaded.detailed else loaded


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
