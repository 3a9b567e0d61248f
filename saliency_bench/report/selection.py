"""Which rows and columns a report has, in which order, and which row is tested against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from saliency_bench.core.errors import BenchError, unknown_name
from saliency_bench.report.board import Board
from saliency_bench.report.entry import Entry


@dataclass(frozen=True)
class Selection:
    labels: dict[str, str]
    """The chosen rows, each with any name that the user gave it. If empty, all rows are shown."""
    metrics: list[str]
    against: str | None

    @classmethod
    def of(
        cls,
        boards: Sequence[Board],
        models: str | Sequence[str],
        metrics: str | Sequence[str],
        against: str | None,
    ) -> Self:
        entries = [entry for board in boards for entry in board.entries]
        labels: dict[str, str] = {}
        for text in [models] if isinstance(models, str) else models:
            renames = "=" in text and not any(entry.is_called(text) for entry in entries)
            label, _, name = text.rpartition("=") if renames else (text, "", "")
            if not (found := [entry.label for entry in entries if entry.is_called(label)]):
                raise unknown_name("row", label, {entry.label for entry in entries})
            labels |= dict.fromkeys(found, name)
        known = {name.lower(): name for board in boards for name in board.metrics}
        chosen = []
        for text in [metrics] if isinstance(metrics, str) else metrics:
            if not (metric := known.get(text.lower()) or known.get(text.lower().replace("-", "_"))):
                raise unknown_name("metric of these results", text, known.values())
            chosen.append(metric)
        selection = cls(labels, chosen, against)
        shown = selection.apply(boards)
        if not shown:
            raise BenchError("None of those rows has any of those metrics.")
        if against is not None and not any(board.against for board in shown):
            raise unknown_name(
                "row for --against", against, {e.label for b in shown for e in b.entries}
            )
        return selection

    def apply(self, boards: Sequence[Board]) -> list[Board]:
        narrowed = (self._narrowed(board) for board in boards)
        return [board for board in narrowed if any(entry.scores for entry in board.entries)]

    def _opponent(self, entries: Sequence[Entry]) -> str | None:
        found = [e.label for e in entries if self.against and e.is_called(self.against)]
        if len(found) > 1 and self.against not in found:
            raise BenchError(f"--against {self.against} could be {' or '.join(found)}; name one.")
        return self.against if self.against in found else next(iter(found), None)

    def _narrowed(self, board: Board) -> Board:
        metrics = {m: board.metrics[m] for m in self.metrics or board.metrics if m in board.metrics}
        entries = {entry.label: entry for entry in board.entries}

        def narrowed(entry: Entry) -> Entry:
            scores = {metric: one for metric, one in entry.scores.items() if metric in metrics}
            return replace(entry, scores=scores, given_name=self.labels.get(entry.label, ""))

        rows = [narrowed(entries[label]) for label in self.labels or entries if label in entries]
        rows = self._with_runs_joined(rows)
        return replace(board, entries=rows, metrics=metrics, against=self._opponent(rows))

    def _with_runs_joined(self, rows: Sequence[Entry]) -> list[Entry]:
        """Rows of one given name become one row, with that name as its label on every dataset."""
        namesakes: dict[str, list[Entry]] = {}
        for row in rows:
            namesakes.setdefault(row.name, []).append(row)
        joined = []
        for name, runs in namesakes.items():
            given = next((run.given_name for run in runs if run.given_name), None)
            is_taken = any(row.label == name and row not in runs for row in rows)
            label = f"{name} (runs)" if is_taken else name
            if given and len(runs) > 1:
                joined.append(Entry.of_runs(label, runs))
            elif given and list(self.labels.values()).count(given) > 1:
                joined.append(replace(runs[0], label=label))
            else:
                joined += runs
        return joined

    def order(self) -> list[str]:
        """The labels in the user's order. A row of several runs has its name as its label."""
        return [text for pair in self.labels.items() for text in pair]
