"""`bench report`: any set of results as tables, figures and a page."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.write import overlay
from saliency_bench.report import figures
from saliency_bench.report.board import Board, Entry, boards_of
from saliency_bench.report.page import Gallery, Section, Thumbnail, write_page
from saliency_bench.report.selection import Selection
from saliency_bench.report.statistics import Statistics
from saliency_bench.report.tables import supplement
from saliency_bench.report.tables.means import datasets_table, scores_table
from saliency_bench.results import Result
from saliency_bench.results.comparison import ResultLike, as_result
from saliency_bench.results.storage import RECORD


def write_report(
    results: ResultLike | Sequence[ResultLike],
    out: str | os.PathLike[str],
    *,
    models: str | Sequence[str] = (),
    metrics: str | Sequence[str] = (),
    against: str | None = None,
    cost: bool = False,
    published: bool = False,
    gallery: bool = True,
    seed: int = 0,
) -> Path:
    """Results share a table only if protocol, dataset content, sigma and images all agree."""
    given = [results] if isinstance(results, Result | str | os.PathLike) else results
    boards = boards_of([result for one in given for result in _results_in(one)])
    if not boards:
        raise BenchError("Name at least one result.")
    selection = Selection.of(boards, models, metrics, against)
    boards = selection.apply(boards)
    names = [_file_name(board) for board in boards]
    each, sections = [], []
    for number, (board, name) in enumerate(zip(boards, names, strict=True), 1):
        if names.count(name) > 1:
            dataset = board.first.record["dataset"]
            tag = f"content {dataset['content_hash'][:8]}, sigma {dataset['sigma']}"
            board, name = replace(board, tag=tag), f"{name}-{number}"
        each.append(Statistics(board, seed, selection.opponent(board)))
        sections.append(board_section(name, each[-1], gallery=gallery, cost=cost))
    across = [
        datasets_table(name, alike, [*selection.labels], all_metrics=bool(metrics), cost=cost)
        for name, alike in _side_by_side(each).items()
    ]
    if across:
        sections.insert(0, Section("Across datasets", tables=across))
    if published:
        quoted = list(supplement.published_tables().values())
        sections.append(Section("Published scores", tables=quoted))
    return write_page(Path(out).expanduser(), "Saliency report", sections)


def board_section(
    name: str, statistics: Statistics, *, gallery: bool = False, cost: bool = False
) -> Section:
    board = statistics.board
    scores = scores_table(f"{name}-scores", statistics, cost=cost)
    headline = figures.headline_metrics(board)
    section = Section(
        board.title,
        tables=[scores, *supplement.gap_tables(name, statistics)],
        figures=figures.models_figures(f"{name}-models", statistics, headline),
        print_only=[supplement.interval_table(f"{name}-intervals", scores, board)],
    )
    if len(set(board.categories)) > 1:
        section.tables.append(supplement.category_table(f"{name}-categories", board))
        section.figures += figures.categories_figures(f"{name}-categories", statistics)
    if len(board.metrics) > len(headline):
        section.figures += figures.models_figures(
            f"{name}-all-metrics", statistics, [*board.metrics]
        )
    if gallery:
        section.galleries = _galleries(board)
        if not section.galleries:
            section.text.append("There is no gallery, since these results hold no thumbnails.")
    return section


def _results_in(given: ResultLike) -> list[Result]:
    """A run on several datasets has a subfolder for each."""
    if isinstance(given, Result):
        return [given]
    folder = Path(given).expanduser()
    below = sorted(folder.glob(f"[!.]*/{RECORD}"))
    if below and (folder / RECORD).exists():
        raise BenchError(
            f"{folder} holds a result, and so does {below[0].parent}; one may be outdated. Name "
            f"those that you mean, and give the first as {folder / RECORD}."
        )
    return [as_result(path) for path in below or [folder]]


def _side_by_side(each: Sequence[Statistics]) -> dict[str, list[Statistics]]:
    groups: dict[tuple[str, str], list[Statistics]] = {}
    for statistics in each:
        record = statistics.board.first.record
        key = record["dataset"].get("choice") or "", record["protocol"]["name"]
        groups.setdefault(key, []).append(statistics)
    return {
        _plain("datasets", *key): group
        for key, group in groups.items()
        if len({s.board.heading for s in group}) == len(group)
        and len({_file_name(s.board) for s in group}) > 1
    }


def _file_name(board: Board) -> str:
    dataset, protocol = (board.first.record[key] for key in ("dataset", "protocol"))
    return _plain(dataset["name"], dataset["split"], dataset.get("choice"), protocol["name"])


def _plain(*parts: str | None) -> str:
    return re.sub(r"[^a-z0-9]+", "-", "-".join(filter(None, parts)).lower()).strip("-")[:80]


def _galleries(board: Board) -> list[Gallery]:
    """One for all rows that hold the same images."""
    alike: dict[tuple[str, ...], list[Entry]] = {}
    for entry in (entry for entry in board.entries if entry.gallery):
        alike.setdefault(tuple(image for image, _ in entry.gallery), []).append(entry)
    return [
        [("Humans", list(_thumbnails(entries[0], board, of_humans=True)))]
        + [(entry.name, list(_thumbnails(entry, board))) for entry in entries]
        for entries in alike.values()
    ]


def _thumbnails(entry: Entry, board: Board, *, of_humans: bool = False) -> Iterator[Thumbnail]:
    metric = next((m for m in ("nss", "cc", *board.metrics) if m in entry.scores), None)
    for image, strip in entry.gallery:
        photograph, model, human = np.hsplit(np.asarray(Image.open(io.BytesIO(strip))), 3)
        content, caption = io.BytesIO(), image
        overlay(photograph, (human if of_humans else model)[..., 1]).save(
            content, "JPEG", quality=85
        )
        if metric and not of_humans:
            score = entry.scores[metric][board.images.index(image)]
            caption = f"{board.metrics[metric]['label']} {score:z.2f}"
        yield Thumbnail(caption, content.getvalue())
