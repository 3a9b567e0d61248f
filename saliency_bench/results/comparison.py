"""The regression gate: did any score move?"""

import math
import os
import textwrap
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from saliency_bench.core.errors import BenchError, abridged, refuse, unknown_name
from saliency_bench.core.files import without_paths
from saliency_bench.results.result import Result
from saliency_bench.results.text import aligned

DEFAULT_TOLERANCE = 1e-6
_HASHED = {"weight_hashes": "weights", "code_hash": "code", "content_hash": "map files"}
_STATED = ("version", "precision", "device", "output", "folds", "trained_on", "maps")

ResultLike = Result | str | os.PathLike[str]
Tolerance = float | Mapping[str, float] | None
"""One for all metrics, or by metric, with `*` for the rest."""


@dataclass(frozen=True)
class Change:
    model: str
    metric: str
    tolerance: float
    means: tuple[float, float]
    images: Mapping[str, tuple[float, float]]
    """Those that moved too far, with the old and the new score."""

    def row(self) -> list[str]:
        largest = "-"
        if self.images:
            image = max(
                self.images, key=lambda name: abs(self.images[name][1] - self.images[name][0])
            )
            largest = f"{image}: {self.images[image][1] - self.images[image][0]:+.3g}"
        before, after = self.means
        moved = f"{before:.6f}", f"{after:.6f}", f"{after - before:+.3g}", f"{self.tolerance:g}"
        return [self.model, self.metric, *moved, str(len(self.images) or "-"), largest]


@dataclass(frozen=True)
class Comparison:
    title: str
    changes: list[Change]
    added: list[str]
    causes: list[str]
    """What else differs, where scores moved."""

    def __str__(self) -> str:
        parts = [f"No score moved beyond its tolerance ({self.title})."]
        if self.changes:
            header = [
                "model",
                "metric",
                "baseline",
                "new",
                "change",
                "tolerance",
                "images",
                "largest",
            ]
            table = aligned([header, *(change.row() for change in self.changes)])
            parts = [f"Scores moved ({self.title}):", "", table, ""]
            parts.append("What else differs:" if self.causes else "Nothing else on record differs.")
            parts += [f"  - {cause}" for cause in self.causes]
        if self.added:
            parts.append(f"Not in the baseline, so not compared: {abridged(self.added)}.")
        return "\n".join(parts)


def as_result(result: ResultLike) -> Result:
    return result if isinstance(result, Result) else Result.load(result)


def compare(
    baseline: ResultLike, new: ResultLike, *, tolerance: Tolerance = None, means: bool = False
) -> Comparison:
    """Image by image, or only the means. Results that cannot be compared raise an error."""
    old, now = as_result(baseline), as_result(new)
    old_means, new_means = old.means(), now.means()
    lost = [
        f"the new result lacks {model}" + (f"'s {metric}" if model in new_means else "")
        for model, metrics in old_means.items()
        for metric in metrics
        if metric not in new_means.get(model, {})
    ]
    refuse("These results cannot be compared", [*differences(old, now), *dict.fromkeys(lost)])
    allowed = _tolerances(tolerance, [*old.metrics, *now.metrics])
    changes = []
    for model, metrics in old_means.items():
        for metric, before in metrics.items():
            limit, after = allowed.get(metric, allowed["*"]), new_means[model][metric]
            pairs = {
                image: (scores[metric], now.values[model][image][metric])
                for image, scores in old.values[model].items()
            }
            moved = {image: pair for image, pair in pairs.items() if abs(pair[1] - pair[0]) > limit}
            if abs(after - before) > limit if means else moved:
                changes.append(
                    Change(model, metric, limit, (before, after), {} if means else moved)
                )
    added = [name for name in (*new_means, *now.metrics) if name not in (*old_means, *old.metrics)]
    moved_models = dict.fromkeys(change.model for change in changes)
    return Comparison(now.title(), changes, added, list(_causes(old, now, moved_models)))


def _causes(old: Result, new: Result, models: Collection[str]) -> Iterator[str]:
    for model in models:
        before, after = (
            next(row for row in result.record["models"] if row["label"] == model)
            for result in (old, new)
        )
        for key, name in _HASHED.items():
            if before.get(key) != after.get(key):
                yield f"{model}: the {name}"
        stated = ({key: row.get(key) for key in _STATED} for row in (before, after))
        yield from _changed(f"{model}: ", *stated)
        settings = (without_paths(row.get("parameters", {})) for row in (before, after))
        yield from _changed(f"{model}: parameter ", *settings)
    if models:
        shared = [name for name in old.record["libraries"] if name in new.record["libraries"]]
        versions = (
            {"saliency-bench": record["saliency_bench"]}
            | {n: record["libraries"][n] for n in shared}
            for record in (old.record, new.record)
        )
        yield from _changed("", *versions)


def _changed(lead: str, old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            before, after = (textwrap.shorten(str(side.get(key)), 60) for side in (old, new))
            yield f"{lead}{key} was {before}, and is {after}"


def differences(first: Result, second: Result) -> Iterator[str]:
    """Why two results' scores do not belong in one table; nothing if they do."""
    protocols = first.record["protocol"], second.record["protocol"]
    datasets = first.record["dataset"], second.record["dataset"]
    if protocols[0] != protocols[1]:
        yield "the protocols differ: {} and {}".format(*(p["name"] for p in protocols))
    choices = [dataset.get("choice") or "all" for dataset in datasets]
    if choices[0] != choices[1]:
        yield "the fixations were chosen differently: {} and {}".format(*choices)
    elif datasets[0]["content_hash"] != datasets[1]["content_hash"]:
        names = (f"{d['name']} (fixations: {d.get('fixations')})" for d in datasets)
        yield "the datasets differ in content: {} and {}".format(*names)
    if datasets[0]["content_hash"] != datasets[1]["content_hash"]:
        return
    if datasets[0]["sigma"] != datasets[1]["sigma"]:
        yield "sigma differs: {} and {}".format(*(d["sigma"] for d in datasets))
    if unshared := sorted(first.categories.keys() ^ second.categories.keys()):
        yield f"only one of them has the image(s) {abridged(unshared, 4)}"


def _tolerances(tolerance: Tolerance, metrics: list[str]) -> dict[str, float]:
    if tolerance is None:
        tolerance = DEFAULT_TOLERANCE
    given = tolerance if isinstance(tolerance, Mapping) else {"*": tolerance}
    for metric, value in given.items():
        if metric not in ("*", *metrics):
            raise unknown_name("metric in the tolerances", metric, set(metrics))
        if not 0 <= value <= math.inf:
            raise BenchError(f"A tolerance must be a number from 0 up, not {value}.")
    return {"*": DEFAULT_TOLERANCE, **given}
