"""`inspect`: one page that shows how a dataset was read, to look at before trusting a number."""

import os
from pathlib import Path
from typing import Unpack

from saliency_bench.api.arguments import data_request
from saliency_bench.api.options.declaration import with_options
from saliency_bench.api.options.groups import FixationOptions
from saliency_bench.core.errors import BenchError
from saliency_bench.core.progress import notice
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.clean_table import COLUMNS, clean_rows
from saliency_bench.registry.datasets import DatasetLike, open_dataset
from saliency_bench.report.page import write_page
from saliency_bench.results.text import csv_text


@with_options
def inspect(
    dataset: DatasetLike, out: str | os.PathLike[str], **options: Unpack[FixationOptions]
) -> Path:
    """Show on one page how a dataset was read, and write its fixations as a plain table.

    The page, `index.html`, lists each fact with its source, names the observers and trials that
    deserve a look, and draws scanpaths on the images. A dataset that scoring would refuse is shown
    too, with the reason. Beside it, `fixations.csv` has the columns image, subject, trial, index,
    onset, duration, x, y and group. Its positions are in each image's pixels, and its times are in
    milliseconds on each trial's clock.

    Parameters
    ----------
    dataset : str, path or Dataset
        A registered name, a folder of your own data, or either as `NAME:SPLIT`.
    out : str or path
        The folder for the two files. It cannot be the dataset's own folder.

    Returns
    -------
    Path
        The page.

    Raises
    ------
    BenchError
        If the dataset cannot be read or has no fixations, or if `out` would change the dataset.
    """
    request = data_request(dataset, options)
    choice, whole = request.choice, open_dataset(request, "ground truth").part(request.split)
    if whole.fixations is None:
        raise BenchError(
            f"{whole.name} has only densities; see them with bench predict --model human-all."
        )
    folder = Path(out).expanduser()
    if not isinstance(request.source, Dataset):
        _check_apart(folder, Path(request.source).expanduser())
    if whole.doubt:
        notice(f"Scoring this dataset is refused. {whole.doubt}")
    for name, why in whole.unusable.items():
        # Many studies have no times or groups, and their users know it.
        is_absent = name in ("onset", "duration", "group") and why.endswith('"YOUR_COLUMN"')
        if name in COLUMNS and not is_absent:
            notice(f"The column {name} of fixations.csv is left empty: {why}")
    chosen = choice.apply(whole)
    title = [chosen.name, "simulated observers" if chosen.simulated else "", chosen.choice]
    from saliency_bench.report.inspection import inspection_sections

    return write_page(
        folder,
        ", ".join(filter(None, title)),
        inspection_sections(whole, chosen),
        command="inspect",
        beside={"fixations.csv": csv_text(clean_rows(chosen))},
    )


def _check_apart(out: Path, study: Path) -> None:
    """The table that is written must not become one of the study's own."""
    is_inside = out.resolve().is_relative_to(study.resolve() / "fixations")
    if (study / "images").is_dir() and (is_inside or out.resolve() == study.resolve()):
        raise BenchError(
            f"--out {out} would put a fixations.csv among the study's own files, where it would be "
            "read in place of them. Choose another folder."
        )
