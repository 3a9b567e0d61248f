"""`inspect`: one page that shows how a dataset was read, to look at before trusting a number."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from saliency_bench.api.arguments import data_request
from saliency_bench.api.options.declaration import with_options
from saliency_bench.api.options.groups import FixationOptions
from saliency_bench.core.arrays import Array, size_text
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.core.files import natural_order
from saliency_bench.core.fixations import Fixations
from saliency_bench.core.progress import notice
from saliency_bench.datasets.base import Dataset
from saliency_bench.imaging.picture import Picture, Stimulus
from saliency_bench.imaging.resize import resize_rgb, scaled_shape
from saliency_bench.registry.datasets import DatasetLike, open_dataset
from saliency_bench.report import fixation_figures
from saliency_bench.report.page import Section, write_page
from saliency_bench.report.tables.typesetting import Cell, Column, Table

_USES = {
    "subject": "--by observer",
    "index": "--fixations",
    "onset": "--time",
    "duration": "--weight",
    "group": "--group",
}
_SAMPLES, _LONGER_SIDE, _MOST_OBSERVERS = 9, 560, 500


@with_options
def inspect(
    dataset: DatasetLike, out: str | os.PathLike[str], **options: Unpack[FixationOptions]
) -> Path:
    """Write a page that shows how a dataset was read, and where its fixations lie.

    A dataset whose coordinates scoring would refuse is shown too, with the reason.

    Parameters
    ----------
    dataset : str, path or Dataset
        A registered name, a folder of your own data, or either as `NAME:SPLIT`.
    out : str or path
        The folder for the page.

    Returns
    -------
    Path
        The page.

    Raises
    ------
    BenchError
        If the dataset cannot be read, or has no fixations.
    """
    request = data_request(dataset, options)
    choice, whole = request.choice, open_dataset(request, "ground truth").part(request.split)
    if whole.fixations is None:
        raise BenchError(
            f"{whole.name} has only densities; see them with bench predict --model human-all."
        )
    loaded = choice.apply(whole)
    points = dict(loaded.fixations or {})
    off = {} if str(choice) else whole.off_image
    seen = [s for s in loaded.stimuli if len(points[s.id]) or s.id in off]
    sections = [Section("What was read", _account(loaded, whole, seen))]
    if whole.doubt:
        notice(f"Scoring this dataset is refused. {whole.doubt}")
        sections.insert(0, Section("Scoring is refused", warning=whole.doubt))
    if loaded.has_observers:
        sections.append(Section("Observers", tables=[_observers(points, off)]))
    if seen:
        everything = {
            s.id: Fixations.joined([points[s.id], off[s.id]]) if s.id in off else points[s.id]
            for s in seen
        }
        pooled = np.concatenate(
            [np.c_[everything[s.id].x, everything[s.id].y] / s.shape[::-1] for s in seen]
        )
        aspect = float(np.median([s.shape[0] / s.shape[1] for s in seen]))
        sample = [
            seen[i] for i in np.linspace(0, len(seen) - 1, min(_SAMPLES, len(seen))).astype(int)
        ]
        panels = [(s.id, _small(s), everything[s.id], s.shape) for s in sample]
        figures = [
            fixation_figures.pooled_figure(pooled, aspect),
            fixation_figures.samples_figure(panels),
        ]
        sections.append(Section("Where the fixations lie", figures=figures))
    title = ", ".join(
        filter(
            None, [loaded.name, "simulated observers" if loaded.simulated else "", loaded.choice]
        )
    )
    return write_page(Path(out).expanduser(), title, sections, command="inspect")


def _account(chosen: Dataset, whole: Dataset, seen: Sequence[Stimulus]) -> list[str]:
    sizes = Counter(size_text(stimulus.shape) for stimulus in whole.stimuli)
    commonest = abridged((f"{n} of {size}" for size, n in sizes.most_common()), 4)
    lines = [
        f"{len(whole.stimuli)} images: {commonest}.",
        f"{whole.fixation_count:,} fixations on them"
        + (f": {whole.fixation_set}." if whole.fixation_set else "."),
        *map(str, whole.facts),
        *whole.notes,
    ]
    off = sum(map(len, whole.off_image.values()))
    lines.append(
        f"Dropped {off:,} fixation(s) off their image, and {whole.dropped_fixations - off:,} "
        "without coordinates."
    )
    if chosen.choice:
        lines.append(f"Chosen: {chosen.fixation_count:,} ({chosen.choice}).")
    if unseen := sorted({s.id for s in whole.stimuli} - {s.id for s in seen}):
        lines.append(f"{len(unseen)} image(s) have no fixations: {abridged(unseen)}.")
    for name, use in _USES.items():
        try:
            whole.column(name, use)
        except BenchError as error:
            lines.append(str(error))
    sigma = (
        "not given, so CC, SIM, KL and EMD need --sigma"
        if whole.sigma is None
        else f"{whole.sigma:g} px"
    )
    return [*lines, f"Sigma: {sigma}."]


def _observers(points: dict[str, Fixations], off: dict[str, Fixations]) -> Table:
    import pandas as pd

    def frame(sets: dict[str, Fixations]) -> pd.DataFrame:
        sets = {id: one for id, one in sets.items() if len(one)}
        images = np.repeat(np.arange(len(sets)), [len(one) for one in sets.values()])
        return pd.DataFrame(Fixations.joined(list(sets.values())).columns() | {"image": images})

    table = frame(points)
    lost = Counter(frame(off).subject if off else ())
    names = sorted({*table.subject.unique(), *lost}, key=lambda name: natural_order(str(name)))
    rows_of, rows = table.groupby("subject").indices, []
    for name in names[:_MOST_OBSERVERS]:
        own = table.iloc[rows_of.get(name, [])]
        images, duration = (
            own.image.nunique(),
            own.duration.median() if "duration" in own else np.nan,
        )
        figures = images, len(own), len(own) / max(1, images), lost[name], duration
        groups = ", ".join(map(str, own.group.unique())) if "group" in own else ""
        cells = (
            Cell("-") if np.isnan(v) else Cell(f"{v:.{d}f}", float(v))
            for v, d in zip(figures, (0, 0, 1, 0, 0), strict=True)
        )
        rows.append([Cell(str(name)), Cell(groups), *cells])
    headings = (
        "Observer",
        "Group",
        "Images",
        "Fixations",
        "For each image",
        "Off the image",
        "Median duration, ms",
    )
    caption = f"{len(names)} observers." + (
        f" The first {len(rows)} are listed." if len(rows) < len(names) else ""
    )
    return Table("observers", caption, [Column(text) for text in headings], rows)


def _small(stimulus: Stimulus) -> Array:
    size = scaled_shape(stimulus.shape, min(1, _LONGER_SIDE / max(stimulus.shape)))
    return np.moveaxis(resize_rgb(Picture(stimulus).pixels, size, "bilinear"), 0, -1).clip(0, 1)
