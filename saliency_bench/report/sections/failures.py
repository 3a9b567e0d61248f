"""Where do the models fail? Each image's scores, and pictures of the most telling images."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.report import pictures
from saliency_bench.report.board import Board
from saliency_bench.report.entry import Entry
from saliency_bench.report.page import Section
from saliency_bench.report.pictures import Gallery, Thumbnail
from saliency_bench.results.text import heading, number_text
from saliency_bench.results.thumbnails import stored_image, stored_paths

_FAILURES, _EXAMPLES = 4, 6
_MOST_MODELS = 24
"""With their worst images. It keeps the page at a few megabytes."""


def failures_section(board: Board, *, gallery: bool) -> Section | None:
    section, models = Section("Where do the models fail?"), _models(board)
    if len(board.ranked()) > 1 and len(board.images) > 1:
        section.scatter = _scatter(board, models)
    if gallery and board.first.record["protocol"]["name"] == "scanpath":
        section.galleries = list(_scanpaths(board, models[:_MOST_MODELS]))
    elif gallery:
        shown = [entry for entry in models if pictures.images_with_views(entry)]
        section.galleries = [
            *_disputed(board, shown[:2]),
            *(_worst(board, e, folded=e is not shown[0]) for e in shown[:_MOST_MODELS]),
            *_examples(board, shown[:_MOST_MODELS]),
        ]
        if lacking := [entry.name for entry in models if entry not in shown and _has_maps(entry)]:
            section.text.append(
                f"There are no pictures for {', '.join(lacking)}, because the results hold no "
                "thumbnails. A run with --out stores them."
            )
        if len(shown) > _MOST_MODELS:
            section.text.append(f"The pictures are of the first {_MOST_MODELS} models.")
    return section if section.scatter or section.galleries or section.text else None


def _has_maps(entry: Entry) -> bool:
    return not entry.record["output"].startswith("next-fixation")


def _scanpaths(board: Board, models: Sequence[Entry]) -> Iterator[Gallery]:
    """The observers' paths beside each model's, on evenly spaced images and on the worst ones."""
    stored = {e: stored_paths(e.each_run[0].results[0]) for e in models}
    if not (shown := [entry for entry in models if stored[entry]]):
        return
    best, count, metric = shown[0], min(_FAILURES, len(board.images)), board.key_metric

    def row(number: int) -> tuple[str, list[Thumbnail]]:
        id = board.images[number]
        image = stored_image(best.each_run[0].results[0], id)
        panels = [(stored[best].get(("", id), []), "Observers")] + [
            (stored[e].get((e.each_run[0].label, id), []), f"{e.name}: {_score(board, e, number)}")
            for e in shown
        ]
        return id, [pictures.paths_picture(image, paths, text) for paths, text in panels]

    spaced = [(2 * part + 1) * len(board.images) // (2 * count) for part in range(count)]
    caption = "The first paths of the observers and of each model, a colour for each path, on "
    yield Gallery(f"{caption}evenly spaced images.", [*map(row, spaced)], [], large=True)
    worst = np.argsort(board.direction(metric) * best.scores[metric], kind="stable")[:count]
    caption = f"The worst images of {best.name} in {board.metrics[metric]['label']}."
    yield Gallery(caption, [*map(row, worst)], [], large=True)


def _models(board: Board) -> list[Entry]:
    """The row that the user named, then the others from the best down."""
    models = [entry for entry in board.ranked() if not entry.is_human]
    return sorted(models, key=lambda entry: (entry.label != board.against, not entry.competes))


def _scatter(board: Board, models: Sequence[Entry]) -> dict[str, Any]:
    """The data of the page's scatter plot. It opens with the first model against the second."""
    humans = [entry for entry in board.entries if entry.is_human]
    rows = [*models, *sorted(humans, key=lambda entry: not entry.is_model("human-ceiling"))]
    return {
        "images": board.images,
        "metric": board.key_metric,
        "metrics": [[name, heading(facts)] for name, facts in board.metrics.items()],
        "rows": [
            {"name": entry.name, "scores": {m: _rounded(s) for m, s in entry.scores.items()}}
            for entry in rows
        ],
    }


def _rounded(scores: Array) -> list[float]:
    return [round(score, 3) for score in scores.tolist()]


def _first(board: Board, entries: Sequence[Entry], keys: Array) -> tuple[list[int], str]:
    """The stored images with the lowest keys, and a remark if the result stores only some."""
    stored = set.intersection(*map(pictures.images_with_views, entries))
    order = [int(n) for n in np.argsort(keys, kind="stable") if board.images[n] in stored]
    if len(stored) == len(board.images):
        return order[:_FAILURES], ""
    return order[:_FAILURES], f", among the {len(stored)} that an earlier version stored"


def _worst(board: Board, entry: Entry, *, folded: bool) -> Gallery:
    metric = board.key_metric
    chosen, remark = _first(board, [entry], board.direction(metric) * entry.scores[metric])
    caption = f"The worst images of {entry.name} in {board.metrics[metric]['label']}{remark}."
    return _failures(caption, board, [entry], chosen, folded=folded)


def _disputed(board: Board, pair: Sequence[Entry]) -> Iterator[Gallery]:
    if len(pair) == 2:
        (first, second), metric = pair, board.key_metric
        chosen, remark = _first(board, pair, -np.abs(first.scores[metric] - second.scores[metric]))
        caption = (
            f"The most disputed images, on which {first.name} and {second.name} differ most in "
            f"{board.metrics[metric]['label']}{remark}."
        )
        if chosen:
            yield _failures(caption, board, pair, chosen, folded=False)


def _failures(
    caption: str, board: Board, entries: Sequence[Entry], chosen: Sequence[int], *, folded: bool
) -> Gallery:
    rows, ceiling = [], board.row_of("human-ceiling")
    for number in chosen:
        image, humans = board.images[number], "Humans"
        if ceiling and board.key_metric in ceiling.scores:
            humans += f"; the ceiling is {_score(board, ceiling, number)}"
        each = [pictures.views_of(entry, image) for entry in entries]
        row = [
            pictures.photograph(each[0], "Image"),
            pictures.map_picture(each[0], each[0].humans, humans),
        ]
        for entry, views in zip(entries, each, strict=True):
            name = entry.name + (f" (mean of {len(entry.runs)} runs)" if entry.runs else "")
            row += [
                pictures.map_picture(views, views.model, f"{name}: {_score(board, entry, number)}"),
                pictures.difference_picture(views, f"{entry.name} minus humans"),
            ]
        rows.append((image, row))
    return Gallery(caption, rows, [pictures.map_legend(), pictures.difference_legend()], folded)


def _examples(board: Board, models: Sequence[Entry]) -> Iterator[Gallery]:
    """Evenly spaced images, of those that all the models have stored."""
    stored = set(board.images).intersection(*map(pictures.images_with_views, models))
    numbers = [number for number, image in enumerate(board.images) if image in stored]
    if not (models and numbers):
        return
    count = min(_EXAMPLES, len(numbers))
    chosen = [numbers[(2 * part + 1) * len(numbers) // (2 * count)] for part in range(count)]

    def thumbnail(entry: Entry, number: int, *, of_humans: bool = False) -> Thumbnail:
        views = pictures.views_of(entry, board.images[number])
        if of_humans:
            return pictures.map_picture(views, views.humans, board.images[number])
        return pictures.map_picture(views, views.model, _score(board, entry, number))

    rows = [("Humans", [thumbnail(models[0], number, of_humans=True) for number in chosen])]
    rows += [(entry.name, [thumbnail(entry, number) for number in chosen]) for entry in models]
    caption = "Evenly spaced images, with every model's map."
    yield Gallery(caption, rows, [pictures.map_legend()], folded=True)


def _score(board: Board, entry: Entry, image: int) -> str:
    metric = board.key_metric
    return f"{board.metrics[metric]['label']} {number_text(float(entry.scores[metric][image]))}"
