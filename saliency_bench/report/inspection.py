"""The page of `bench inspect`: each fact and its source, what deserves a look, and the pictures."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from saliency_bench.core.arrays import size_text
from saliency_bench.core.errors import BenchError, abridged
from saliency_bench.datasets.base import Dataset
from saliency_bench.datasets.facts import FILE, RULE, SETTINGS, Fact
from saliency_bench.report import fixation_figures
from saliency_bench.report.figures import Drawing
from saliency_bench.report.oddities import Overview
from saliency_bench.report.page import Section
from saliency_bench.report.tables.typesetting import Cell, Column, Table

_COLUMNS = {
    "subject": ("Observer", "--by observer"),
    "trial": ("Trial", "A scanpath"),
    "index": ("Fixation index", "--fixations"),
    "onset": ("Onset", "--time"),
    "duration": ("Duration", "Dwell time"),
    "group": ("Group", "--group"),
}
_PICTURES, _MOST_OBSERVERS = 6, 500


def inspection_sections(whole: Dataset, chosen: Dataset) -> list[Section]:
    """`chosen` has the fixations that the user chose from `whole`."""
    overview = Overview(chosen, {} if chosen.choice else whole.off_image)
    facts = [[Cell(text) for text in fact] for fact in _facts(whole, chosen)]
    columns = [Column(heading) for heading in ("Fact", "As it was read", "Source")]
    caption = "Each fact, and where it comes from. dataset.toml can state what a rule decided."
    sections = [Section("What was read", tables=[Table("facts", caption, columns, facts)])]
    if whole.doubt:
        sections.insert(0, Section("Scoring is refused", warning=whole.doubt))
    remarks = [*overview.remarks(), *_losses(whole)]
    sections.append(Section("What deserves a look", remarks or ["Nothing stands out."]))
    if overview.stimuli:
        figures = [*_pictures(overview), fixation_figures.pooled_figure(*overview.pooled())]
        sections.append(Section("Where the fixations lie", figures=figures))
    if chosen.has_observers:
        sections.append(Section("Observers", tables=[_observers(overview)]))
    return sections


def _facts(whole: Dataset, chosen: Dataset) -> Iterator[Fact]:
    sizes = Counter(size_text(stimulus.shape) for stimulus in whole.stimuli)
    commonest = abridged((f"{count} of {size}" for size, count in sizes.most_common()), 4)
    yield Fact(
        "Images",
        commonest if len(sizes) == 1 else f"{len(whole.stimuli)} in all: {commonest}",
        FILE,
    )
    count = f"{whole.fixation_count:,} fixations on their images"
    yield Fact("Fixations", ": ".join(filter(None, [count, whole.fixation_set])), FILE)
    if chosen.choice:
        yield Fact("Chosen", f"{chosen.fixation_count:,}: {chosen.choice}", "the command")
    facts = {fact.name: fact for fact in whole.facts}
    for column, (name, use) in _COLUMNS.items():
        try:
            whole.column(column, use)
            facts.setdefault(name, Fact(name, "Known for every fixation", "the dataset"))
        except BenchError as error:
            facts[name] = Fact(name, str(error), "none")
    yield from (
        fact for name, fact in facts.items() if name != "Clock" or "onset" not in whole.unusable
    )
    if whole.sigma is None:
        yield Fact("Sigma", "CC, SIM, KL and EMD need --sigma, or sigma in dataset.toml.", "none")
    else:
        yield Fact("Sigma", f"{whole.sigma:g} px", SETTINGS if whole.facts else "the dataset")
    yield from (Fact("Note", note, RULE) for note in whole.notes)


def _losses(dataset: Dataset) -> Iterator[str]:
    off = sum(map(len, dataset.off_image.values()))
    if dataset.dropped_fixations:
        yield (
            f"Dropped {off:,} fixation(s) off their image, and {dataset.dropped_fixations - off:,} "
            "without coordinates."
        )
    if unseen := [id for id, points in (dataset.fixations or {}).items() if not len(points)]:
        yield f"{len(unseen)} image(s) have no fixations: {abridged(unseen)}."


def _pictures(overview: Overview) -> Iterator[Drawing]:
    """First the trials that a remark names, and then evenly spaced images and observers."""
    stimuli = overview.stimuli
    spaced = np.unique(np.linspace(0, len(stimuli) - 1, _PICTURES).astype(int)).tolist()
    shown = [*overview.examples[:_PICTURES], *((image, None) for image in spaced)]
    for number, (image, row) in enumerate(shown):
        points, trial = overview.points[image], None
        if points.trial is not None and points.index is not None:
            trials = points.trials()
            own = (positions for positions in trials if row in positions)
            trial = next(own, trials[number * len(trials) // len(shown)])
        yield fixation_figures.scanpath_figure(f"image-{number + 1}", stimuli[image], points, trial)


def _observers(overview: Overview) -> Table:
    table, rows = overview.observers(), []
    digits = {"For each trial": 1, "Median x": 2, "Median y": 2}
    for name, own in table.head(_MOST_OBSERVERS).iterrows():
        cells = [Cell(str(name))]
        for heading, value in own.items():
            if isinstance(value, str) or np.isnan(value):
                cells.append(Cell(value if isinstance(value, str) else "-"))
            else:
                cells.append(Cell(f"{value:.{digits.get(str(heading), 0)}f}", float(value)))
        rows.append(cells)
    caption = f"{len(table)} observers. Positions are shares of the image's width and height."
    caption += f" The first {len(rows)} are listed." if len(rows) < len(table) else ""
    return Table("observers", caption, [Column(text) for text in ("Observer", *table)], rows)
