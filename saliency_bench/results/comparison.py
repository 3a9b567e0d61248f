"""The regression gate: did any score move?"""

import math
import os
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from saliency_bench.core.errors import BenchError, abridged, refuse, unknown_name
from saliency_bench.core.files import without_paths
from saliency_bench.results.changes import (
    Change,
    find_change,
    image_scores,
    score_columns,
    score_tables,
    table_scores,
)
from saliency_bench.results.record import DatasetRecord
from saliency_bench.results.result import Result
from saliency_bench.results.storage import read_result, result_folder
from saliency_bench.results.text import aligned

DEFAULT_TOLERANCE = 1e-6
_HASHED = {"weight_hashes": "weights", "code_hash": "code", "content_hash": "map files"}
_STATED = (
    "version",
    "precision",
    "device",
    "output",
    "folds",
    "trained_on",
    "maps",
    "activation",
    "sampling",
    "frame",
)

ResultLike = Result | str | os.PathLike[str]
Tolerance = float | Mapping[str, float] | None
"""One for all metrics, or by metric, with `*` for the rest."""


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. Print it for the text of ``bench compare``."""

    title: str
    changes: list[Change]
    """The moves that fail the comparison."""
    added: list[str]
    causes: list[str]
    """What else differs, where scores moved."""
    passed: list[Change] | None = None
    """Under `only_worse`, the moves that are not for the worse."""

    def __str__(self) -> str:
        verb = "moved" if self.passed is None else "got worse"
        parts = [f"No score {verb} beyond its tolerance ({self.title})."]
        if self.changes:
            parts = [f"Scores {verb} ({self.title}):", "", _table(self.changes), ""]
        if self.passed:
            parts += ["These moved, and do not count as worse:", "", _table(self.passed), ""]
        if self.changes or self.passed:
            parts.append("What else differs:" if self.causes else "Nothing else on record differs.")
            parts += [f"  - {cause}" for cause in self.causes]
        if self.added:
            parts.append(f"Not in the baseline, so not compared: {abridged(self.added)}.")
        return "\n".join(parts)


def _table(changes: Sequence[Change]) -> str:
    header = ["model", "metric", "baseline", "new", "change", "tolerance", "moved", "largest"]
    return aligned([header, *(change.row() for change in changes)], text_columns=2)


def as_result(result: ResultLike) -> Result:
    return result if isinstance(result, Result) else Result.load(result)


def compare(
    baseline: ResultLike,
    new: ResultLike,
    *,
    tolerance: Tolerance = None,
    means: bool = False,
    only_worse: bool = False,
) -> Comparison:
    """Find the scores that moved between two results of the same data.

    The scores of each image are compared, and so are the rows of added tables such as
    ``by-region.csv``.

    Parameters
    ----------
    baseline, new : Result, str or path
        Results, or the folders that hold them.
    tolerance : float or mapping, optional
        How far a score may move; by default 1e-6. A mapping gives it by metric, with ``"*"`` for
        all the others.
    means : bool
        Compare only the means over the images.
    only_worse : bool
        Count only moves for the worse. A metric whose mean improved passes, even if some images
        got worse.

    Returns
    -------
    Comparison
        Its ``changes`` is empty if the new result passes. Print it to see what moved.

    Raises
    ------
    BenchError
        If the protocol, the data, sigma or the images differ, or if the new result lacks a model,
        a metric or a table that the baseline has.

    Examples
    --------
    >>> import saliency_bench as sb
    >>> old = sb.evaluate({"mine": "uniform"}, "demo", ["nss"], limit=3)
    >>> new = sb.evaluate({"mine": "gaussian"}, "demo", ["nss"], limit=3)
    >>> len(sb.compare(old, new).changes), len(sb.compare(old, new, only_worse=True).changes)
    (1, 0)
    """
    (old, old_tables), (now, new_tables) = _opened(baseline), _opened(new)
    before, after = image_scores(old), image_scores(now)
    lost = [
        f"{model}'s {metric}" if model in now.values else model
        for model, metric, _ in (subject for subject in before if subject not in after)
    ]
    lost += [f"{name}.csv" for name in old_tables if name not in new_tables]
    refuse(
        "These results cannot be compared",
        [*differences(old, now), *(f"the new result lacks {one}" for one in dict.fromkeys(lost))],
    )
    columns = [*score_columns(old), *now.metrics]
    for name, text in old_tables.items():
        of_old, of_new = table_scores(name, (text, new_tables[name]), columns)
        before, after = before | of_old, after | of_new
    allowed = _tolerances(tolerance, [*old.metrics, *now.metrics, *(s.metric for s in before)])
    changes = []
    for subject, scores in before.items():
        limit, direction = (
            allowed.get(subject.metric, allowed["*"]),
            _direction(old, subject.metric),
        )
        change = find_change(subject, scores, after.get(subject, {}), limit, direction, means=means)
        changes += [change] if change else []
    added = [
        name for name in (*now.values, *now.metrics) if name not in (*old.values, *old.metrics)
    ]
    added += [f"{name}.csv" for name in new_tables if name not in old_tables]
    known = {subject.part for subject in before}
    added += dict.fromkeys(subject.part for subject in after if subject.part not in known)
    moved_models = dict.fromkeys(c.model for c in changes if c.model in old.values)
    return Comparison(
        now.title(),
        [change for change in changes if change.is_worse or not only_worse],
        added,
        list(_causes(old, now, moved_models)),
        [change for change in changes if not change.is_worse] if only_worse else None,
    )


def _opened(given: ResultLike) -> tuple[Result, dict[str, str]]:
    """The result without its thumbnails, which are slow to read, and its tables of scores."""
    if isinstance(given, Result):
        return given, score_tables(given, None)
    folder = result_folder(given)
    result = Result(*read_result(folder, gallery=False))
    return result, score_tables(result, folder)


def _direction(result: Result, metric: str) -> int:
    """A region's share is neither better nor worse when it grows."""
    if metric.endswith("_share"):
        return 0
    lower = [one["name"] for one in result.record["metrics"] if not one["higher_is_better"]]
    return -1 if metric in lower else 1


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
    elif not _same_content(*datasets):
        names = (f"{d['name']} (fixations: {d.get('fixations')})" for d in datasets)
        yield "the datasets differ in content: {} and {}".format(*names)
    if not _same_content(*datasets):
        return
    if datasets[0]["sigma"] != datasets[1]["sigma"]:
        yield "sigma differs: {} and {}".format(*(d["sigma"] for d in datasets))
    if unshared := sorted(first.categories.keys() ^ second.categories.keys()):
        yield f"only one of them has the image(s) {abridged(unshared, 4)}"


def _same_content(first: DatasetRecord, second: DatasetRecord) -> bool:
    """Release 0.1.0 stored one hash: what is now `points_hash`, under the name `content_hash`."""
    if "points_hash" in first and "points_hash" in second:
        return first["content_hash"] == second["content_hash"]
    return len({one.get("points_hash", one["content_hash"]) for one in (first, second)}) == 1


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
