"""`bench report`: any set of results as tables, figures and a page."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from saliency_bench.core.errors import BenchError
from saliency_bench.imaging.write import overlay
from saliency_bench.report import figures, tables
from saliency_bench.report.board import Board, Entry, boards_of
from saliency_bench.report.page import Section, Showcase, write_page
from saliency_bench.report.statistics import Statistics
from saliency_bench.results import Result
from saliency_bench.results.comparison import ResultLike, as_result


def write_report(
    results: ResultLike | Sequence[ResultLike],
    out: str | os.PathLike[str],
    *,
    published: bool = False,
    gallery: bool = True,
    seed: int = 0,
) -> Path:
    """Results share a table only if protocol, dataset content, sigma and images all agree."""
    given = [results] if isinstance(results, Result | str | os.PathLike) else results
    boards = boards_of([as_result(result) for result in given])
    if not boards:
        raise BenchError("Name at least one result.")
    names = [_file_name(board) for board in boards]
    sections = []
    for index, (board, name) in enumerate(zip(boards, names, strict=True)):
        namesakes = names.count(name) > 1
        section = board_section(
            f"{name}-{index + 1}" if namesakes else name, board, seed, gallery=gallery
        )
        if namesakes:
            dataset = board.first.record["dataset"]
            section.title += f" (content {dataset['content_hash'][:8]}, sigma {dataset['sigma']})"
        sections.append(section)
    if published:
        sections.append(
            Section("Published scores", tables=list(tables.published_tables().values()))
        )
    return write_page(Path(out).expanduser(), "Saliency report", sections)


def board_section(name: str, board: Board, seed: int = 0, *, gallery: bool = False) -> Section:
    statistics = Statistics(board, seed)
    scores = tables.scores_table(f"{name}-scores", board, statistics)
    headline = figures.headline_metrics(board)
    section = Section(
        board.title,
        tables=[scores, *tables.gap_tables(name, board, statistics.gaps())],
        figures=[figures.models_figure(f"{name}-models", board, statistics, headline)],
        print_only=[tables.interval_table(f"{name}-intervals", scores)],
    )
    if len(set(board.categories)) > 1:
        section.tables.append(tables.category_table(f"{name}-categories", board))
        section.figures.append(figures.categories_figure(f"{name}-categories", board))
    if len(board.metrics) > len(headline):
        every = list(board.metrics)
        section.figures.append(
            figures.models_figure(f"{name}-all-metrics", board, statistics, every)
        )
    if gallery:
        section.gallery = {e.label: _showcases(e, board) for e in board.entries if e.gallery}
        if not section.gallery:
            section.text.append("There is no gallery, since these results hold no thumbnails.")
    return section


def _file_name(board: Board) -> str:
    record = board.first.record
    parts = (
        record["dataset"]["name"],
        record["dataset"]["split"],
        record["dataset"].get("choice"),
        record["protocol"]["name"],
    )
    return re.sub(r"[^a-z0-9]+", "-", "-".join(filter(None, parts)).lower()).strip("-")[:80]


def _showcases(entry: Entry, board: Board) -> list[Showcase]:
    showcases = []
    for facts, strip in entry.gallery:
        photograph, *maps = np.hsplit(np.asarray(Image.open(io.BytesIO(strip))), 3)
        overlays = [io.BytesIO(), io.BytesIO()]
        for plane, content in zip(maps, overlays, strict=True):
            overlay(photograph, plane[..., 1]).save(content, "JPEG", quality=85)
        metric = facts["metric"]
        score = entry.scores[metric][board.images.index(facts["image"])]
        caption = f"{facts['end']}: {facts['image']}, {board.metrics[metric]['label']} {score:z.2f}"
        showcases.append(Showcase(caption, *(content.getvalue() for content in overlays)))
    return showcases
