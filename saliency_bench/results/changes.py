"""Which scores moved between two results: those of the images, and those of the added tables."""

import csv
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from saliency_bench.core.errors import BenchError
from saliency_bench.results.details import detail_rows
from saliency_bench.results.result import Result

SCORE_TABLES = {
    **{"by-region": "region", "by-group": "group", "by-index": "index", "by-time": "time"},
    **{"by-observer": None, "per-fixation": None},
}
"""Each with the column whose values get a mean each. Tests and curves derive from these."""
_OF_FIXATIONS = ("nss", "auc", "ig", "ll")
_SHARES = ("model_share", "fixation_share", "area_share")
_ROUNDING = 1e-9


class Subject(NamedTuple):
    """What has a mean."""

    model: str
    metric: str
    part: str = ""
    """Empty for the scores of whole images; otherwise a table, such as "by-region face"."""


Series = dict[Subject, dict[tuple[str, ...], float]]
"""For each subject, its scores by the image and whatever else tells a table's rows apart."""


@dataclass(frozen=True)
class Change:
    model: str
    metric: str
    part: str
    tolerance: float
    means: tuple[float, float]
    images: Mapping[str, tuple[float, float]]
    """The rows that moved too far, with the old and the new score."""
    unmatched: int
    """How many rows only one of the two results has."""
    is_worse: bool

    def row(self) -> list[str]:
        moves = {image: after - before for image, (before, after) in self.images.items()}
        way = self.means[1] - self.means[0]  # An image that moved with the mean explains it best.
        image = max(moves, key=lambda n: (moves[n] * way > 0, abs(moves[n])), default=None)
        largest = "-" if image is None else f"{image}: {moves[image]:+.3g}"
        before, after = self.means
        moved = f"{before:.6f}", f"{after:.6f}", f"{after - before:+.3g}", f"{self.tolerance:g}"
        return [
            self.model,
            f"{self.metric} ({self.part})" if self.part else self.metric,
            *(text.replace("+nan", "-").replace("nan", "-") for text in moved),
            str(len(self.images) or "-"),
            f"{self.unmatched} row(s) in one result only" if self.unmatched else largest,
        ]


def find_change(
    subject: Subject,
    old: Mapping[tuple[str, ...], float],
    new: Mapping[tuple[str, ...], float],
    tolerance: float,
    direction: int,
    *,
    means: bool,
) -> Change | None:
    """`direction` is 1 if higher is better, -1 if lower is, and 0 if neither is."""
    before, after = (math.fsum(s.values()) / len(s) if s else math.nan for s in (old, new))
    pairs = {} if means else {key: (old[key], new[key]) for key in old if key in new}
    moved = {
        " ".join(key): pair for key, pair in pairs.items() if abs(pair[1] - pair[0]) > tolerance
    }
    unmatched = len(old.keys() ^ new.keys())
    if not (unmatched or moved or (means and abs(after - before) > tolerance)):
        return None
    falls = [direction * (a - b) > 0 for a, b in ([(before, after)] if means else moved.values())]
    mean_improved = direction * (after - before) > _ROUNDING
    is_worse = bool(old.keys() - new.keys()) or (any(falls) and not mean_improved)
    return Change(*subject, tolerance, (before, after), moved, unmatched, is_worse)


def image_scores(result: Result) -> Series:
    return {
        Subject(model, metric): {(image,): of[metric] for image, of in result.values[model].items()}
        for model, metrics in result.means().items()
        for metric in metrics
    }


def score_tables(result: Result, folder: Path | None) -> dict[str, str]:
    """Also a table that was edited in its folder, which loading passes over."""
    tables = {name: text for name, text in result.details.items() if name in SCORE_TABLES}
    for name in (SCORE_TABLES.keys() & result.record.get("details", {}).keys()) - tables.keys():
        if folder and (path := folder / f"{name}.csv").is_file():
            tables[name] = path.read_text("utf-8-sig", "replace")
    return tables


def score_columns(result: Result) -> list[str]:
    return [*result.metrics, *_OF_FIXATIONS, *_SHARES]


def table_scores(name: str, texts: tuple[str, str], columns: list[str]) -> Iterator[Series]:
    """Of the old and the new table. Rows are matched by the other columns that both have."""
    old, new = (next(detail_rows(text), {}) for text in texts)
    keys = [column for column in old if column in new and column not in ("model", *columns)]
    for text in texts:
        series: Series = {}
        seen: Counter[tuple[str, ...]] = Counter()
        try:
            for row in detail_rows(text):
                part = f"{name} {row[level]}" if (level := SCORE_TABLES[name]) else name
                key = tuple(row[column] for column in keys)
                seen[row["model"], *key] += 1
                key += (f"({n})",) if (n := seen[row["model"], *key]) > 1 else ()
                for metric in (column for column in row if column in columns and row[column]):
                    scores = series.setdefault(Subject(row["model"], metric, part), {})
                    scores[key] = _finite(row[metric])
        except (KeyError, ValueError, csv.Error) as error:
            raise BenchError(f"{name}.csv was edited, and cannot be read ({error!r}).") from None
        yield series


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number
