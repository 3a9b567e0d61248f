"""Which of a result's notes stand beside its table. The terminal and the report share this rule."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

NamedRow = tuple[str, Mapping[str, Any]]
"""The name to print for a row, and its record in `run.json`."""

_UNSEEN = re.compile(r"fitted on [^;]*; ((?:the overlap check found )?none of these images)")
_LEFT_OUT = re.compile(r"([^:]*): fitted on .* without anything learned from it")
# Results store their notes as sentences. Any sentence that is not listed here is shown.
_ROUTINE = re.compile(
    "|".join(
        [
            _UNSEEN.pattern,
            _LEFT_OUT.pattern,
            r"Fixations: all that were published\.",
            r"EMD is above 0 where .*",
            r"uses .* pixels per degree",
            r"explains .* of the explainable information .*",  # It has a table of its own.
        ]
    )
)
DENSITY_NOTE = "a density: each metric is scored on the map derived for it"


def is_routine(note: str, row: Mapping[str, Any] | None = None) -> bool:
    """A routine note says how a score was made, and does not change how it is read."""
    is_flat_by_design = row is not None and row.get("model") == "uniform" and "constant" in note
    return is_flat_by_design or bool(_ROUTINE.fullmatch(note))


def is_about_groups(note: str) -> bool:
    """Such a note stands beside the tests between groups, not beside the scores."""
    return "test between groups" in note


def notes_of(rows: Sequence[NamedRow], of_dataset: Sequence[str], *, routine: bool) -> list[str]:
    """The routine notes, or all the others. A note that several rows have is given once."""
    of_rows = _names_by_text(
        (name, note)
        for name, row in rows
        for note in _row_notes(row)
        if is_routine(note, row) == routine
    )
    of_scores = [note for note in dict.fromkeys(of_dataset) if not is_about_groups(note)]
    return [
        *(f"{names}: {note}" for note, names in of_rows.items()),
        *(note for note in of_scores if is_routine(note) == routine),
    ]


def training_line(rows: Sequence[NamedRow]) -> str:
    """The routine notes on training data, in one line."""
    found = _names_by_text(
        (name, match[1])
        for name, row in rows
        for note in row["notes"]
        if (match := _UNSEEN.fullmatch(note) or _LEFT_OUT.fullmatch(note))
    )
    return " ".join(f"Training data of {names}: {fact}." for fact, names in found.items())


def _row_notes(row: Mapping[str, Any]) -> list[str]:
    against = row.get("scored_against")
    is_said = not against or any(against in note for note in row["notes"])
    return [*([] if is_said else [f"scored against {against}"]), *row["notes"]]


def _names_by_text(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    names: dict[str, list[str]] = {}
    for name, text in dict.fromkeys(pairs):
        names.setdefault(text, []).append(name)
    return {text: ", ".join(each) for text, each in names.items()}
