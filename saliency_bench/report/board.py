"""Results that may share a table, merged into one set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from saliency_bench.core.arrays import Array
from saliency_bench.report.names import PROTOCOLS, dataset_name, model_name
from saliency_bench.results import Result
from saliency_bench.results.comparison import differences
from saliency_bench.results.text import marks_text

PAPER_ORDER = ("auc_judd", "auc_borji", "auc", "sauc", "sim", "emd", "cc", "kl", "nss", "ig")


@dataclass
class Entry:
    label: str
    record: Mapping[str, Any]
    scores: dict[str, Array]
    """By metric, in the order of the board's images."""
    gallery: list[tuple[str, bytes]]
    """Images and their thumbnails."""
    cost: Mapping[str, Any] | None = None
    given_name: str = ""

    @property
    def name(self) -> str:
        marks = self._marks if self.given_name else ""
        return (self.given_name or model_name(self.label)) + marks

    @property
    def _marks(self) -> str:
        return marks_text(self.record["marks"])

    def is_called(self, text: str) -> bool:
        recorded = self.record["label"].removesuffix(self._marks)
        return text in (self.label, self.name, recorded)

    @property
    def is_density(self) -> bool:
        return bool(self.record["output"] == "density")

    @property
    def competes(self) -> bool:
        """Humans are the yardstick, and a row that saw the answers cannot be the best."""
        return self.record["kind"] != "human" and "overlap" not in self.record["marks"]

    @property
    def is_gaussian(self) -> bool:
        return self.record.get("model") == "gaussian"


@dataclass(frozen=True)
class Board:
    """One dataset, protocol and set of images. Rows are sorted by NSS, or the nearest thing."""

    first: Result
    entries: list[Entry]
    metrics: dict[str, Mapping[str, Any]]
    images: list[str]
    dataset_notes: list[str]
    tag: str = ""
    """Tells it from another board of the same name."""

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
        """For a caption."""
        record = self.first.record
        protocol = PROTOCOLS.get(record["protocol"]["name"], record["protocol"]["name"])
        parts = self.images_text, record["dataset"].get("choice"), f"under the {protocol} protocol"
        return ", ".join(filter(None, parts))

    @property
    def notes(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for entry in self.entries:
            for note in entry.record["notes"]:
                names.setdefault(note, []).append(entry.name)
        return [*(f"{', '.join(who)}: {note}" for note, who in names.items()), *self.dataset_notes]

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
        thumbnails = list(zip(result.record.get("gallery", ()), result.thumbnails, strict=False))
        for record in result.record["models"]:
            label, values = record["label"], result.values[record["label"]]
            scores = {
                m: np.array([values[image][m] for image in images]) for m in record["metrics"]
            }
            gallery = [
                (facts["image"], one) for facts, one in thumbnails if facts["model"] == label
            ]
            _add(entries, Entry(label, record, scores, gallery, record.get("cost")))
    _tell_apart(entries)
    key = next(name for name in ("nss", "cc", *metrics) if name in metrics)
    sign = -1 if metrics[key]["higher_is_better"] else 1
    entries.sort(key=lambda e: sign * e.scores[key].mean() if key in e.scores else np.inf)
    notes = list(dict.fromkeys(note for result in results for note in result.record["notes"]))
    return Board(results[0], entries, metrics, images, notes)


def _add(entries: list[Entry], new: Entry) -> None:
    """The same model in two results is one row, with the metrics of both."""
    identity = ("label", "parameters", "weight_hashes", "code_hash", "content_hash")
    for entry in entries:
        shared = entry.scores.keys() & new.scores.keys()
        if all(entry.record.get(key) == new.record.get(key) for key in identity) and all(
            np.array_equal(entry.scores[metric], new.scores[metric]) for metric in shared
        ):
            entry.scores |= new.scores
            entry.gallery, entry.cost = entry.gallery or new.gallery, entry.cost or new.cost
            return
    entries.append(new)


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
