"""`bench report`: any set of results as tables, figures and a page."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from saliency_bench.core.errors import BenchError
from saliency_bench.core.progress import notice
from saliency_bench.report import figures
from saliency_bench.report.board import Board, boards_of
from saliency_bench.report.page import Section, write_page
from saliency_bench.report.sections.ceiling import ceiling_section
from saliency_bench.report.sections.curves import curves_section
from saliency_bench.report.sections.differences import differences_section
from saliency_bench.report.sections.failures import failures_section
from saliency_bench.report.sections.groups import groups_section
from saliency_bench.report.sections.opening import opening
from saliency_bench.report.sections.regions import regions_section
from saliency_bench.report.selection import Selection
from saliency_bench.report.tables import supplement
from saliency_bench.report.tables.means import datasets_table, scores_table
from saliency_bench.results import Result
from saliency_bench.results.comparison import ResultLike, as_result, differences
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
    """Write tables, figures and one self-contained HTML page from results.

    Results share a table only if their protocol, data, sigma and images all agree.

    Parameters
    ----------
    results : Result, str, path, or a sequence of these
        Results, the folders that hold them, or a folder of such folders.
    out : str or path
        The folder for the report. An earlier report in it is replaced.
    models : str or sequence of str, optional
        Show only these rows, in this order. ``"label=Name"`` renames a row. Rows that get the
        same name are runs of one method, such as training seeds: they become one row, and its
        intervals and tests include the variance between the runs.
    metrics : str or sequence of str, optional
        Show only these metrics, in this order.
    against : str, optional
        Test only this row against each model, and mark in the table what differs from it.
    cost : bool
        Add the parameter counts and times that ``evaluate(..., cost=True)`` measured.
    published : bool
        Also quote the published tables, apart from the measured ones.
    gallery : bool
        Show pictures of the dataset's images on the page.
    seed : int
        It has no effect, because nothing in a report is random.

    Returns
    -------
    pathlib.Path
        The page, ``index.html``.

    Raises
    ------
    BenchError
        If a result cannot be read, if no result has a row or metric that is named, or if the
        report would replace a file that saliency-bench did not write.
    """
    given = [results] if isinstance(results, Result | str | os.PathLike) else results
    boards = boards_of([result for one in given for result in _results_in(one)])
    if not boards:
        raise BenchError("Name at least one result.")
    selection = Selection.of(boards, models, metrics, against)
    named = _named(selection.apply(boards))
    sections, summary = [], []
    for name, board in named.items():
        section = board_section(name, board, cost=cost)
        summary += section.text
        parts = [
            *section.parts,
            failures_section(board, gallery=gallery),
            regions_section(f"{name}-regions", board),
            groups_section(name, board),
            *(curves_section(f"{name}-by-{by}", board, by) for by in ("index", "time")),
            _method_section(board),
        ]
        sections.append(replace(section, text=[], parts=[part for part in parts if part]))
    across = [
        datasets_table(name, alike, selection.order(), all_metrics=bool(metrics), cost=cost)
        for name, alike in _side_by_side(list(named.values())).items()
    ]
    if across:
        sections.insert(0, Section("Across datasets", tables=across))
    if published:
        quoted = list(supplement.published_tables().values())
        sections.append(Section("Published scores", tables=quoted))
    return write_page(Path(out).expanduser(), "Saliency report", sections, summary=summary)


def board_section(name: str, board: Board, *, cost: bool = False) -> Section:
    """The opening sentences, the scores and their figures, the tests, and the ceiling."""
    scores = scores_table(f"{name}-scores", board, cost=cost)
    headline = figures.headline_metrics(board)
    differences, tests = differences_section(name, board)
    section = Section(
        board.title,
        text=list(filter(None, [opening(board, tests)])),
        tables=[replace(scores, notes=[supplement.interval_method(board), *scores.notes])],
        figures=figures.models_figures(f"{name}-models", board, headline),
        print_only=[supplement.interval_table(f"{name}-intervals", scores, board)],
        parts=[part for part in (differences, ceiling_section(name, board)) if part],
    )
    if len(set(board.categories)) > 1:
        section.tables.append(supplement.category_table(f"{name}-categories", board))
        section.figures += figures.categories_figures(f"{name}-categories", board)
    if len(board.metrics) > len(headline):
        section.figures += figures.models_figures(f"{name}-all-metrics", board, [*board.metrics])
    return section


def _method_section(board: Board) -> Section | None:
    notes = board.notes(routine=True)
    return Section("How the scores were made", notes, folded=True) if notes else None


def _named(boards: Sequence[Board]) -> dict[str, Board]:
    """By the stem of their files. Boards of one name get a number, and say how they differ."""
    names, named = [_file_name(board) for board in boards], {}
    for number, (board, name) in enumerate(zip(boards, names, strict=True), 1):
        if names.count(name) > 1:
            dataset = board.first.record["dataset"]
            if why := next(differences(boards[names.index(name)].first, board.first), None):
                notice(f"These results get separate tables, since {why}. Score them in one run.")
            tag = f"content {dataset['content_hash'][:8]}, sigma {dataset['sigma']}"
            board, name = replace(board, tag=tag), f"{name}-{number}"
        named[name] = board
    return named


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


def _side_by_side(boards: Sequence[Board]) -> dict[str, list[Board]]:
    groups: dict[tuple[str, str], list[Board]] = {}
    for board in boards:
        record = board.first.record
        key = record["dataset"].get("choice") or "", record["protocol"]["name"]
        groups.setdefault(key, []).append(board)
    return {
        _plain("datasets", *key): group
        for key, group in groups.items()
        if len({board.heading for board in group}) == len(group)
        and len(set(map(_file_name, group))) > 1
    }


def _file_name(board: Board) -> str:
    dataset, protocol = (board.first.record[key] for key in ("dataset", "protocol"))
    return _plain(dataset["name"], dataset["split"], dataset.get("choice"), protocol["name"])


def _plain(*parts: str | None) -> str:
    return re.sub(r"[^a-z0-9]+", "-", "-".join(filter(None, parts)).lower()).strip("-")[:80]
