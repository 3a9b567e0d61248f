"""A report's first sentences: the best model, whether it beats the next, and the ceiling."""

from collections.abc import Sequence

from saliency_bench.report.board import Board
from saliency_bench.report.comparisons import PairTest
from saliency_bench.report.entry import Entry
from saliency_bench.report.sections.ceiling import Scale
from saliency_bench.results.text import number_text, p_text


def opening(board: Board, tests: Sequence[PairTest]) -> str:
    """`tests` are those that the page shows, so that each number here is also in a table."""
    ranked, metric = [entry for entry in board.ranked() if entry.competes], board.key_metric
    if not ranked:
        return ""
    best, label = ranked[0], board.metrics[metric]["label"]
    score = _score(best, metric) + (f", the mean of {len(best.runs)} runs" if best.runs else "")
    if len(ranked) == 1:
        sentences = [f"On {board.description}, the {label} of {best.name} is {score}."]
    else:
        sentences = [
            f"On {board.description}, {best.name} has the best {label} of {len(ranked)} models: "
            f"{score}{_other_metrics(board, best, ranked)}.",
            _lead(best, ranked[1], metric, tests, len(board.images)),
        ]
    return " ".join([*sentences, _ceiling(board, best)]).strip()


def _score(entry: Entry, metric: str) -> str:
    return number_text(float(entry.scores[metric].mean()))


def _other_metrics(board: Board, best: Entry, ranked: Sequence[Entry]) -> str:
    """Metrics often disagree, and then "the best" needs a qualification."""
    lost = [
        board.metrics[metric]["label"]
        for metric, own in best.scores.items()
        if any(
            board.direction(metric) * (other.scores[metric].mean() - own.mean()) > 0
            for other in ranked
            if metric in other.scores
        )
    ]
    return f" (but not the best {' or '.join(lost)})" if lost else ""


def _lead(best: Entry, second: Entry, metric: str, tests: Sequence[PairTest], images: int) -> str:
    pair, rival = {best.label, second.label}, f"the next, {second.name} at {_score(second, metric)}"
    own = (t for t in tests if t.metric == metric and {t.first.label, t.second.label} == pair)
    if (test := next(own, None)) is None:
        why = "a test takes two or more images" if images < 2 else "--against names another row"
        return f"It was not tested against {rival}, because {why}."
    p = f"p {p_text(test.p)}" if p_text(test.p).startswith("<") else f"p = {p_text(test.p)}"
    across = "images and runs" if best.runs or second.runs else "images"
    if test.differs:
        return f"Its lead over {rival}, is reliable across {across} ({p})."
    return f"These {across} do not show that it differs from {rival} ({p})."


def _ceiling(board: Board, best: Entry) -> str:
    """In the key metric or, if the ceiling has no estimate of it, in another one."""
    if (ceiling := board.row_of("human-ceiling")) is None:
        return ""
    shared = [m for m in (board.key_metric, *board.metrics) if m in ceiling.scores]
    if (metric := next((m for m in shared if m in best.scores), None)) is None:
        return ""
    text = (
        f"A perfect model would reach about {_score(ceiling, metric)} in "
        f"{board.metrics[metric]['label']} against these observers"
    )
    scale = Scale.of(board)
    if scale and scale.floor is not best and (share := scale.share(best, metric)):
        return (
            f"{text}; {best.name} is {share.value:z.0%} of the way there from {scale.floor_text}."
        )
    return f"{text}."
