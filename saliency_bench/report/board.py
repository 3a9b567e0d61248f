"""Results that may share a table, merged into one set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.report.entry import Entry
from saliency_bench.report.names import PROTOCOLS, dataset_name
from saliency_bench.results import Result
from saliency_bench.results.comparison import differences
from saliency_bench.results.notes import notes_of
from saliency_bench.results.thumbnails import stored_views

PAPER_ORDER = ("auc_judd", "auc_borji", "auc", "sauc", "sim", "emd", "cc", "kl", "nss", "ll", "ig")


@dataclass(frozen=True)
class Board:
    """The rows that were scored on one dataset, protocol and set of images."""

    first: Result
    entries: list[Entry]
    metrics: dict[str, Mapping[str, Any]]
    images: list[str]
    dataset_notes: list[str]
    tag: str = ""
    """Text that tells this board from another one with the same title."""
    against: str | None = None
    """The label of the only row to test against the others."""

    @property
    def title(self) -> str:
        return self.first.title() + (f" ({self.tag})" if self.tag else "")

    @property
    def heading(self) -> str:
        dataset = self.first.record["dataset"]
        return " ".join(filter(None, [dataset_name(dataset["name"]), dataset["split"]]))

    @property
    def images_text(self) -> str:
        dataset, count = self.first.record["dataset"], len(self.images)
        share = f"{count} of {dataset['images_in_split']}" if dataset["partial"] else str(count)
        facts = [
            f"{share} {'image' if share == '1' else 'images'}",
            dataset["partial"] and "a partial run",
            dataset["simulated"] and "simulated observers",
            self.tag,
        ]
        return f"{self.heading} ({', '.join(filter(None, facts))})"

    @property
    def description(self) -> str:
        """The dataset, fixations and protocol, in words for a caption."""
        record = self.first.record
        protocol = PROTOCOLS.get(record["protocol"]["name"], record["protocol"]["name"])
        parts = self.images_text, record["dataset"].get("choice"), f"under the {protocol} protocol"
        return ", ".join(filter(None, parts))

    def notes(self, *, routine: bool) -> list[str]:
        rows = [(entry.name, run.record) for entry in self.entries for run in entry.each_run]
        return notes_of(rows, self.dataset_notes, routine=routine)

    @property
    def key_metric(self) -> str:
        """The metric that ranks the rows: one that most models have, and a usual one if it can."""
        usual = ("ig", "nss") if "ll" in self.metrics else ("nss", "cc", "scanmatch")
        known = [m for m in (*usual, *self.metrics) if m in self.metrics]
        rows = [e for e in self.entries if e.scores and not e.is_human] or self.entries
        return max(known, key=lambda metric: sum(metric in row.scores for row in rows))

    def direction(self, metric: str) -> int:
        return 1 if self.metrics[metric]["higher_is_better"] else -1

    def ranked(self) -> list[Entry]:
        """The rows that have the key metric, the best first."""
        metric = self.key_metric
        scored = [entry for entry in self.entries if metric in entry.scores]
        return sorted(scored, key=lambda e: -self.direction(metric) * e.scores[metric].mean())

    def row_of(self, model: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.is_model(model)), None)

    @property
    def categories(self) -> Array:
        return np.array([self.first.categories[image] for image in self.images])


def boards_of(results: Sequence[Result]) -> list[Board]:
    groups: list[list[Result]] = []
    for result in results:
        home = next((group for group in groups if not any(differences(group[0], result))), None)
        if home is None:
            groups.append(home := [])
        home.append(result)
    return [_merge(group) for group in groups]


def _merge(results: Sequence[Result]) -> Board:
    images = list(results[0].categories)
    known = {m["name"]: m for result in results for m in result.record["metrics"]}
    metrics = {name: known[name] for name in (*PAPER_ORDER, *known) if name in known}
    entries: list[Entry] = []
    for result in results:
        for record in result.record["models"]:
            label, values = record["label"], result.values[record["label"]]
            scores = {
                m: np.array([values[image][m] for image in images]) for m in record["metrics"]
            }
            _add(entries, Entry(label, record, scores, [result], stored_views(result, label)))
    _tell_apart(entries)
    notes = [note for result in results for note in result.record["notes"]]
    board = Board(results[0], entries, metrics, images, notes)
    unranked = [entry for entry in entries if board.key_metric not in entry.scores]
    return replace(board, entries=[*board.ranked(), *unranked])


def _add(entries: list[Entry], new: Entry) -> None:
    """The same model in two results is one row, with the metrics of both."""
    identity = ("label", "parameters", "weight_hashes", "code_hash", "content_hash")
    for entry in entries:
        shared = entry.scores.keys() & new.scores.keys()
        if all(entry.record.get(key) == new.record.get(key) for key in identity) and all(
            np.array_equal(entry.scores[metric], new.scores[metric]) for metric in shared
        ):
            entry.scores |= new.scores
            entry.results += new.results
            entry.views = max(entry.views, new.views, key=len)
            entry.record = _joined(entry.record, new.record)
            return
    entries.append(new)


def _joined(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    errors = second.get("method_error", {}) | first.get("method_error", {})
    return {**second, **first, "notes": [*first["notes"], *second["notes"]], "method_error": errors}


def _tell_apart(entries: list[Entry]) -> None:
    """Rows of one name get the parameters in which they differ, or else a number."""
    for label in {entry.label for entry in entries}:
        namesakes = [entry for entry in entries if entry.label == label]
        settings = [entry.record.get("parameters", {}) for entry in namesakes]
        keys = [key for key in settings[0] if any(s.get(key) != settings[0][key] for s in settings)]
        tags = [", ".join(f"{key}={s.get(key)}" for key in keys) for s in settings]
        readable = len(set(tags)) == len(tags) and max(map(len, tags)) <= 40
        for number, (entry, tag) in enumerate(zip(namesakes, tags, strict=True), 1):
            if len(namesakes) > 1:
                entry.label = f"{label} ({tag if readable else f'run {number}'})"
